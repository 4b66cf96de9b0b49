// The runs that limits.bench.mjs tries, in the form of its builds. Each resolves if it worked, and throws a `Refusal` or an
// `AgentError` if it was refused. `node limits-runs.mjs NAME SIZE` runs one.
import { once } from "node:events";
import http from "node:http";
import { fileURLToPath } from "node:url";
import { AgentError } from "@agentc/core";
import { createHandler } from "@agentc/core/serve";
import { callStep, finishStep, parallelStep, scriptedModel, textStep } from "@agentc/core/testing";
import { compiled } from "./compiled.mjs";
import { times } from "./limits-builds.mjs";

class Refusal extends Error {}

const MB = 2 ** 20;
const deepText = (levels) => `${"[".repeat(levels)}1${"]".repeat(levels)}`;
const deep = (levels) => JSON.parse(deepText(levels));
const F = { name: "f", description: "F.", signature: "x?:json -> y?:json, picture?:image" };

async function create(yaml, steps, options) {
  const { createA } = await compiled({ name: "a", signature: "q?:json -> r:json", functions: [F], ...yaml });
  const main = scriptedModel({ a: steps });
  return createA({ ...(!yaml.steps && { models: { main } }), functions: { f: () => ({}) }, ...options });
}

/** Whether a model was told of an error, or that a part of the result was left out. */
const isRefusal = ({ type, value }) =>
  type.startsWith("error") || /not shown]|too large to attach]/.test(JSON.stringify(value));

const DONE = finishStep({ r: 1 });

/** Makes one reply, and takes an error result for a refusal. */
async function calling(reply, f = () => ({}), yaml = {}) {
  let refusal;
  const hear = ({ prompt }) => {
    refusal = prompt.flatMap(({ content }) => content).find(({ output }) => output && isRefusal(output));
    return DONE;
  };
  await (await create(yaml, [reply, hear], { functions: yaml.functions ? {} : { f } })).forward({});
  if (refusal) throw new Refusal(JSON.stringify(refusal.output.value));
}

const forward = async (input, options) => (await create({}, [DONE])).forward(input, { sessionId: "s", ...options });
const flow = async (signature, steps, input) =>
  (await create({ signature, steps }, [])).forward(input, { sessionId: "s" });
const sandbox = (code) =>
  calling(callStep("runJavaScript", { code }), undefined, { functions: [{ runtime: "javascript" }] });

async function posted(body, route = "runs") {
  const yaml = route === "chat" ? { signature: "q -> r:json" } : {};
  const handler = createHandler({ agents: [await create(yaml, [DONE])], auth: () => ({ scope: "user" }) });
  const init = { method: "POST", headers: { "content-type": "application/json" }, body, duplex: "half" };
  const response = await handler(new Request(`http://127.0.0.1/agents/a/${route}`, init));
  const text = await response.text();
  if (response.status >= 500) throw new Error(text);
  if (!response.ok) throw new Refusal(text);
}

function* bodyOf(bytes, [start, end] = ['{"input":{"q":"', '"}}']) {
  yield Buffer.from(start);
  for (let left = bytes - start.length - end.length; left > 0; left -= MB) yield Buffer.alloc(Math.min(left, MB), "a");
  yield Buffer.from(end);
}

