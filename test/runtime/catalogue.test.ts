import { callStep, parallelStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { catalogueAgent, catalogueHandlers, requestChars } from "../support/catalogue.js";
import { loadAgents } from "../support/project.js";
import {
  errorResult,
  eventLog,
  lastResults,
  lastValues,
  pauseOf,
  requestsOf,
  scripted,
  toolNames,
  userText,
} from "../support/runs.js";

const fn = (name, description, more = {}) => ({ name, description, signature: "id:string -> ok:boolean", ...more });

const agents = await loadAgents({
  "agents/small.yaml": catalogueAgent("small", 20),
  "agents/large.yaml": catalogueAgent("large", 200),
  "agents/huge.yaml": catalogueAgent("huge", 1200, 1),
  "agents/desk.yaml": {
    name: "desk",
    signature: "question -> answer",
    functionDiscovery: true,
    functions: [
      { namespace: "core", title: "Core", alwaysInclude: true, functions: [fn("whoami", "Names the user.")] },
      {
        namespace: "billing",
        title: "Billing",
        selectionCriteria: "Refunds and invoices.",
        functions: [fn("refund", "Pays money back.", { approval: "required" })],
      },
      {
        namespace: "shipping",
        title: "Shipping",
        description: "Parcels and couriers.",
        functions: [fn("track", "Locates a parcel.")],
      },
    ],
  },
  "agents/reader.yaml": {
    name: "reader",
    signature: "question, doc?:string, rows?:json, notes?:string -> answer",
    contextFields: ["notes"],
    autoUpgrade: { inputChars: 8000, resultChars: 20_000 },
    functions: [
      { name: "fetch", description: "Fetches.", signature: "doc?:string -> text:string", inputs: { doc: "doc" } },
      { agent: "skimmer", inputs: { doc: "doc" } },
      { runtime: "javascript" },
    ],
  },
  "agents/skimmer.yaml": {
    name: "skimmer",
    description: "Skims.",
    signature: "doc?:string -> gist",
    autoUpgrade: false,
  },
});

const done = textStep("done");
const invoke = (name, args) => callStep("invoke", { function: name, arguments: args });

function desk(steps, options = {}) {
  const ok = () => vi.fn(() => ({ ok: true }));
  const functions = { core: { whoami: ok() }, billing: { refund: ok() }, shipping: { track: ok() } };
  return { ...scripted(agents.createDesk, { desk: steps }, { functions, ...options }), functions };
}

describe("discovery", () => {
  it("lists alwaysInclude groups, summarises the rest, flags the likeliest, and never changes the request's head", async () => {
    const { agent, model } = desk([
      callStep("discover", { modules: ["shipping", "parcels"] }),
      invoke("shipping.track", { id: "1" }),
      done,
    ]);
    await agent.forward({ question: "Where is my parcel?" });
    const [first, second, third] = model.requests;
    expect(toolNames(first).slice(0, 3)).toEqual(["core__whoami", "discover", "invoke"]);
    expect(first.system).toContain(
      "- billing: Billing. Use for: Refunds and invoices.\n- shipping: Shipping. Parcels and couriers.",
    );
    expect(userText(first)).toContain("Modules that may fit: shipping.");
    expect(lastValues(second)[0]).toMatch(
      /shipping\.track: Locates a parcel\.\n.*"required":\["id"\][\s\S]*Nothing matches "parcels"\. Try the modules shipping/,
    );
    expect(third).toMatchObject({ system: first.system, tools: first.tools });
    expect(lastValues(third)).toEqual([{ ok: true }]);
    expect(agent.rankModules("an invoice").map((module) => module.namespace)).toEqual(["billing"]);
  });

  it("gives invoke the validation, approval, events and middleware of a direct call", async () => {
    const log = eventLog();
    const wrapToolCall = vi.fn((_call, next) => next());
    const calls = parallelStep(
      invoke("billing.refund", { id: "1" }),
      invoke("shipping.track", { id: 1 }),
      invoke("billing.nope", {}),
    );
    const { agent, model, functions } = desk([calls, done], { middlewares: [{ wrapToolCall }] });
    const { state, requests } = await pauseOf(agent.forward({ question: "q" }, log));
    expect(requests).toMatchObject([{ function: "billing.refund", arguments: { id: "1" } }]);
    expect(log.of("tool-call").map((event) => event.name)).toEqual(["billing.refund", "shipping.track", "invoke"]);
    await agent.resume({ state, decisions: { [requests[0].id]: true } });
    expect(wrapToolCall.mock.calls.map(([call]) => call.name)).toEqual(["billing.refund"]);
    expect(functions.billing.refund).toHaveBeenCalledTimes(1);
    expect(lastResults(model.requests[1]).slice(1)).toEqual([
      errorResult("id must be a string"),
      errorResult("no such function"),
    ]);
  });

  it.each([
    ["small", "createSmall", 25_000],
    ["large", "createLarge", 44_800],
  ])("answers through one tool of the %s catalogue in three small requests", async (name, create, budget) => {
    const steps = [
      callStep("discover", { modules: ["area7"] }),
      invoke("area7.action3", { recordId: "r", limit: 1 }),
      done,
    ];
    const { agent, model } = scripted(agents[create], { [name]: steps }, { functions: catalogueHandlers });
    await agent.forward({ question: "Run action 3 in area 7." });
    expect(lastValues(model.requests[2])).toEqual([{ result: "area7.action3" }]);
    expect(model.requests).toHaveLength(3);
    const chars = requestChars(model.requests);
    console.log(`The ${name} catalogue: ${chars} characters in all`);
    expect(chars).toBeLessThanOrEqual(budget);
  });

  it("keeps summaries in budget, and reaches the rest by query", async () => {
    const everything = callStep("discover", { modules: Array.from({ length: 1200 }, (_, n) => `area${n}`) });
    const { agent, model } = scripted(
      agents.createHuge,
      { huge: [callStep("discover", { query: "area 1199" }), everything, done] },
      { functions: catalogueHandlers },
    );
    await agent.forward({ question: "q" });
    const { system } = model.requests[0];
    expect(system.length).toBeLessThan(8_400);
    expect(system).toMatch(/area0, area1,.*and more/);
    expect(lastValues(model.requests[1])[0]).toMatch(/^area1199\.action0/);
    expect(lastValues(model.requests[2])[0]).toMatch(/^area0\.action0[\s\S]*No room for \d+ more/);
  });
});

describe("large values", () => {
  const doc = `${"filler ".repeat(3000)}the (c)ode.* is 4711 ${"😀".repeat(3000)}`;
  const reader = (scripts, fetch = (args) => ({ text: args.doc })) =>
    scripted(agents.createReader, scripts, { functions: { fetch } });

  it("stay out of the prompt, and are read, searched literally and computed over", async () => {
    const rows = Array.from({ length: 2000 }, (_, n) => ({ n }));
    const calls = parallelStep(
      callStep("searchInput", { name: "doc", text: "(C)ode.*" }),
      callStep("searchInput", { name: "doc", text: "f.ller" }),
      callStep("readInput", { name: "doc", offset: 21_000, length: 22 }),
      callStep("readInput", { name: "notes" }),
      callStep("readInput", { name: "constructor" }),
      callStep("runJavaScript", { code: "inputs.rows.reduce((sum, row) => sum + row.n, 0)" }),
    );
    const { agent, model } = reader({ reader: [calls, done] });
    await agent.forward({ question: "Code?", doc, rows, notes: "A short private note" });
    const opening = userText(model.requests[0]);
    expect(opening.length).toBeLessThan(2500);
    expect(opening).toContain("array of 2000 × { n: number }");
    expect(opening).not.toMatch(/4711|private note/);
    expect(lastValues(model.requests[1])).toEqual([
      expect.stringMatching(/\[Offset 21004\].*4711/),
      expect.stringMatching(/^No match\./),
      expect.stringMatching(/\nthe \(c\)ode\.\* is 4711 😀$/),
      expect.stringContaining("A short private note"),
      expect.stringContaining("Nothing has that name"),
      "1999000",
    ]);
  });

  it("reach handlers and children whole, and a large result is kept for later rounds", async () => {
    const log = eventLog();
    const read = parallelStep(
      callStep("searchInput", { name: "result-1", text: "4711" }),
      callStep("searchInput", { name: "doc", text: "4711" }),
    );
    const { agent, model } = reader({
      reader: [parallelStep(callStep("fetch"), callStep("skimmer")), done, read, done],
      skimmer: [done],
    });
    await agent.forward({ question: "q", doc }, { sessionId: "s", ...log });
    expect(userText(requestsOf(model, "skimmer")[0])).toContain(doc);
    expect(log.of("tool-result")[0].result).toEqual({ text: doc });
    expect(lastValues(requestsOf(model, "reader")[1])[0]).toMatch(
      /^\[Only the start and the end.*"result-1"[\s\S]{1,700}$/,
    );
    await agent.forward({ question: "And the code?" }, { sessionId: "s" });
    expect(lastValues(model.requests.at(-1))).toEqual(Array(2).fill(expect.stringContaining("is 4711")));
  });

  it("are given whole to an agent that has no tool to read them with", async () => {
    const skimmer = [callStep("askClarification", { question: "Which text?" }), done];
    const { agent, model } = scripted(agents.createSkimmer, { skimmer });
    const { state, requests } = await pauseOf(agent.forward({}));
    await agent.resume({ state, answers: { [requests[0].id]: doc } });
    expect(lastValues(model.requests[1])).toEqual([{ answer: doc }]);
  });

  it("end an endless loop as an error result", async () => {
    const { agent, model } = reader({ reader: [callStep("runJavaScript", { code: "for (;;);" }), done] });
    await agent.forward({ question: "q" });
    expect(lastResults(model.requests[1])).toMatchObject([{ type: "error-text" }]);
  });
});
