import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { countingServer, evalJson, sensible, startEval, triageProject } from "../evals/support.js";

const server = await countingServer();
const [CASES, CONCURRENCY] = [1000, 8];

it("runs 1,000 cases through 429s, Ctrl-C and a kill, and repeats no finished trial", {
  timeout: 300_000,
}, async () => {
  const rows = Array.from(
    { length: CASES },
    (_, index) => `${index % 2 ? "fire" : "typo"} #${index}#,${index % 2 ? "high" : "low"}`,
  );
  const project = triageProject(
    server,
    { cases: "./tickets.csv", assert: ["output.urgency == expected.urgency", { judge: "It is polite." }] },
    { "agents/tickets.csv": ["ticket,expected.urgency", ...rows].join("\n") },
  );
  const flags = ["--concurrency", String(CONCURRENCY)];
  const throttled = new Map();
  /** The tickets whose judge has been asked. The agent's run was finished by then. */
  const finished = new Set();
  const [repeated, answered] = [[], []];
  server.answer = async (seen) => {
    const ticket = Number(/#(\d+)#/.exec(seen.user)[1]);
    if (seen.isJudge) finished.add(ticket);
    else if (finished.has(ticket)) repeated.push(ticket);
    await sleep(5);
    // Some calls are refused more often than the runtime retries by itself.
    const key = `${ticket} ${seen.isJudge}`;
    throttled.set(key, (throttled.get(key) ?? 0) + 1);
    if (throttled.get(key) <= (ticket % 50 === 0 ? 6 : Number(ticket % 5 === 0)))
      return { status: 429, message: "Slow down" };
    answered.push(key);
    return sensible(seen);
  };
  const stopAt = async (count, signal) => {
    const { child, done } = startEval(project, flags);
    while (finished.size < count && child.exitCode === null) await sleep(5);
    child.kill(signal);
    const ending = await done;
    while (server.open > 0) await sleep(5);
    return ending;
  };
  expect(await stopAt(300, "SIGINT")).toMatchObject({
    status: 130,
    stdout: "",
    stderr: expect.stringContaining("are kept"),
  });
  expect(await stopAt(600, "SIGKILL")).toMatchObject({ status: null });
  expect(await evalJson(project, flags)).toMatchObject({ status: 0, passRate: 1, passed: CASES, errors: 0 });
  expect(repeated).toEqual([]);
  expect(answered.length).toBeLessThanOrEqual(2 * CASES + 2 * CONCURRENCY);
  expect(server.mostOpen).toBe(CONCURRENCY);
  server.requests = [];
  expect(await evalJson(project, flags)).toMatchObject({ passed: CASES });
  expect(server.requests).toEqual([]);
});
