import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { LLMock } from "@copilotkit/aimock";
import { build } from "esbuild";
import { expect, onTestFinished } from "vitest";
import { freshDatabase } from "../../support/postgres.js";
import { checkout, createProject } from "../../support/project.js";

export const ANSWER = "Two minutes.";

/** A project with the files that a page of the docs gives, each a block that starts with its name. */
export async function setUpFrom(page: string, variables: Record<string, string> = {}) {
  const read = (file: string) => readFileSync(join(checkout, file), "utf8");
  const blocks = [...read(page).matchAll(/^```ts\n\/\/ (\S+\.ts)\n(.*?)^```/gms)];
  const files = Object.fromEntries(blocks.map(([, name, text]) => [name, text]));
  const project = createProject({
    ...files,
    "agentc.yaml": { models: { main: { provider: "anthropic", model: "claude-sonnet-4-5" } } },
    "agents/qa.yaml": read("agents/qa.yaml"),
  });
  for (const name of ["pg", "@temporalio", "@dbos-inc", "@types"]) project.link(name);
  project.build();
  expect(project.tsc({ options: { types: ["node"] } })).toBe("");
  const entryPoints = Object.keys(files).map(project.at);
  await build({
    entryPoints,
    outdir: project.dir,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
  });

  const provider = new LLMock({ host: "127.0.0.1", port: 0 });
  provider.addFixture({ match: { userMessage: "green tea" }, response: { content: ANSWER } });
  await provider.start();
  onTestFinished(() => provider.stop());
  const env = {
    ...process.env,
    ...variables,
    DATABASE_URL: await freshDatabase(),
    ANTHROPIC_BASE_URL: `${provider.url}/v1`,
    ANTHROPIC_API_KEY: "not-a-key",
  };

  /** Runs one of the files, and rejects unless it ends with code 0. */
  return (file: string) => {
    const run = promisify(execFile)(process.execPath, [project.at(file.replace(/ts$/, "js"))], { env });
    onTestFinished(() => void run.child.kill("SIGKILL"));
    return run;
  };
}
