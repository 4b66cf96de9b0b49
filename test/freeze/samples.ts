// The files of a sample, and the checks that every release must pass on one.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { checkout } from "../support/project.js";
import { task } from "./plans.js";
import { SCENARIOS } from "./scenarios.js";
import { atRest, endOf, type Host, scope } from "./session-maker.js";

export const fixtures = join(checkout, "test/fixtures");

/** The folder of each format that has this file or folder. */
export function formatsWith(name: string) {
  const formats = readdirSync(fixtures).filter((folder) => folder.startsWith("sessions-v"));
  return formats.filter((format) => existsSync(join(fixtures, format, name)));
}

/** The formats with basic samples, but for the first: stored-format.test.ts opens those. */
export const laterBasicFormats = formatsWith("sessions.db").filter((format) => format !== "sessions-v1");

/** A folder of YAML, as the `agents/` of a project. */
export function agentFiles(folder: string) {
  return Object.fromEntries(readdirSync(folder).map((name) => [`agents/${name}`, readFileSync(join(folder, name))]));
}

/** One host's frozen storage, with what the release that wrote it made of it. */
export function openSample(folder: string) {
  const read = (file: string) => gunzipSync(readFileSync(join(folder, `${file}.gz`)));
  const json = (file: string) => JSON.parse(String(read(file)));
  return { name: basename(folder), agents: agentFiles(join(folder, "../scenario-agents")), read, json };
}

export type Sample = ReturnType<typeof openSample>;

export const agentOf = (host: Host, sessionId: string) => host.agents[SCENARIOS[sessionId].agent ?? "lead"];

/** The views of a session and of all its descendants. */
export async function viewsOf(host: Host, root: string, sessionId = root) {
  const view = await agentOf(host, root).getSession(sessionId, { scope });
  const below = await Promise.all(view.children.map((child) => viewsOf(host, root, child.sessionId)));
  return [view, ...below.flat()];
}

/** The status of each listed session, by its id. */
export async function listed({ agents }: Host) {
  const lists = await Promise.all(Object.values(agents).map((agent) => agent.listSessions({ scope })));
  return Object.fromEntries(lists.flat().map(({ sessionId, status }) => [sessionId, status]));
}

/** The input of each round of a scenario, which a repeated request must bring again. */
async function inputsOf({ make, enqueue }) {
  const inputs = [];
  const round = async (plan, { input = {} } = {}) => inputs.push({ task: task(plan), ...input });
  const openers = { round, start: round, aborted: round };
  const recorder = new Proxy(openers, { get: (known, name) => known[name] ?? (async () => {}) });
  await make(recorder);
  await enqueue?.(recorder);
  return inputs;
}

function repliesTo(requests) {
  const to = (kind, reply) => requests.filter((request) => request.kind === kind).map(({ id }) => [id, reply]);
  return {
    answers: Object.fromEntries(to("clarification", "«card»")),
    decisions: Object.fromEntries([...to("approval", true), ...to("outcome-unknown", { result: { text: "«found»" } })]),
  };
}

/**
 * Takes a frozen session to its rest and through a new round, and checks it against its scenario. `before` is what was
 * recorded when it was frozen. Resolves to each agent's latest prompt, at that rest and after the new round.
 */
export async function carryOn(host: Host, sessionId: string, before) {
  const { asks = [], outcomes, next = "again", calls } = SCENARIOS[sessionId];
  const agent = agentOf(host, sessionId);
  const events = [];
  const session = { scope, sessionId, onEvent: (event) => events.push(event) };
  const journal = async () => JSON.parse(JSON.stringify(await host.journal.read(sessionId)));
  const inputs = await inputsOf(SCENARIOS[sessionId]);
  const askAgain = (_, index) => endOf(agent.forward(inputs[index], { scope, sessionId, requestId: `r${index + 1}` }));

  let end = await endOf(agent.resume(session));
  const { pending } = await atRest(agent, sessionId);
  expect(pending.map((request) => [request.kind, request.function].join(" ").trim())).toEqual(asks);
  if (pending.length > 0) end = await endOf(agent.resume({ ...session, ...repliesTo(pending) }));
  expect(end).toBe(outcomes.at(-1));
  expect((await atRest(agent, sessionId)).pending).toEqual([]);
  expect(await Promise.all(outcomes.map(askAgain))).toEqual(outcomes);
  const { prompts: resumed } = await journal();

  expect(await agent.forward({ task: task(next) }, session)).toEqual({ reply: `«${next}»` });
  expect(await Promise.all(outcomes.map(askAgain))).toEqual(outcomes);
  const after = await journal();
  expect(after.calls.map(({ call }) => call).sort()).toEqual(calls.toSorted());

  // A call that was cut off keeps its key, and no other call gets a key that has been used.
  const cutOff = before.calls.filter(({ call }) => / (held|unknown)/.test(call));
  const keysOf = (list) => list.map(({ idempotencyKey }) => idempotencyKey);
  for (const request of pending.filter(({ kind }) => kind === "outcome-unknown"))
    expect(keysOf(cutOff)).toContain(request.idempotencyKey);
  for (const made of after.calls) {
    if (made.call.includes(" held")) expect(cutOff).toContainEqual(made);
    else expect(keysOf(before.calls)).not.toContain(made.idempotencyKey);
  }

  // A listener hears of the new round, and not again of what the earlier one was told.
  const announced = events.filter(({ type }) => type === "tool-call").map((event) => event.arguments.key);
  expect(announced).toContain("again");
  expect(announced).not.toContain("before");

  const views = await viewsOf(host, sessionId);
  for (const { sessionId: id, messages } of before.views)
    expect(views.find((view) => view.sessionId === id).messages.slice(0, messages.length)).toMatchObject(messages);
  return { resumed, next: after.prompts };
}

/** A prompt's texts, files, calls and results in order, without the runtime's own wording. */
function contentOf(prompt, withReasoning: boolean) {
  const marked = (text: string) => text.match(/«.*?»/g) ?? [];
  return prompt.flatMap(({ role, content }) =>
    content.flatMap(({ type, text, toolName, input, output, mediaType, data, providerOptions }) => {
      if (type === "text") return marked(text).map((words) => ({ role, words }));
      if (type === "reasoning") return withReasoning ? { reasoning: text, providerOptions } : [];
      if (type === "file") return { role, mediaType, data };
      if (type === "tool-call") return { call: toolName, input };
      return {
        result: toolName,
        type: output.type,
        value: output.type === "json" ? output.value : marked(output.value),
      };
    }),
  );
}

/** Carries a session on, and checks that its models are told what the release that froze it would have told them. */
export async function expectToCarryOn(host: Host, sessionId: string, frozen) {
  const prompts = await carryOn(host, sessionId, frozen);
  for (const moment of ["resumed", "next"]) {
    expect(Object.keys(prompts[moment]).sort()).toEqual(Object.keys(frozen.prompts[moment]).sort());
    for (const [path, prompt] of Object.entries(frozen.prompts[moment])) {
      // A round that begins under another system prompt leaves earlier reasoning out. One that had begun keeps its own.
      const withReasoning = moment === "resumed";
      expect(contentOf(prompts[moment][path], withReasoning), `${moment} prompt of ${path}`).toMatchObject(
        // The request of a round that failed before any reply is no longer sent.
        contentOf(prompt, withReasoning).filter(({ words }) => words !== "«do fail»"),
      );
    }
  }
}
