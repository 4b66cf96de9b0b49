import { readFileSync } from "node:fs";
import { memoryStore } from "@agentc/core";
import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
import { build } from "esbuild";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { checkout, createProject, loadAgents } from "../support/project.js";
import { gate, held, processView } from "../support/runs.js";
import {
  caller,
  eventsOf,
  FILES,
  HANDLERS,
  listen,
  nodeListener,
  pacedModel,
  readUntil,
  reply,
  STREAM,
  served,
  textOf,
} from "./support.js";

const generated = await loadAgents(FILES);
const SESSION = "/agents/desk/sessions/s";
const RUN = { body: { input: { question: "Hi" }, sessionId: "s" } };

function paced(options = {}) {
  const { model, say, end } = pacedModel();
  return { ...served(generated, {}, { ...options, agent: { models: { main: model } } }), say, end };
}

function statusOf(agent) {
  return expect.poll(async () => (await agent.getSession("s", { scope: "ann" }))?.status, {
    timeout: 30_000,
    interval: 5,
  });
}

describe("a client's connection", () => {
  it.each([STREAM, {}])("is lost without harm to the run, with the headers %j", async (headers) => {
    const { handler, agent, say, end, errors } = paced();
    const { server, url } = await listen(nodeListener(handler));
    const leave = new AbortController();
    const lost = new Promise((resolve) => server.once("request", (_, response) => response.once("close", resolve)));
    const pending = caller(fetch, url)("POST", "/agents/desk/runs", { ...RUN, headers, signal: leave.signal });
    const reading = pending.then((response) => response.text()).catch((error) => error.name);
    await say("One ");
    leave.abort();
    await lost;
    expect(await reading).toBe("AbortError");
    await say("two");
    await end();
    await statusOf(agent).toBe("completed");
    expect([textOf(await eventsOf(caller(handler)("GET", `${SESSION}/events`))), errors]).toEqual(["One two", []]);
  });

  it("that reads nothing holds no run up, and has a bounded number of events waiting", async () => {
    const { run, agent, say, end } = paced();
    const response = await run({}, { headers: STREAM });
    const reader = response.body.getReader();
    await say("Start ");
    await readUntil(reader, "Start ");
    await say(...Array(5000).fill("word "));
    await end();
    await statusOf(agent).toBe("completed");
    reader.releaseLock();
    const events = await eventsOf(new Response(response.body.pipeThrough(new TransformStream())));
    expect(textOf(events)).toBe("word ".repeat(5000));
    expect(events.length).toBeLessThan(1100);
    expect(events.at(-1).type).toBe("finish");
  });

  it("misses no event that came before its first read", async () => {
    const lookUp = (_, ctx) => {
      ctx.emit("progress");
      return { state: "sent" };
    };
    const desk = [callStep("lookUp", { order: "1" }), textStep("Sent")];
    const { run, agent } = served(generated, { desk }, { agent: { functions: { lookUp } } });
    const response = await run({}, { headers: STREAM });
    await statusOf(agent).toBe("completed");
    expect(await eventsOf(response)).toContainEqual(expect.objectContaining({ type: "custom", name: "progress" }));
  });

  it("gets comments while the run is silent, and none pile up while it reads nothing", async () => {
    const { run, say, end } = paced({ keepAliveMs: 2 });
    const reader = (await run({}, { headers: STREAM })).body.getReader();
    await readUntil(reader, ": keep-alive\n\n: keep-alive\n\n: keep-alive\n\n");
    await new Promise((resolve) => setTimeout(resolve, 60));
    await say("Done");
    await end();
    const rest = await readUntil(reader, '"finish"');
    expect(rest.split("keep-alive").length).toBeLessThan(6);
  });

  it("is told when the server closes under it", async () => {
    const { run, say, agent, errors } = paced();
    const response = await run({}, { headers: STREAM });
    await say("One");
    const events = eventsOf(response);
    await agent.close({ graceMs: 0 });
    expect([(await events).at(-1), errors]).toMatchObject([{ type: "error", error: { code: "closed" } }, []]);
  });
});

