import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeEach, onTestFinished } from "vitest";
import { cliPath, createProject } from "../support/project.js";

const USAGE = { prompt_tokens: 10, completion_tokens: 5 };

export const finish = (output) => ({ call: ["__finish__", output] });

/** Urgent if the ticket says so; a judge passes whatever is not rude. */
export const sensible = ({ isJudge, user }) =>
  isJudge
    ? finish({ reason: "Read it.", pass: !user.includes("rude") })
    : finish({ urgency: user.includes("fire") ? "high" : "low", reply: "Thanks." });

/** An OpenAI-style server on loopback that counts the requests in flight. `answer` gives text, a call or a status. */
export async function countingServer() {
  const state = { requests: [], open: 0, mostOpen: 0, answer: sensible, url: "" };
  const server = http.createServer(async (request, response) => {
    state.mostOpen = Math.max(state.mostOpen, ++state.open);
    const body = await json(request).catch(() => undefined);
    if (!body) return void state.open--;
    const textOf = (role) => body.messages.flatMap((one) => (one.role === role ? one.content : [])).join("\n");
    const [system, user, results] = ["system", "user", "tool"].map(textOf);
    const tools = body.tools.map((tool) => tool.function);
    const seen = { model: body.model, system, user, results, tools, isJudge: system.includes("You judge") };
    state.requests.push(seen);
    const { status = 200, message, text = null, call, reason = "stop", usage = USAGE } = await state.answer(seen);
    const calls = call && [
      { id: "c1", type: "function", function: { name: call[0], arguments: JSON.stringify(call[1]) } },
    ];
    const choices = [{ message: { role: "assistant", content: text, tool_calls: calls }, finish_reason: reason }];
    const reply = status === 200 ? { choices, usage } : { error: { message } };
    state.open--;
    response
      .writeHead(status, { "content-type": "application/json", "retry-after-ms": "1" })
      .end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  state.url = `http://127.0.0.1:${server.address().port}/v1`;
  beforeEach(() => void Object.assign(state, { requests: [], open: 0, mostOpen: 0, answer: sensible }));
  afterAll(() => server.close().closeAllConnections());
  return state;
}

export const TRIAGE = {
  name: "triage",
  signature: 'ticket:string -> urgency:class "low, high", reply:string',
  systemPrompt: "You sort tickets.",
};

export const CASES = [
  { name: "fire", input: { ticket: "A fire!" }, expected: { urgency: "high" } },
  { name: "typo", input: { ticket: "A typo." }, expected: { urgency: "low" } },
];

export const preset = (server, model = "big", more = {}) => ({
  provider: "openai-compatible",
  model,
  baseURL: server.url,
  stream: false,
  price: { input: 1000, output: 2000 },
  ...more,
});

export function triageProject(server, evaluation, files = {}) {
  return createProject({
    "agentc.yaml": { models: { main: preset(server), small: preset(server, "small") } },
    "agents/triage.yaml": TRIAGE,
    "agents/triage.eval.yaml": { cases: CASES, ...evaluation },
    ...files,
  });
}

/** Starts `agentc eval` without blocking, since the server is in this process. */
export function startEval(project, args = [], env = {}) {
  const options = { cwd: project.dir, env: { ...process.env, FORCE_COLOR: undefined, ...env } };
  const child = spawn(process.execPath, [cliPath, "eval", ...args], options);
  onTestFinished(() => void child.kill("SIGKILL"));
  const [stdout, stderr] = [child.stdout, child.stderr].map((stream) => stream.setEncoding("utf8").toArray());
  const done = once(child, "close").then(async ([status]) => ({
    status,
    stdout: (await stdout).join(""),
    stderr: (await stderr).join(""),
  }));
  return { child, done };
}

export async function evalJson(project, args = [], env = {}) {
  const { status, stdout, stderr } = await startEval(project, ["--json", ...args], env).done;
  if (!stdout) throw new Error(stderr);
  return { status, ...JSON.parse(stdout) };
}
