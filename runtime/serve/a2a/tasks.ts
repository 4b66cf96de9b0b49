// A round as a task, and its events as that task's updates. They are written as A2A's JSON, and parsed by the library.

import { StreamResponse, Task } from "@a2a-js/sdk";
import type { InputRequest, SessionRound, Status } from "../../api/sessions.js";
import type { JsonObject } from "../../contract/json.js";
import { isLastEvent, type LastEvent, type PublicEvent } from "../../remote/http.js";
import { omit } from "../../support/json.js";
import { type FoundRound, progressOf, roundId } from "../delegation.js";
import { questionText, requestLine } from "../questions.js";
import type { ServedAgent } from "../served-agent.js";

export const STATES: Readonly<Record<Status, string>> = {
  running: "TASK_STATE_WORKING",
  paused: "TASK_STATE_INPUT_REQUIRED",
  completed: "TASK_STATE_COMPLETED",
  failed: "TASK_STATE_FAILED",
  terminated: "TASK_STATE_CANCELED",
};

const ENDINGS: Readonly<Record<LastEvent["type"], Status>> = {
  finish: "completed",
  paused: "paused",
  failed: "failed",
  aborted: "terminated",
};

function dataPart(data: object): object {
  return { data, mediaType: "application/json" };
}

function idsOf(round: FoundRound): { taskId: string; contextId: string } {
  return { taskId: roundId(round), contextId: round.sessionId };
}

/** `key` tells it from the task's other messages, and is the same whenever it is sent. */
function agentMessage(round: FoundRound, key: string, parts: object[]): object {
  return { ...idsOf(round), messageId: `${roundId(round)}:${key}`, role: "ROLE_AGENT", parts };
}

function requestText(request: InputRequest): string {
  return request.kind === "clarification" ? questionText(request) : requestLine(request);
}

/** Every time that a round records, its children's included. */
function timesOf({ startedAt, turns, calls }: SessionRound): (string | undefined)[] {
  const ofCalls = calls.flatMap((call) => [
    call.startedAt,
    call.endedAt,
    ...call.decisions.map(({ at }) => at),
    ...call.children.flatMap(timesOf),
  ]);
  return [startedAt, ...turns.map(({ endedAt }) => endedAt), ...ofCalls];
}

/** A pause has no time of its own, so an open round has that of its latest change. Pollers filter tasks by it. */
export function statusTime(round: SessionRound): string | undefined {
  return round.endedAt ?? timesOf(round).filter(Boolean).sort().at(-1);
}

function statusOf(round: FoundRound): object {
  const { status, requests, error } = round;
  const plain = { state: STATES[status], timestamp: statusTime(round) };
  if (status === "paused") {
    const parts = [{ text: requests.map(requestText).join("\n") }, dataPart({ requests })];
    return { ...plain, message: agentMessage(round, `paused:${requests[0]?.id}:${requests.length}`, parts) };
  }
  if (!error) return plain;
  return { ...plain, message: agentMessage(round, status, [{ text: error.message }, dataPart({ error })]) };
}

function outputArtifact(output: JsonObject): object {
  return { artifactId: "output", name: "output", parts: [dataPart(output)] };
}

function textArtifact(text: string): object {
  return { artifactId: "text", name: "text", parts: [{ text }] };
}

/** The output as text, for an agent whose output is one string. */
function textOf({ definition: { textOutput } }: ServedAgent, output: JsonObject | undefined): string | undefined {
  const text = textOutput === undefined ? undefined : output?.[textOutput];
  return typeof text === "string" ? text : undefined;
}

/** Its history is the message that opened it, without the files. */
export function taskOf(agent: ServedAgent, round: FoundRound, historyLength?: number): Task {
  const { sessionId, input = {}, output, requestId = `${roundId(round)}:input` } = round;
  const text = textOf(agent, output);
  const parts = [dataPart(omit(input, agent.definition.media))];
  return Task.fromJSON({
    id: roundId(round),
    contextId: sessionId,
    status: statusOf(round),
    artifacts: [...(output ? [outputArtifact(output)] : []), ...(text === undefined ? [] : [textArtifact(text)])],
    history: historyLength === 0 ? [] : [{ ...idsOf(round), messageId: requestId, role: "ROLE_USER", parts }],
  });
}

/** The updates that follow a running task's snapshot, up to the status that ends or pauses it. */
export async function* updatesOf(
  agent: ServedAgent,
  round: FoundRound,
  events: AsyncIterable<PublicEvent>,
): AsyncGenerator<StreamResponse, undefined> {
  const ids = idsOf(round);
  const status = (value: object) => StreamResponse.fromJSON({ statusUpdate: { ...ids, status: value } });
  const artifact = (value: object, append: boolean, lastChunk = false) =>
    StreamResponse.fromJSON({ artifactUpdate: { ...ids, artifact: value, append, lastChunk } });
  /** What the client holds of the text. */
  let shown = "";
  for await (const event of events) {
    const timestamp = new Date().toISOString();
    const progress = progressOf(event);
    if (progress !== undefined) {
      const message = agentMessage(round, String(event.seq ?? crypto.randomUUID()), [{ text: progress }]);
      yield status({ state: STATES.running, message, timestamp });
    } else if (event.type === "text-delta" && agent.definition.textOutput !== undefined) {
      yield artifact(textArtifact(event.text), shown !== "");
      shown += event.text;
    } else if (isLastEvent(event)) {
      const text = event.type === "finish" ? textOf(agent, event.output) : undefined;
      const isShown = shown !== "" && text === shown;
      if (text !== undefined) yield artifact(textArtifact(isShown ? "" : text), isShown, true);
      if (event.type === "finish") yield artifact(outputArtifact(event.output), false, true);
      yield status(statusOf({ ...round, ...event, status: ENDINGS[event.type], endedAt: timestamp }));
    } else if ((event.type === "retry" || event.type === "turn-start") && event.path.length === 1 && shown !== "") {
      // That text was a failed attempt, or a remark before a call, and is no part of the output.
      shown = "";
      yield artifact(textArtifact(""), false);
    }
  }
}
