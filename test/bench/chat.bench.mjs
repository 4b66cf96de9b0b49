// The server's CPU time for a chat turn, beside the same route written with `streamText` and `toUIMessageStreamResponse`.
// A turn is a new chat's message, one tool call and a streamed answer. Each server is a process of its own, and gets this
// script's arguments as Node's, such as `--cpu-prof`.
import { fork } from "node:child_process";
import { once } from "node:events";
import { machine, median, target } from "./measure.mjs";

const [TURNS, WARM_UPS, SAMPLES, AT_ONCE] = [100, 15, 5, 4];
const PEER = "AI SDK 6";
const PACES = {
  "100 deltas": { deltas: 100, isSpaced: false },
  "10 deltas": { deltas: 10, isSpaced: false },
  // As from a real provider: each delta is a write of its own.
  "100 spaced deltas": { deltas: 100, isSpaced: true },
};

async function server(route) {
  const child = fork(new URL("chat-server.mjs", import.meta.url), [route], { execArgv: process.argv.slice(2) });
  const [port] = await once(child, "message");
  const cpuMicros = async (pace) => {
    child.send(pace);
    return (await once(child, "message"))[0];
  };
  return { route, child, cpuMicros, url: `http://127.0.0.1:${port}/agents/bench/chat` };
}

async function turn({ route, url }, { deltas }) {
  const messages = [{ id: "m", role: "user", parts: [{ type: "text", text: "Why?" }] }];
  const body = JSON.stringify({ id: crypto.randomUUID(), messages, trigger: "submit-message" });
  const text = await (
    await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body })
  ).text();
  const isWhole =
    text.split("word ").length === deltas + 1 && /"tool-output-available".*"finish".*\[DONE\]/s.test(text);
  if (!isWhole) throw new Error(`${route} gave a wrong reply: ${text}`);
}

async function microsPerTurn(one, pace) {
  const before = await one.cpuMicros(pace);
  const client = async () => {
    for (let done = 0; done < TURNS / AT_ONCE; done++) await turn(one, pace);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, client));
  return ((await one.cpuMicros(pace)) - before) / TURNS;
}

const servers = await Promise.all([PEER, "memory", "SQLite"].map(server));
// Compiling a function costs CPU time too, and one that runs once a turn is compiled late.
for (let sample = 0; sample < WARM_UPS; sample++)
  for (const one of servers) await microsPerTurn(one, PACES["10 deltas"]);
const results = {};
for (const [name, pace] of Object.entries(PACES)) {
  const samples = servers.map(() => []);
  for (let sample = -1; sample < SAMPLES; sample++) {
    for (const [index, one] of servers.entries()) {
      const micros = await microsPerTurn(one, pace);
      if (sample >= 0) samples[index].push(micros);
    }
  }
  results[name] = Object.fromEntries(servers.map(({ route }, index) => [route, Math.round(median(samples[index]))]));
}
for (const { child } of servers) child.disconnect();

console.log(`${machine()}. The server's CPU time for a turn in µs: median of ${SAMPLES} samples of ${TURNS} turns.`);
console.table(results);
for (const [name, row] of Object.entries(results)) {
  for (const store of ["memory", "SQLite"]) target(`${name}, ${store}, over the AI SDK`, row[store] / row[PEER], 0.5);
}
