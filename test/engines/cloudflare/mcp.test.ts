import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { httpStub, tool } from "../../mcp/stubs.js";
import { cliPath, createProject } from "../../support/project.js";
import { bundleWorker, Workerd } from "./workerd.js";

const WORKER = `
import { AgentObject, AgentWorkflow, durableAgent } from "@agentc/core/cloudflare";
import { callStep, parallelStep, scriptedModel, textStep } from "@agentc/core/testing";
import { createClerk } from "./generated/index.js";

const script = ({ prompt }) =>
  prompt.at(-1).role === "tool"
    ? textStep(JSON.stringify(prompt.at(-1).content.map(({ output }) => output.value)))
    : parallelStep(callStep("remote.pid"), callStep("local.pid"));
const clerk = (env) => createClerk({ env, models: { main: scriptedModel({ clerk: script }) } });

export class Sessions extends AgentObject {
  agents = [clerk(this.env)];
  objects = this.env.SESSIONS;
  workflow = this.env.STEPS;
}
export class Steps extends AgentWorkflow {
  agents = [clerk(this.env)];
  objects = this.env.SESSIONS;
}
export default {
  fetch: async (_, env) => new Response((await durableAgent(clerk(env), env.SESSIONS).forward({ task: "t" })).reply),
};
`;

test("an MCP server with a url works on both engines without nodejs_compat, and one with a command says why not", async () => {
  const server = await httpStub({ tools: [tool("pid")] });
  const project = createProject({
    "agentc.yaml": {
      mcpServers: {
        remote: { url: "${MCP_URL}" },
        local: { command: "node", args: [new URL("../../mcp/stub-server.mjs", import.meta.url).pathname, server.file] },
      },
    },
    "agents/clerk.yaml": {
      name: "clerk",
      signature: "task -> reply",
      functions: [{ mcp: "remote" }, { mcp: "local" }],
    },
    "worker.js": WORKER,
  });
  const vars = { MCP_URL: server.url };
  const options = { cwd: project.dir, env: { ...process.env, ...vars } };
  await promisify(execFile)(process.execPath, [cliPath, "mcp", "sync"], options);
  project.build();
  const script = await bundleWorker(project.at("worker.js"));
  const workerd = new Workerd();
  onTestFinished(() => workerd.kill());
  for (const workflows of [[], [{ name: "steps", binding: "STEPS", class_name: "Steps" }]]) {
    await workerd.start(script, {
      compatibility_date: "2026-04-01",
      vars,
      durable_objects: { bindings: [{ name: "SESSIONS", class_name: "Sessions" }] },
      migrations: [{ new_sqlite_classes: ["Sessions"] }],
      workflows,
    });
    const [remote, local] = await (await fetch(workerd.url)).json();
    expect(JSON.stringify(remote)).toContain(String(process.pid));
    expect(local).toContain("needs Node");
  }
});
