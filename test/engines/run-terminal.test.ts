import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { call, calls, deskProject, modelServer, untilHeld } from "../cli/run-support.js";
import { eventually } from "../mcp/stubs.js";
import { cliPath } from "../support/project.js";

const model = modelServer();

/** Runs the command on a real pseudo-terminal, through util-linux's `script`. */
function onTerminal(project) {
  const command = 'exec "$NODE" "$CLI" run desk --session s1';
  const env = { ...process.env, NODE: process.execPath, CLI: cliPath, SHELL: "/bin/sh", TERM: "xterm", NO_COLOR: "1" };
  const child = spawn("script", ["-qefc", command, "/dev/null"], { cwd: project.dir, env });
  onTestFinished(() => void child.kill());
  let text = "";
  child.stdout.setEncoding("utf8").on("data", (more) => {
    text += more;
  });
  return {
    async type(prompt, keys) {
      await eventually(() => expect(text).toContain(prompt));
      child.stdin.write(keys);
    },
    done: once(child, "close").then(([status]) => ({ status, text })),
  };
}

it("asks on a real terminal, and goes on after a typed Ctrl-C", async () => {
  model.script("desk", calls(call("pay", { amount: 1 })), calls(call("hold")), { content: "All done" });
  const project = deskProject(model);
  const first = onTerminal(project);
  await first.type("question ›", "Why?\r");
  await first.type("Approve?", "y\r");
  await untilHeld(project);
  await first.type("hold", "\x03");
  expect((await first.done).status).toBe(130);

  const second = onTerminal(project);
  await second.type("retry, result", "fail it never arrived\r");
  const { status, text } = await second.done;
  expect(text).toMatch(/All done\r\n3 model calls/);
  expect(text.replaceAll("\x1b", "␛")).not.toMatch(/␛\[\d+m/);
  expect([status, project.read("paid")]).toEqual([0, "1;"]);
});
