// Whether one agent object keeps anything of the runs that it has served.
import path from "node:path";
import { sqliteStore } from "@agentc/core/sqlite";
import { instantAgent } from "./instant.mjs";
import { heapMb, machine, scratchFolder, target } from "./measure.mjs";

const RUNS = 100_000;
const FIRST_READING = 10_000;
const AT_ONCE = 100;

const sqlite = sqliteStore(path.join(scratchFolder(), "sessions.db"));
// One signal for all runs, as a server's shutdown signal would be.
const { signal } = new AbortController();
console.log(`${machine()}. Heap after garbage collection, at ${FIRST_READING} and at ${RUNS} runs of two turns.`);
for (const [name, store] of Object.entries({ "no session": undefined, SQLite: sqlite })) {
  const agent = instantAgent(2, store);
  const run = (n) =>
    agent.forward(
      { question: "Why?" },
      { sessionId: store && `s${n}`, signal: n % AT_ONCE === 0 ? signal : undefined },
    );
  let early;
  for (let done = 0; done < RUNS; done += AT_ONCE) {
    if (done === FIRST_READING) early = heapMb();
    await Promise.all(Array.from({ length: AT_ONCE }, (_, n) => run(done + n)));
  }
  const late = heapMb();
  target(`${name}: ${late.toFixed(1)} MB over ${early.toFixed(1)} MB`, late / early, 1.1);
}
await sqlite.close();