describe("a run whose process was killed", () => {
  /** Leaves the session `s` running under a dead owner. */
  async function abandoned() {
    const [store, hold] = [memoryStore(), gate()];
    const dying = processView(store);
    const model = scriptedModel({ desk: [held(hold, textStep("Lost"))] });
    // Never closed, since a dead process's store never answers.
    const agent = generated.createDesk({ ...HANDLERS, models: { main: model }, store: dying.store });
    await agent.start(
      { question: "Hi", customerId: "ann" },
      { sessionId: "s", scope: "ann", context: { tenantId: "t" } },
    );
    await hold.reached;
    return { store, die: dying.die };
  }
  const scripts = () => ({ desk: [callStep("lookUp", { order: "1" }), textStep("Revived")] });

  it("goes on under a new handler that gets no request", async () => {
    const { store, die } = await abandoned();
    const { agent, handler } = served(generated, scripts(), { agent: { store, leaseMs: 100 } });
    await die();
    await statusOf(agent).toBe("completed");
    expect(await reply(caller(handler)("GET", SESSION))).toMatchObject({ output: { reply: "Revived" } });
  });

  it("goes on under the latest code, where a development server has reloaded the route", async () => {
    const { store, die } = await abandoned();
    vi.stubEnv("NODE_ENV", "development");
    onTestFinished(() => vi.unstubAllEnvs());
    const stale = served(generated, { desk: [textStep("Stale")] }, { agent: { store, leaseMs: 100 } });
    const { agent } = served(generated, scripts(), { agent: { store, leaseMs: 400 } });
    await die();
    await statusOf(agent).toBe("completed");
    expect(await reply(caller(stale.handler)("GET", SESSION))).toMatchObject({ output: { reply: "Revived" } });
  });

  it("goes on for a watcher on Workers, where the handler sets no timer of its own", async () => {
    const { store, die } = await abandoned();
    vi.stubGlobal("navigator", { userAgent: "Cloudflare-Workers" });
    onTestFinished(() => vi.unstubAllGlobals());
    const timers = vi.spyOn(globalThis, "setInterval");
    const { send } = served(generated, scripts(), { agent: { store, leaseMs: 100 } });
    expect(timers).not.toHaveBeenCalled();
    timers.mockRestore();
    const events = eventsOf(await send("GET", `${SESSION}/events`));
    await die();
    expect((await events).at(-1)).toMatchObject({ type: "finish", output: { reply: "Revived" } });
  });

  it("goes on within the waitUntil of any granted request, unless recover is false", async () => {
    const { store, die } = await abandoned();
    await die();
    const statuses = [];
    for (const [recover, user] of [
      [false, "bob"],
      [true, null],
      [true, "bob"],
    ]) {
      const work = [];
      const options = { recover, waitUntil: (one) => work.push(one), agent: { store, leaseMs: 3_600_000 } };
      const { send, agent } = served(generated, scripts(), options);
      await send("GET", "/agents/desk/sessions", { user });
      await Promise.all(work);
      statuses.push((await agent.getSession("s", { scope: "ann" })).status);
    }
    expect(statuses).toEqual(["running", "running", "completed"]);
  });

  it("is reported once while the store keeps failing", async () => {
    const list = vi.fn(() => Promise.reject(new Error("Down")));
    const { errors } = served(generated, {}, { agent: { store: { ...memoryStore(), list }, leaseMs: 100 } });
    await expect.poll(() => list.mock.calls.length, { timeout: 30_000 }).toBeGreaterThan(2);
    expect(errors.filter(({ agent }) => agent === "desk")).toMatchObject([{ error: { code: "store-failed" } }]);
  });
});

it("keeps a Worker alive, by the context that follows the request, until the round rests", async () => {
  const { handler, say, end, agent } = paced();
  const context = {
    work: [],
    waitUntil(work) {
      this.work.push(work);
    },
  };
  const response = await caller((request) => handler(request, {}, context))("POST", "/agents/desk/runs", {
    ...RUN,
    headers: STREAM,
  });
  await response.body.cancel();
  const status = Promise.all(context.work).then(() => agent.getSession("s", { scope: "ann" }));
  await say("Done");
  await end();
  expect(await status).toMatchObject({ status: "completed" });
});

it("bundles with no Node built-in", async () => {
  const options = { bundle: true, platform: "browser", format: "esm", write: false };
  const { outputFiles } = await build({ entryPoints: [`${checkout}/runtime/serve/index.ts`], ...options });
  expect(outputFiles[0].text).not.toMatch(/"node:|\bBuffer\b/);
});

it.each(["hono", "express"])("mounts in %s as the manual shows", async (framework) => {
  const { handler, say, end } = paced({ basePath: "/api", maxBodyBytes: 1000 });
  const blocks = readFileSync(`${checkout}/docs/serve.md`, "utf8").match(/(?<=^```ts\n).*?(?=^```)/gms);
  const shown = blocks.find((code) => code.includes(`from "${framework}"`));
  const project = createProject({ "app.ts": shown });
  for (const name of [framework, "@hono"]) project.link(name);
  vi.stubGlobal("handler", handler);
  onTestFinished(() => vi.unstubAllGlobals());
  const { app } = await import(/* @vite-ignore */ project.at("app.ts"));
  const send = caller(fetch, `${(await listen(framework === "hono" ? nodeListener(app.fetch) : app)).url}/api`);

  const reader = (await send("POST", "/agents/desk/runs", { ...RUN, headers: STREAM })).body.getReader();
  await say("Live");
  await readUntil(reader, "Live");
  await end();
  await readUntil(reader, '"finish"');
  expect(await reply(send("GET", SESSION))).toMatchObject({ http: 200, output: { reply: "Live" } });
  expect((await send("GET", SESSION, { user: null })).status).toBe(401);
  expect((await send("POST", "/agents/desk/runs", { raw: new Blob([" ".repeat(5000)]).stream() })).status).toBe(413);
  expect(await reply(send("DELETE", SESSION))).toEqual({ http: 200, deleted: true });
});
