// Whether 1,000 event streams at once all end right, and whether the server keeps anything of them or for slow clients.
// The clients run in a child process, so that the heap is the server's alone.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import path from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createClient } from "@agentc/core/client";
import { createHandler } from "@agentc/core/serve";
import { sqliteStore } from "@agentc/core/sqlite";
import { getRequestListener } from "@hono/node-server";
import { compiled } from "./compiled.mjs";
import { heapMb, machine, scratchFolder, target } from "./measure.mjs";

const STREAMS = 1000;
const DELTAS = 50;
const WAVES = 6;
const STALLED_EVENTS = 100_000;

const wordsFor = (question) => Array.from({ length: DELTAS }, (_, index) => `${question}.${index} `);

/** Runs one stream as its own user. Gives whether its deltas and its output are exactly that run's. */
async function endsRight(url, question) {
  const client = createClient({ url, agent: "bench", headers: { "x-user": question } });
  let text = "";
  const onEvent = (event) => {
    if (event.type === "text-delta") text += event.text;
  };
  const { answer } = await client.forward({ question }, { onEvent }).catch((error) => ({ answer: error.message }));
  return text === wordsFor(question).join("") && answer.trim() === text.trim();
}

async function runClients({ url, wave }) {
  if (wave === "stalled") {
    const headers = { "x-user": "slow", "content-type": "application/json", accept: "text/event-stream" };
    const body = JSON.stringify({ input: { question: "stalled" } });
    // Held, and never read.
    globalThis.unread = await fetch(`${url}/agents/bench/runs`, { method: "POST", headers, body });
    return 0;
  }
  const outcomes = await Promise.all(Array.from({ length: STREAMS }, (_, n) => endsRight(url, `q${wave}x${n}`)));
  return outcomes.filter(Boolean).length;
}

/** Streams half of each reply, and the rest only once `halfway` lets it, so that every stream is open at once. */
function streamingModel(halfway) {
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: DELTAS } };
  async function* parts({ prompt }) {
    const [question] = /q\d+x\d+/.exec(JSON.stringify(prompt)) ?? [];
    const isCall = !question && prompt.at(-1).role !== "tool";
    if (isCall) yield { type: "tool-call", toolCallId: "call", toolName: "flood", input: "{}" };
    else yield { type: "text-start", id: "0" };
    for (const [index, delta] of isCall ? [] : wordsFor(question).entries()) {
      await (question && index === DELTAS / 2 ? halfway() : nextTick());
      yield { type: "text-delta", id: "0", delta };
    }
    const unified = isCall ? "tool-calls" : "stop";
    yield { type: "finish", finishReason: { unified, raw: unified }, usage };
  }
  return {
    specificationVersion: "v3",
    provider: "paced",
    modelId: "paced",
    supportedUrls: {},
    doGenerate: () => Promise.reject(new Error("This model only streams.")),
    doStream: async (request) => ({ stream: ReadableStream.from(parts(request)) }),
  };
}

async function runServer() {
  const { createBench } = await compiled({
    name: "bench",
    signature: "question:string -> answer:string",
    functions: [{ name: "flood", description: "Sends many events.", signature: " -> sent:number" }],
  });
  const waiting = [];
  let heapWhileOpen = 0;
  const halfway = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) < STREAMS) return;
      heapWhileOpen = heapMb();
      for (const release of waiting.splice(0)) release();
    });
  const stalledHeaps = [];
  const flood = async (_, ctx) => {
    for (let sent = 1; sent <= STALLED_EVENTS; sent++) {
      ctx.emit("filler", String(sent).padEnd(1000));
      if (sent % 100 === 0) await nextTick();
      if (sent === STALLED_EVENTS / 5 || sent === STALLED_EVENTS) stalledHeaps.push(heapMb());
    }
    return { sent: STALLED_EVENTS };
  };
  const store = sqliteStore(path.join(scratchFolder(), "sessions.db"));
  const agent = createBench({ models: { main: streamingModel(halfway) }, functions: { flood }, store });
  let rested = Promise.resolve();
  const handler = createHandler({
    agents: [agent],
    auth: (request) => ({ scope: request.headers.get("x-user") }),
    waitUntil(work) {
      rested = Promise.all([rested, work]).then(() => undefined);
    },
  });
  const server = createServer(getRequestListener(handler, { overrideGlobalObjects: false }));
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 2 * STREAMS }), "listening");
  const clients = fork(fileURLToPath(import.meta.url));
  const runWave = async (wave) => {
    clients.send({ url: `http://127.0.0.1:${server.address().port}`, wave });
    const [right] = await once(clients, "message");
    await rested;
    return right;
  };

  console.log(
    `${machine()}. ${STREAMS} streams of ${DELTAS} deltas at once, on SQLite. Heaps are after garbage collection.`,
  );
  const heaps = [];
  for (let wave = 1; wave <= WAVES; wave++) {
    const start = performance.now();
    const right = await runWave(wave);
    const seconds = ((performance.now() - start) / 1000).toFixed(1);
    // Idle connections would count, and how many there are is up to the client's pool.
    server.closeAllConnections();
    await new Promise((resolve) => setTimeout(resolve, 200));
    heaps.push(heapMb());
    const heap = `${heapWhileOpen.toFixed(1)} MB with all open, ${heaps.at(-1).toFixed(1)} MB after`;
    console.log(
      `${right === STREAMS ? "met   " : "MISSED"} wave ${wave}: ${right} ended right in ${seconds} s; ${heap}`,
    );
    if (right !== STREAMS) process.exitCode = 1;
  }
  target(`heap after wave ${WAVES} over wave 2`, heaps.at(-1) / heaps[1], 1.1);

  await runWave("stalled");
  const [early, late] = stalledHeaps;
  const sizes = `${late.toFixed(1)} MB over ${early.toFixed(1)} MB`;
  target(`a client that reads nothing, after 100 MB of events over 20 MB: ${sizes}`, late / early, 1.1);

  clients.kill();
  server.close();
  server.closeAllConnections();
  await agent.close();
  await store.close();
}

if (process.send) process.on("message", async (task) => process.send(await runClients(task)));
else await runServer();
