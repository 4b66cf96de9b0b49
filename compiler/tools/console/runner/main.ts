// The process that runs a project's code for the console. Whatever that code does, the console's own server stays up.

import { describeError } from "../../../../runtime/support/unknown.js";
import { importCode } from "../../project/execution/bundle.js";
import { checkedBindings } from "../../project/execution/host-options.js";
import { listen } from "../../server/local-server.js";
import { HOST, serverOf } from "../http.js";
import { Agents } from "./agents.js";
import type { Cases, FromRunner, ToRunner } from "./messages.js";
import { runnerApp } from "./routes.js";

let agents: Agents | undefined;
let cases: Cases = new Map();

function send(message: FromRunner): void {
  if (process.connected) process.send?.(message, () => undefined);
}

async function load({ root, build, token }: Extract<ToRunner, { type: "load" }>): Promise<string> {
  const code = await importCode(build.bundle);
  checkedBindings(code.bindings, build.project);
  agents = new Agents(root, build.project, code, (id) => send({ type: "session", id }));
  return listen(serverOf(runnerApp(agents, (id) => cases.get(id), token)), HOST, 0);
}

async function stop(graceMs: number): Promise<void> {
  try {
    await agents?.close(graceMs);
  } finally {
    process.exit(0);
  }
}

process.on("message", (message: ToRunner) => {
  if (message.type === "ping") send({ type: "pong" });
  else if (message.type === "cases") cases = message.cases;
  else if (message.type === "stop") void stop(message.graceMs);
  else {
    load(message).then(
      (url) => send({ type: "ready", url }),
      (error: unknown) => send({ type: "failed", message: describeError(error) }),
    );
  }
});
process.on("disconnect", () => void stop(0));
// Ctrl-C reaches the whole process group, and the server decides when this process ends.
process.on("SIGINT", () => undefined);
// A stray throw or rejection in a handler's timer would otherwise cut off every other session.
process.on("uncaughtException", (error) => {
  console.error(error);
  send({ type: "crash", message: `Your code threw outside any call: ${describeError(error)}` });
});
