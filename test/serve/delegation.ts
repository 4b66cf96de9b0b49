import { memoryStore } from "@agentc/core";
import { createHandler } from "@agentc/core/serve";
import { scriptedModel } from "@agentc/core/testing";
import { expect, onTestFinished } from "vitest";
import { auth, caller, deskOn, FILES, SECRET } from "./support.js";

/** Beside the agents of `FILES`: a flow that asks every type of question, one with files and a union, and a clash of names. */
export const AGENTS = {
  ...FILES,
  "agents/survey.yaml": {
    name: "survey",
    signature: "topic -> answers:json",
    steps: [
      { say: "About {{topic}}." },
      { id: "who", ask: "Who?" },
      { id: "why", ask: "Why?" },
      { id: "count", ask: "How many?", type: "number" },
      { id: "day", ask: "When?", type: "date" },
      { id: "sure", ask: "Sure?", type: "boolean" },
      { id: "size", ask: "Size?", type: "single_choice", choices: ["S", "M"] },
      { id: "tones", ask: "Tones?", type: "multiple_choice", choices: ["red", "blue", "green"] },
      { return: { answers: "[who, why, count, day, sure, size, tones]" } },
    ],
  },
  "agents/album.yaml": {
    name: "album",
    signature: "sessionId:string | number, pages?:image[], cover:image -> got:json, id:string | number",
    steps: [{ return: { got: { cover: "cover", pages: "pages" }, id: "sessionId" } }],
  },
};

export const SURVEY_ANSWERS = ["Ann", "Fun", 3, "2027-01-02", true, "M", ["red", "green"]];

/** A function that ends only when it is aborted or released. */
export function heldFunction(result) {
  const held = { calls: 0, aborted: false, release: () => undefined };
  const run = (_input, { signal }) =>
    new Promise((resolve) => {
      held.calls++;
      held.release = () => resolve(result);
      signal.addEventListener("abort", () => {
        held.aborted = true;
      });
    });
  return Object.assign(held, { run });
}

/** Every agent behind these protocols. The test fails if any response that `fetchAs` got holds a secret. */
export function delegated(generated, protocols, scripts = {}, { agent: options = {}, ...handlerOptions } = {}) {
  const model = scriptedModel(scripts);
  const { store = memoryStore() } = options;
  const agent = deskOn(generated, model, { ...options, store });
  const others = [
    generated.createOutline({ models: { main: model }, store }),
    generated.createSurvey({ store }),
    generated.createAlbum({ store }),
  ];
  const errors = [];
  const onError = (error) => errors.push(error);
  const handler = createHandler({ agents: [agent, ...others], auth, onError, protocols, ...handlerOptions });
  let wire = "";
  onTestFinished(async () => {
    await Promise.all(others.map((other) => other.close()));
    expect(wire).not.toContain(SECRET);
  });
  const fetchAs = (user: string) => async (url, init) => {
    const request = new Request(url, init);
    request.headers.set("x-user", user);
    const response = await handler(request);
    const recorder = new TransformStream({
      transform(chunk, controller) {
        wire += Buffer.from(chunk).toString();
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(recorder, { signal: request.signal }), response);
  };
  return { model, store, agent, errors, fetchAs, wire: () => wire, send: caller(handler) };
}

/** Leaves the session `s` of `ann` with a refund whose outcome is unknown, and gives its store. */
export async function storeWithCutOffRefund(generated, steps) {
  const store = memoryStore();
  const refund = heldFunction({});
  const agent = deskOn(generated, scriptedModel({ desk: steps }), { store, functions: { refund: refund.run } });
  const session = { sessionId: "s", scope: "ann" };
  const input = { question: "Hi", customerId: "SECRET-ann" };
  const { requests } = await agent.forward(input, { ...session, context: { tenantId: "t" } }).catch((error) => error);
  await agent.startResume({ ...session, decisions: { [requests[0].id]: true } });
  await expect.poll(() => refund.calls).toBe(1);
  await agent.close({ graceMs: 0 });
  const next = deskOn(generated, scriptedModel({}), { store });
  await expect.poll(async () => (await next.recover())[0]?.status, { timeout: 60_000 }).toBe("paused");
  return store;
}