/** Calls an operation of an API on loopback, which answers with these chunks. */
async function fromApi(chunks) {
  const server = http.createServer(async (_request, response) => {
    response.setHeader("content-type", "application/json");
    for (const chunk of chunks) if (!response.write(chunk)) await once(response, "drain");
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const spec = { openapi: "3.1.0", paths: { "/": { get: { operationId: "get", responses: {} } } } };
  const apis = { x: { spec: "./x.json", baseURL: `http://127.0.0.1:${server.address().port}` } };
  const { createA } = await compiled(
    { name: "a", signature: "q? -> r", functions: [{ api: "x" }] },
    { file: "agentc.yaml", content: { apis } },
    { file: "x.json", content: spec },
  );
  await callGet(createA);
}

/** Calls a tool of an MCP server on standard input and output, which answers with a text of this length. */
async function fromMcp(length) {
  const tools = [{ name: "get", inputSchema: { type: "object" } }];
  const server = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = method === "tools/call" ? { content: [{ type: "text", text: "a".repeat(${length}) }] }
      : { ...params, capabilities: { tools: {} }, serverInfo: { name: "x", version: "1" }, tools: ${JSON.stringify(tools)} };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });`;
  const { createA } = await compiled(
    { name: "a", signature: "q? -> r", functions: [{ mcp: "x", idempotent: true }] },
    { file: "agentc.yaml", content: { mcpServers: { x: { command: process.execPath, args: ["-e", server] } } } },
    { file: "mcp.lock.json", content: { format: 1, servers: { x: { tools } } } },
  );
  await callGet(createA);
}

async function callGet(createA) {
  const main = scriptedModel({ a: [callStep("x.get"), textStep("Done.")] });
  await createA({ models: { main } }).forward({});
  const { output } = main.requests[1].prompt.at(-1).content[0];
  if (isRefusal(output)) throw new Refusal(output.value);
}

/** Runs `count` children: in one reply, or each below the one before. */
async function children(count, isChain) {
  const agent = (n) => ({
    name: `a${n}`,
    description: "A.",
    signature: "q? -> r",
    functions: n > 0 ? [{ agent: `a${n - 1}` }] : [],
  });
  const top = isChain ? count : 1;
  const generated = await compiled(...times(top + 1, agent));
  const script = (n) => (request) => {
    const refused = request.prompt.flatMap(({ content }) => content).find(({ output }) => output && isRefusal(output));
    if (refused) refusals.push(refused.output.value);
    const isDone = n === 0 || request.prompt.at(-1).role === "tool";
    return isDone ? textStep("Done.") : parallelStep(...times(isChain ? 1 : count, () => callStep(`a${n - 1}`)));
  };
  const refusals = [];
  const main = scriptedModel(Object.fromEntries(times(top + 1, (n) => [`a${n}`, script(n)])));
  await generated[`createA${top}`]({ models: { main } }).forward({});
  if (refusals.length > 0) throw new Refusal(refusals[0]);
}

async function modelCalls(count) {
  let calls = 0;
  await (await create({ maxTurns: 100_000 }, () => (++calls < count ? callStep("f") : DONE))).forward({});
}

export const RUNS = [
  ["Model calls in a round", modelCalls, 500, 1e9],
  ["Children in a round", (n) => children(n, false), 64, 256],
  ["Levels of children", (n) => children(n, true), 8, 255],
  ["Bytes in an MCP message", (n) => fromMcp(n - 100), 10e6, 200e6],
  ["Levels of an input", (n) => forward({ q: deep(n - 1) }), 128, 1_000_000],
  ["Levels of a model's arguments", (n) => calling(callStep("f", `{"x":${deepText(n - 1)}}`)), 128, 1_000_000],
  ["Levels of a result", (n) => calling(callStep("f"), () => ({ y: deep(n - 1) })), 128, 1_000_000],
  ["Levels of a request's body", (n) => posted(`{"input":{"q":${deepText(n - 1)}}}`), 128, 1_000_000],
  ["Bytes in a request's body", (n) => posted(ReadableStream.from(bodyOf(n))), 10 * MB, 2000 * MB],
  ["Characters in a session's id", (n) => forward({}, { sessionId: "s".repeat(n) }), 200, 100 * MB],
  ["Calls in a reply", (n) => calling({ calls: times(n, () => parallelStep(callStep("f")).calls[0]) }), 256, 50_000],
  [
    "Base64 in a result",
    (n) => calling(callStep("f"), () => ({ picture: { mimeType: "image/png", data: "A".repeat(n) } })),
    20e6,
    100e6,
  ],
  ["Bytes in an API's response", (n) => fromApi(bodyOf(n, ['"', '"'])), 10e6, 1000 * MB],
  [
    "Steps in a round",
    (n) =>
      flow("q:number[] -> r:json", [{ each: "q", do: [{ value: "item" }] }, { return: { r: 1 } }], {
        q: times(n, Number),
      }),
    10_000,
    500_000,
  ],
  [
    "Characters in an expression's text",
    (n) =>
      flow("q, l:number[] -> r:json", [{ return: { r: 'l.map(x => q).join("").length' } }], {
        q: "a".repeat(1e5),
        l: times(n / 1e5, Number),
      }),
    10e6,
    10e9,
  ],
  [
    "Characters in an expression's list",
    (n) =>
      flow("q, l:number[] -> r:json", [{ return: { r: "l.map(x => q)" } }], {
        q: "a".repeat(1e5 - 100),
        l: times(n / 1e5, Number),
      }),
    50e6,
    10e9,
  ],
  [
    "Operations in an expression",
    (n) =>
      flow("l:number[] -> r:json", [{ return: { r: "l.some(a => l.some(b => b < 0))" } }], {
        l: times(Math.floor(Math.sqrt(n / 5)), Number),
      }),
    10e6,
    10e10,
  ],
  ["Bytes in the sandbox", (n) => sandbox(`new Uint8Array(${n * 0.75}).length`), 64 * MB, 2000 * MB],
  [
    "Milliseconds in the sandbox",
    (n) => sandbox(`for (const end = Date.now() + ${n * 0.5}; Date.now() < end; );`),
    5000,
    1e9,
  ],

  ["Levels of a context", (n) => forward({}, { context: { c: deep(n) } }), undefined, 1_000_000],
  ["Levels of a note", (n) => forward({}, { note: deep(n) }), undefined, 1_000_000],
  [
    "Levels of an output",
    async (n) =>
      (await create({}, () => callStep("__finish__", `{"r":${deepText(n)}}`))).forward(
        {},
        { sessionId: "s", onEvent() {} },
      ),
    undefined,
    100_000,
  ],
  [
    "Levels of a custom event",
    (n) => calling(callStep("f"), (_args, ctx) => ctx.emit("deep", deep(n)) ?? {}),
    undefined,
    1_000_000,
  ],
  ["Levels of an API's response", (n) => fromApi([deepText(n)]), undefined, 1_000_000],
  [
    "Levels of a chat message",
    (n) =>
      posted(
        `{"id":"c","messages":[{"id":"m","role":"user","metadata":${deepText(n)},"parts":[{"type":"text","text":"Hi"}]}]}`,
        "chat",
      ),
    undefined,
    1_000_000,
  ],
  ["Characters in an input", (n) => forward({ q: "a".repeat(n) }), undefined, 50 * MB],
  ["Characters in a result", (n) => calling(callStep("f"), () => ({ y: "a".repeat(n) })), undefined, 50 * MB],
  [
    "Characters in a handler's error",
    (n) => calling(callStep("f"), () => Promise.reject(new Error("a ".repeat(n / 2)))),
    undefined,
    50 * MB,
  ],
  ["Items in an input", (n) => forward({ q: times(n, Number) }), undefined, 2_000_000],
  ["Unknown fields in an input", (n) => forward(Object.fromEntries(times(n, (k) => [`f${k}`, 1]))), undefined, 300_000],
];

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [, run] = RUNS.find(([name]) => name === process.argv[2]);
  try {
    await run(Number(process.argv[3]));
    process.exit(0);
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof AgentError)) throw error;
    console.error(`error[${error.code ?? "refused"}]: ${error.message}`);
    process.exit(1);
  }
}
