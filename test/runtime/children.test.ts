import { callStep, errorStep, finishStep, parallelStep, scriptedModel, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  errorResult,
  eventLog,
  failsWith,
  gate,
  lastResults,
  lastValues,
  requestsOf,
  scripted,
  userText,
} from "../support/runs.js";

const tool = (name) => ({ name, description: `${name}.`, signature: "-> seen?:json" });
const parent = (name, entry) => ({
  name,
  signature: "task, customer? -> answer",
  functions: [{ agent: "writer", inputs: { reader: "customer" }, ...entry }],
});

const agents = await loadAgents({
  "agents/lead.yaml": parent("lead", {}),
  "agents/open.yaml": parent("open", { forwardTools: true }),
  "agents/picky.yaml": parent("picky", { forwardTools: ["tone"] }),
  "agents/writer.yaml": {
    name: "writer",
    description: "Writes.",
    signature: "topic:string, words:integer, reader?:string -> plan!:string, draft:string",
    context: "tenant?:string",
    functions: [tool("tone"), tool("spell"), { agent: "checker", forwardTools: true }],
  },
  "agents/checker.yaml": {
    name: "checker",
    description: "Checks.",
    signature: "text -> verdict",
    model: "utility",
    functions: [tool("lookup")],
  },
});

const write = callStep("writer", { topic: "tea", words: 5 });
const drafted = finishStep({ plan: "secret plan", draft: "Tea." });
const task = { task: "t" };

function bindings({ tone = () => ({}), lookup = () => ({}) } = {}) {
  return { agents: { writer: { functions: { tone, spell: () => ({}) } }, checker: { functions: { lookup } } } };
}

