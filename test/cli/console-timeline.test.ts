import { expect, test } from "vitest";
import { timeAxis } from "../../compiler/tools/console/page/session/time-axis.js";
import { timelineRound } from "../../compiler/tools/console/runner/timeline.js";
import { withWarnings } from "../../compiler/tools/console/runner/warnings.js";

const at = (ms) => new Date(ms).toISOString();

test("an hour's wait for a person leaves the calls most of the timeline", () => {
  const hour = 3_600_000;
  const spans = [
    { kind: "agent", startedAt: 0, endedAt: hour + 1000 },
    { kind: "model", startedAt: 0, endedAt: 1000 },
    { kind: "question", isWait: true, startedAt: 1000, endedAt: hour },
    { kind: "function", startedAt: hour, endedAt: hour + 1000 },
  ];
  const placeOf = timeAxis(spans, 0, hour + 1000);
  expect([0, 1000, hour, hour + 1000].map((time) => Math.round(2200 * placeOf(time)))).toEqual([0, 1000, 1200, 2200]);
  expect(timeAxis([], 5, 5)(5)).toBe(0);
});

test("a function's time starts with its approval", () => {
  const decisions = [{ kind: "approval", choice: "approved", at: at(9000) }];
  const call = {
    callId: "r.1-0",
    name: "pay",
    arguments: {},
    children: [],
    decisions,
    startedAt: at(0),
    endedAt: at(9005),
  };
  const { spans } = timelineRound("desk", { status: "completed", turns: [], calls: [call] }, [], []);
  expect(spans).toMatchObject([{ startedAt: 9000, endedAt: 9005, isWait: false }]);
});

test("kept warnings come in their places, and one that is also heard live comes once", async () => {
  const warning = (message) => ({ type: "warning", message });
  async function* watched() {
    yield* [{ type: "tool-call", seq: 1 }, { type: "tool-result", seq: 3 }, warning("both"), warning("live")];
  }
  const kept = [
    { after: 2, event: warning("early") },
    { after: 3, event: warning("both") },
  ];
  const seen = [];
  for await (const event of withWarnings(watched(), () => kept)) seen.push(event.message ?? event.type);
  expect(seen).toEqual(["tool-call", "early", "tool-result", "both", "live"]);
});
