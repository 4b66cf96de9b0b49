import { InputRequiredError, memoryStore } from "@agentc/core";
import { scriptedModel } from "@agentc/core/testing";
import { expect } from "vitest";

/** An agent on a scripted model. */
export function scripted(create, scripts, options = {}) {
  const model = scriptedModel(scripts);
  return { model, agent: create({ models: { main: model }, ...options }) };
}

/** Holds whatever calls `wait` or `hold` until `open` is called. `reached` resolves at the first call. */
export function gate() {
  let open: (value?: unknown) => void;
  let reach: (value?: unknown) => void;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  const reached = new Promise((resolve) => {
    reach = resolve;
  });
  const wait = (detail?: unknown) => {
    reach(detail);
    return opened;
  };
  const hold = <Value>(value: Value) => wait().then(() => value);
  return { wait, hold, reached, open: (value?: unknown) => open(value) };
}

/** A step that is held at a gate. */
export function held(hold, step) {
  return async (request) => {
    await hold.wait(request);
    return step;
  };
}

/** The outputs of the latest tool message of a request or a session. */
export function lastResults({ prompt, messages = prompt }) {
  return messages.findLast((message) => message.role === "tool").content.map((part) => part.output);
}

export function lastValues(request) {
  return lastResults(request).map((output) => output.value);
}

export function userText({ prompt }) {
  const parts = prompt.filter((message) => message.role === "user").flatMap((message) => message.content);
  return parts.map((part) => part.text).join("\n");
}

export function toolNames(request) {
  return request.tools.map((tool) => tool.name);
}

export function requestsOf(model, name) {
  return model.requests.filter((request) => request.name === name);
}

export function errorResult(text) {
  return { type: "error-text", value: expect.stringContaining(text) };
}

/** The pause that a run ends in, even if it has been caught already. */
export async function pauseOf(run) {
  const outcome = await run.catch((thrown) => thrown);
  if (outcome instanceof InputRequiredError) return outcome;
  throw outcome instanceof Error ? outcome : new Error(`The run ended with ${JSON.stringify(outcome)}`);
}

export function failsWith(run, code, text = "") {
  return expect(run).rejects.toMatchObject({ code, message: expect.stringContaining(text) });
}

/** Collects events. It can be passed or spread as a call's options, since only `onEvent` is enumerable. */
export function eventLog() {
  const events = [];
  const of = (type) => events.filter((event) => event.type === type);
  const options = { onEvent: (event) => events.push(event) };
  return Object.defineProperties(options, { events: { value: events }, of: { value: of } });
}

export async function untilStatus(agent, sessionId, status) {
  await expect
    .poll(async () => (await agent.getSession(sessionId))?.status, { timeout: 30_000, interval: 5 })
    .toBe(status);
}

/**
 * One process's way to a shared store. After `die()` nothing that it sends arrives or is answered, and its leases have
 * run out. `onCommit` gets each commit and a function that makes it.
 */
export function processView(store = memoryStore(), onCommit = (_commit, write) => write()) {
  const owners = new Set<string>();
  let dead = false;
  const never = new Promise(() => {});
  const calls = {
    ...store,
    commit: (key, commit) => onCommit(commit, () => store.commit(key, commit)),
    renewLeases(renewed, ttlMs) {
      for (const owner of renewed) owners.add(owner);
      return store.renewLeases(renewed, ttlMs);
    },
  };
  const view = new Proxy(calls, {
    get:
      (target, name) =>
      async (...args) => {
        if (dead) return never;
        const result = await target[name](...args);
        return dead ? never : result;
      },
  });
  const expireLeases = () => Promise.all([...owners].map((owner) => store.releaseLease(owner)));
  const die = () => {
    dead = true;
    return expireLeases();
  };
  return { store: view, die, expireLeases, isDead: () => dead };
}
