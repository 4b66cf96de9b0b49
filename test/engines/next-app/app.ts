// A new Next.js app with this package installed from its tarball. It is made and built once in a run, whichever test
// files use it. To test more in it, add agents, routes and pages under files/, and packages to `PACKAGES`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { codeBlocks } from "../../support/manual.js";
import { writeFiles } from "../../support/project.js";
import { oncePerRun } from "../../support/run-folder.js";
import { coreTarball, install, run, runInstalled, shopTarball, USER_ENV } from "../tarballs.js";

/** The timeout for a test that may be the one to make the app. */
export const APP_TIMEOUT_MS = 900_000;

const PACKAGES = ["@ai-sdk/openai-compatible@2", "quickjs-emscripten@0.32", "ai@6", "@ai-sdk/react@3"];

/** The chat's server and page are the manual's own. */
export const CHAT_ROUTE = codeBlocks("docs/chat.md", "ts")[0];
const CHAT_FILES = {
  "app/api/agents/[...path]/route.ts": CHAT_ROUTE,
  "app/chat/[id]/page.tsx": codeBlocks("docs/chat.md", "tsx")[0],
};

/** The folder of the built app. Its tsconfig.json and next.config.ts are as `create-next-app` wrote them. */
export async function nextApp(): Promise<string> {
  const folder = await oncePerRun("next", async (parent) => {
    // The default page would fetch its fonts from the internet.
    const choices = [
      "--yes",
      "--empty",
      "--no-tailwind",
      "--no-linter",
      "--skip-install",
      "--disable-git",
      "--use-npm",
    ];
    await run(parent, "npm", "exec", "--yes", "--prefer-offline", "--", "create-next-app@16", "app", ...choices);
    const dir = path.join(parent, "app");
    fs.cpSync(new URL("files", import.meta.url), dir, { recursive: true });
    writeFiles(dir, CHAT_FILES);
    await install(dir, await coreTarball(), await shopTarball(), ...PACKAGES);
    await runInstalled(dir, "agentc", "build");
    await runInstalled(dir, "next", "build");
  });
  return path.join(folder, "app");
}

/**
 * Runs `next start` on loopback until the test ends. `env` takes `SESSIONS_DB` and `MODEL_URL`, so that tests share
 * nothing but the build. To restart at the same address, pass the `port` of the server that was killed.
 */
export async function startNextApp(env: Record<string, string>, port = 0) {
  const args = ["node_modules/next/dist/bin/next", "start", "--hostname", "127.0.0.1", "--port", String(port)];
  const child = spawn(process.execPath, args, { cwd: await nextApp(), env: { ...USER_ENV, ...env } });
  const exited = once(child, "exit");
  const kill = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(kill);
  let log = "";
  const url = await new Promise<string>((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        log += text;
        const [, address] = /(http:\/\/127\.0\.0\.1:\d+)\s.*Ready/s.exec(log) ?? [];
        if (address) resolve(address);
      });
    }
    void exited.then(() => reject(new Error(`next start ended:\n${log}`)));
  });
  return { url, port: Number(new URL(url).port), kill, log: () => log };
}
