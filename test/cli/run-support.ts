import { spawn } from "node:child_process";
import { once } from "node:events";
import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, beforeEach, onTestFinished } from "vitest";
import { eventually } from "../mcp/stubs.js";
import { cliPath, createProject } from "../support/project.js";

export const call = (name, args = {}) => ({ name, arguments: JSON.stringify(args) });
export const calls = (...toolCalls) => ({ toolCalls });

/** A model server on loopback, for one test file. */
export function modelServer() {
  const server = new LLMock({ host: "127.0.0.1", port: 0 });
  beforeAll(() => server.start());
  afterAll(() => server.stop());
  beforeEach(() => server.reset());
  return {
    get preset() {
      return { provider: "openai-compatible", model: "mock", baseURL: `${server.url}/v1` };
    },
    /** The replies of the agent whose prompt names it, in order. */
    script(agent, ...replies) {
      for (const [sequenceIndex, reply] of replies.entries()) {
        const response = { usage: { prompt_tokens: 10, completion_tokens: 5 }, ...reply };
        server.addFixture({ match: { systemMessage: `the ${agent}`, sequenceIndex }, response });
      }
    },
    /** The next replies, whoever asks. */
    queue(...replies) {
      server.addFixture({ match: { predicate: () => replies.length > 0 }, response: () => replies.shift() });
    },
    /** Makes each reply from its request. */
    answer: (reply) => server.addFixture({ match: { predicate: () => true }, response: reply }),
    requests: () => server.getRequests().map((request) => JSON.stringify(request.body.messages)),
  };
}

export const own = (name, signature, more = {}) => ({
  name,
  description: "Does it.",
  signature,
  handler: `./handlers.ts#${name}`,
  ...more,
});

export const DESK = {
  name: "desk",
  signature: "question:string -> answer:string",
  systemPrompt: "You are the desk.",
  functions: [
    own("echo", "text:string -> text:string"),
    own("pay", "amount:number ->", { approval: "conditional" }),
    own("hold", "-> done:boolean"),
    { agent: "writer" },
  ],
};

export function deskProject(model, files = {}) {
  return createProject({
    "agentc.yaml": { models: { main: model.preset } },
    "agents/desk.yaml": DESK,
    "agents/writer.yaml": {
      name: "writer",
      description: "Writes.",
      signature: "topic:string -> draft:string",
      systemPrompt: "You are the writer.",
      functions: [own("echo", "text:string -> text:string")],
    },
    "agents/handlers.ts": `
      import fs from "node:fs";
      export function echo({ text }: { text: string }) {
        console.log("logged", text);
        process.stdout.write("written\\n");
        return { text };
      }
      export const pay = ({ amount }: { amount: number }) => fs.appendFileSync("paid", amount + ";");
      export function hold() {
        fs.appendFileSync("held", "x");
        return new Promise((done) => setTimeout(done, 600_000, { done: true }));
      }`,
    ...files,
  });
}

/** Starts `agentc run` without blocking, since the model server is in this process. `input: null` leaves the pipe open. */
export function start(project, args, { input = "", env = {}, cwd = project.dir } = {}) {
  const child = spawn(process.execPath, [cliPath, "run", ...args], {
    cwd,
    env: { ...process.env, FORCE_COLOR: undefined, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      seen[name] += text;
    });
  }
  if (input !== null) child.stdin.on("error", () => {}).end(input);
  return { child, done: once(child, "close").then(([status]) => ({ status, ...seen })) };
}

export const run = (...args) => start(...args).done;

export async function runJson(project, args, options) {
  const { status, stdout } = await run(project, [...args, "--json"], options);
  return { exit: status, ...JSON.parse(stdout) };
}

export const untilHeld = (project) => eventually(() => project.read("held"));
