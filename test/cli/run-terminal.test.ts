import { PassThrough, Writable } from "node:stream";
import { describe, expect, it, onTestFinished } from "vitest";
import { painter } from "../../compiler/diagnostics/terminal-text.js";
import { loadProject } from "../../compiler/tools/project/load.js";
import { Progress } from "../../compiler/tools/terminal/progress.js";
import { runAgent } from "../../compiler/tools/terminal/run-agent.js";
import { Prompter, Screen } from "../../compiler/tools/terminal/screen.js";
import { eventually } from "../mcp/stubs.js";
import { END, flowProject } from "./flow-support.js";
import { call, calls, DESK, deskProject, modelServer } from "./run-support.js";

const model = modelServer();
const paint = painter(false);

/** Enough of a terminal to follow what is redrawn. It refuses any sequence that it does not know. */
function fakeTerminal(rows = 40) {
  const lines = [""];
  const write = (chunk, _encoding, done) => {
    for (const piece of chunk
      .toString()
      .replaceAll("\x1b", "␛")
      .match(/␛\[[?\d]*\w|[^␛\n]+|[␛\n]/g)) {
      const up = Number(/^␛\[(\d+)A$/.exec(piece)?.[1]);
      if (up >= rows) throw new Error("The cursor left the screen.");
      if (up) lines.splice(-up - 1, up + 1, "");
      else if (piece === "\n") lines.push("");
      else if (!piece.startsWith("␛")) lines.push(lines.pop() + piece.replaceAll("\r", ""));
      else if (!/^␛\[(\?7[hl]|\d*[JG])$/.test(piece)) throw new Error(`Unknown sequence ${piece}`);
    }
    done();
  };
  const output = Object.assign(new Writable({ write }), { isTTY: true, columns: 100, rows });
  return { output, text: () => lines.join("\n").replace(/[⠀-⣿]/g, "*") };
}

async function startOnTerminal(project, sessionId = "s1") {
  const { output, text } = fakeTerminal();
  const input = new PassThrough();
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const { signal } = stopping;
  const loaded = await loadProject({ project: project.dir });
  const prompter = new Prompter({ input, output, paint, canEdit: true, signal });
  const outcome = runAgent(
    { ...loaded, agent: loaded.project.agents.get("desk"), sessionId, flags: {} },
    { screen: new Screen(output, true), paint, prompter, signal },
  );
  async function type(prompt, keys) {
    await eventually(() => expect(text().split("\n").at(-1)).toMatch(new RegExp(`${prompt}.* › $`)));
    input.write(keys);
  }
  return { outcome, text, type };
}

const HANDLERS = {
  "agents/handlers.ts": `
    export const echo = (args: object) => args;
    export const pay = () => {};
    export function hold() { throw Object.assign(new Error("Lost"), { code: "outcome-unknown" }); }`,
};

describe("on a terminal", () => {
  it("asks for inputs, answers, approvals and unknown outcomes in place", async () => {
    model.script(
      "desk",
      { content: "Let me \x1b[2Jsee.", ...calls(call("writer", { topic: "tea" })) },
      calls(call("pay", { amount: 1 }), call("pay", { amount: 2 })),
      calls(call("hold")),
      { content: "Done" },
    );
    const question = call("askClarification", {
      question: "Which?",
      type: "multiple_choice",
      choices: ["Red", "Blue"],
    });
    model.script("writer", calls(question), calls(call("echo", { text: "hi" })), { content: "A draft" });
    const signature = "question:string, count:integer, note?:string -> answer:string";
    const project = deskProject(model, {
      ...HANDLERS,
      "agents/desk.yaml": { ...DESK, signature, context: "vip:boolean" },
    });
    const { outcome, text, type } = await startOnTerminal(project);
    await type("question", "Two\rlines\r");
    await type("count", "many\r");
    await type("count", "3\r");
    await type("context.vip", "y\r");
    await type("Choose any", "2, red\r");
    await type("Approve", "\r");
    await type("Approve", "y\r");
    await type("Approve", "n too much\r");
    await type("retry", 'result {"done": 1}\r');
    await type("retry", 'result {"done": true}\r');
    expect(await outcome).toMatchObject({ status: "completed", output: { answer: "Done" }, usage: { modelCalls: 7 } });
    expect(text().replace(/(key|reply to) [^ )]+/g, "$1 ID")).toMatchInlineSnapshot(`
      "question › Two
      lines
      count (integer) › many
      It must be an integer.
      count (integer) › 3
      context.vip (y or n) › y
      ┆ Let me \\u001b[2Jsee.
      … writer {"topic":"tea"}
      ? desk › writer asks:
          Which?
          1. Red
          2. Blue
      Choose any, with commas › 2, red
      ✓ writer → {"draft":"A draft"}
      └─ ✓ echo {"text":"hi"} → {"text":"hi"}
      … pay {"amount":1}
      … pay {"amount":2}
      ? desk wants to call pay
          amount: 1
      Approve? y, n, or n and a reason › 
      Type y or n.
      Approve? y, n, or n and a reason › y
      ✓ pay
      ? desk wants to call pay
          amount: 2
      Approve? y, n, or n and a reason › n too much
      ✗ pay → A person denied this call. Their reason: too much It did not run. Do not try it again unless they ask you to.
      … hold
      ? desk called hold, which may or may not have acted (idempotency key ID)
      retry, result <JSON>, or fail <message> › result {"done": 1}
      The reply to ID was refused, and nothing has changed: hold cannot have this result: done must be a boolean.
      ? desk called hold, which may or may not have acted (idempotency key ID)
      retry, result <JSON>, or fail <message> › result {"done": true}
      ✓ hold → {"done":true}
      "
    `);
    expect(model.requests()[0]).toContain("Two\\nlines");
    expect(model.requests()[2]).toContain('[\\"Blue\\",\\"Red\\"]');
  });

  it.each([
    ["Ctrl-C", "y\x03"],
    ["Ctrl-D", "\x04"],
  ])("%s at a question decides nothing, and a later run asks again", async (_name, keys) => {
    model.script("desk", calls(call("pay", { amount: 1 })), { content: "Done" });
    const project = deskProject(model, HANDLERS);
    const first = await startOnTerminal(project);
    await first.type("question", "Why?\r");
    await first.type("Approve", keys);
    expect(await first.outcome).toMatchObject({ status: "interrupted", sessionId: "s1" });
    const second = await startOnTerminal(project);
    await second.type("Approve", "y\r");
    expect(await second.outcome).toMatchObject({ output: { answer: "Done" } });
  });

  it("notes a compaction, the root's or a child's", async () => {
    const { output, text } = fakeTerminal();
    const progress = new Progress(new Screen(output, true), paint, { childBehind: () => undefined });
    progress.start();
    const sizes = { reason: "window", messages: 40, tokensBefore: 102_500, tokensAfter: 9_100, contextWindow: 128_000 };
    for (const path of [["desk"], ["desk", "writer"]])
      progress.show({ type: "compaction", agent: path.at(-1), path, ...sizes });
    progress.stop();
    const note = "compacts its history from about 102,500 to 9,100 tokens";
    await eventually(() => expect(text()).toBe(`desk ${note}\nwriter ${note}\n`));
  });

  it("redraws running calls and streamed text, within the screen", async () => {
    const { output, text } = fakeTerminal(10);
    const progress = new Progress(new Screen(output, true), paint, {
      childBehind: (_, name) => (name === "writer" ? name : undefined),
    });
    onTestFinished(() => progress.stop());
    const show = (type, path, more) => progress.show({ type, agent: path.at(-1), path, ...more });
    const shows = (...lines) => eventually(() => expect(text()).toBe(`${lines.join("\n")}\n`));
    progress.start();
    show("text-delta", ["desk"], { text: "Discarded" });
    await shows("┆ Discarded");
    show("text-delta", ["desk"], { text: ` ${"茶".repeat(50)}` });
    await shows("┆ Discarded ", `┆ ${"茶".repeat(48)}`, "┆ 茶茶");
    show("retry", ["desk"], { delayMs: 500, error: "busy" });
    for (const id of ["a", "b"]) show("tool-call", ["desk"], { name: "writer", callId: id, arguments: { id } });
    show("tool-call", ["desk", "writer"], { name: "echo", callId: "a.1", arguments: {} });
    show("child-start", ["desk", "ann"], { name: "ann", sessionId: "s-agent-ann" });
    show("child-finish", ["desk", "ann"], {
      name: "ann",
      sessionId: "s-agent-ann",
      status: "failed",
      error: { message: "No" },
    });
    const tree = [
      "desk tries again in 0.5 s: busy",
      '* writer {"id":"a"}',
      "└─ * echo",
      '* writer {"id":"b"}',
      "✗ ann → No",
    ];
    await shows(...tree);
    show("output-delta", ["desk"], { output: { lines: Array.from({ length: 30 }, (_, index) => index) } });
    await eventually(() => expect(text()).toContain("- 29"));
    progress.stop();
    await shows(...tree.map((line) => line.replace("*", "…")));
  });
});

it("shows a flow's steps and messages, counts a fan-out, and asks in place", async () => {
  const project = flowProject([
    { id: "count", ask: "How many?", type: "number" },
    { each: "items", do: [{ id: "one", function: "twice", inputs: { n: "item" } }] },
    { say: "Doubled." },
    { id: "payment", function: "pay", inputs: { amount: "count" } },
    END,
  ]);
  const { outcome, text, type } = await startOnTerminal(project);
  await type("items", `${JSON.stringify(Array.from({ length: 12 }, (_, index) => index))}\r`);
  await type("A number", "9\r");
  await type("Approve", "y\r");
  expect(await outcome).toMatchObject({ status: "completed" });
  expect(text()).toMatchInlineSnapshot(`
    "items (with commas, or JSON) › [0,1,2,3,4,5,6,7,8,9,10,11]
    … count: ask
    ? desk asks:
        How many?
    A number › 9
    ✓ count: ask → {"answer":9}
    ✓ one: twice {"n":0} → {"n":0}
    ✓ one: twice {"n":1} → {"n":2}
    ✓ one: twice {"n":2} → {"n":4}
    ✓ one: twice {"n":3} → {"n":6}
    ✓ one: twice {"n":4} → {"n":8}
    ✓ one: twice {"n":5} → {"n":10}
    ✓ one: twice {"n":6} → {"n":12}
    ✓ one: twice {"n":7} → {"n":14}
    ✓ one: twice {"n":8} → {"n":16}
    ✓ one: twice {"n":9} → {"n":18}
    ✓ one: twice → 12 runs
    » Doubled.
    … payment: pay {"amount":9}
    ? desk wants to call pay
        amount: 9
    Approve? y, n, or n and a reason › y
    ✓ payment: pay → {"receipt":"R9"}
    "
  `);
});