describe("an inline child", () => {
  it("is a tool with its inputs, returns its typed output, and starts fresh each time", async () => {
    const { agent, model } = scripted(
      agents.createLead,
      { lead: [write, write, textStep("ok")], writer: [finishStep({ plan: "p", draft: 7 }), drafted, drafted] },
      bindings(),
    );
    await agent.forward({ ...task, customer: "Ann" }, { sessionId: "s" });
    const [first, second] = requestsOf(model, "lead");
    expect(Object.keys(first.tools[0].inputSchema.properties)).toEqual(["topic", "words"]);
    expect(lastValues(second)).toEqual([{ draft: "Tea." }]);
    expect(requestsOf(model, "writer").map((request) => request.prompt.length)).toEqual([2, 4, 2]);
    expect(userText(requestsOf(model, "writer")[0])).toContain("Ann");
    expect(await agent.getSession("s")).toMatchObject({
      children: [],
      usage: { modelCalls: 6, byAgent: { lead: { modelCalls: 3 }, writer: { modelCalls: 3 } } },
    });
  });

  it("fails as an error result, after its forwarded events", async () => {
    const log = eventLog();
    const { agent, model } = scripted(
      agents.createOpen,
      { open: [write, textStep("ok")], writer: [callStep("tone"), errorStep("Refused")] },
      bindings(),
    );
    await agent.forward(task, log);
    expect(lastResults(model.requests.at(-1))).toEqual([errorResult("Refused")]);
    expect(log.of("tool-result").map((event) => event.name)).toEqual(["tone", "writer"]);
    expect(log.of("child-finish")).toMatchObject([
      { agent: "writer", status: "failed", error: { code: "model-failed" } },
    ]);
  });

  const deep = (root) => ({
    [root]: [write, textStep("ok")],
    writer: [
      parallelStep(
        callStep("tone"),
        callStep("spell"),
        callStep("readInput", { name: "topic" }),
        callStep("checker", { text: "x" }),
      ),
      drafted,
    ],
    checker: [callStep("lookup"), textStep("fine")],
  });

  it.each([
    ["createLead", "lead", ["writer"]],
    ["createPicky", "picky", ["writer", "tone"]],
    ["createOpen", "open", ["writer", "tone", "spell", "checker", "lookup"]],
  ])("forwards what %s allows, and changes nothing that a model sees", async (create, root, names) => {
    const log = eventLog();
    const { agent, model } = scripted(agents[create], deep(root), bindings());
    await agent.forward(task, log);
    expect(log.of("tool-call").map((event) => event.name)).toEqual(names);
    expect(
      log
        .of("tool-result")
        .map((event) => event.name)
        .sort(),
    ).toEqual(names.toSorted());
    expect(log.of("text-delta").map((event) => event.text)).toEqual(["ok"]);
    expect(JSON.stringify(log.events)).not.toContain("secret plan");
    const quiet = scripted(agents.createLead, deep("lead"), bindings());
    await quiet.agent.forward(task);
    expect(model.requests.map((request) => request.prompt)).toEqual(
      quiet.model.requests.map((request) => request.prompt),
    );
  });

  it("passes context and its path down", async () => {
    const lookup = vi.fn((_args, { context, path, input }) => ({ seen: { context, path, input } }));
    await scripted(agents.createLead, deep("lead"), bindings({ lookup })).agent.forward(task, {
      context: { tenant: "acme" },
    });
    expect(lookup).toHaveReturnedWith({
      seen: { context: { tenant: "acme" }, path: ["lead", "writer", "checker"], input: { text: "x" } },
    });
  });

  it.each([
    [["main"], ["main", "main", "main"]],
    [
      ["main", "subagent"],
      ["main", "subagent", "subagent"],
    ],
    [
      ["main", "subagent", "utility"],
      ["main", "subagent", "utility"],
    ],
    [
      ["main", "utility"],
      ["main", "main", "utility"],
    ],
  ])("falls back through the tiers %j", async (tiers, expected) => {
    const models = Object.fromEntries(tiers.map((tier) => [tier, scriptedModel(deep("lead"))]));
    await agents.createLead({ models, ...bindings() }).forward(task);
    const tierOf = (name) => tiers.find((tier) => requestsOf(models[tier], name).length > 0);
    expect(["lead", "writer", "checker"].map(tierOf)).toEqual(expected);
  });

  it("leaves a handler the messages as of its call, even after it has returned", async () => {
    const tone = vi.fn((_args, _ctx) => ({}));
    const scripts = { lead: [write, textStep("ok")], writer: [callStep("tone"), drafted] };
    await scripted(agents.createLead, scripts, bindings({ tone })).agent.forward(task);
    expect(tone.mock.calls[0][1].messages.map((message) => message.role)).toEqual(["user", "assistant"]);
  });

  it("stops with its parent", async () => {
    const hold = gate();
    const controller = new AbortController();
    const { agent, model } = scripted(
      agents.createLead,
      deep("lead"),
      bindings({ lookup: (_args, ctx) => hold.wait(ctx.signal) }),
    );
    const run = agent.forward(task, { sessionId: "s", signal: controller.signal });
    const signal = await hold.reached;
    controller.abort();
    await failsWith(run, "aborted");
    expect(signal.aborted).toBe(true);
    hold.open({});
    const session = await agent.getSession("s");
    expect(session.status).toBe("terminated");
    expect(lastResults(session)).toEqual([errorResult("aborted")]);
    expect(model.requests).toHaveLength(3);
  });

  it("names its missing handler before anything runs", async () => {
    await failsWith(
      scripted(agents.createLead, {}).agent.forward(task),
      "missing-handler",
      "agents.writer.functions.tone",
    );
  });
});

describe("the tree's limits", () => {
  it("count model calls across agents, afresh for each forward", async () => {
    const scripts = { lead: () => write, writer: () => callStep("tone") };
    const { agent, model } = scripted(agents.createLead, scripts, { ...bindings(), limits: { modelCalls: 5 } });
    await failsWith(agent.forward(task, { sessionId: "s" }), "limit-exceeded");
    await failsWith(agent.forward(task, { sessionId: "s" }), "limit-exceeded");
    expect(model.requests).toHaveLength(10);
  });

  it("refuse a child that is too deep", async () => {
    const scripts = { lead: [write, textStep("ok")], writer: [callStep("checker", { text: "x" }), drafted] };
    const { agent, model } = scripted(agents.createLead, scripts, { ...bindings(), limits: { depth: 1 } });
    await agent.forward(task);
    expect(lastResults(requestsOf(model, "writer")[1])).toEqual([errorResult("limit-exceeded")]);
  });

  it("refuse one child too many", async () => {
    const scripts = { lead: [parallelStep(write, write, write), textStep("ok")], writer: () => drafted };
    const { agent, model } = scripted(agents.createLead, scripts, { ...bindings(), limits: { children: 2 } });
    await agent.forward(task);
    expect(lastResults(model.requests.at(-1)).map((output) => output.type)).toEqual(["json", "json", "error-text"]);
  });
});
