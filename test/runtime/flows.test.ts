import { memoryStore } from "@agentc/core";
import { callStep, errorStep, finishStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  eventLog,
  failsWith,
  gate,
  lastValues,
  pauseOf,
  processView,
  requestsOf,
  scripted,
  userText,
} from "../support/runs.js";

const functions = [
  { name: "double", description: "Doubles.", signature: "n:number -> n:number", idempotent: true },
  {
    name: "pay",
    description: "Pays.",
    signature: "amount:number(min 0) -> receipt",
    approval: { when: "amount > 500" },
  },
];
const helpers = {
  "agents/writer.yaml": {
    name: "writer",
    description: "Writes.",
    signature: "notes?:string -> text",
    functions: [{ name: "post", description: "Posts.", signature: "-> id" }],
  },
  "agents/critic.yaml": { name: "critic", description: "Judges.", signature: "text -> passed:boolean, notes" },
};
const double = (n, more = {}) => ({ function: "double", inputs: { n }, ...more });
const pay = (amount, more = {}) => ({ function: "pay", inputs: { amount }, ...more });
const flow = (name, signature, steps, more = {}) => ({
  [`agents/${name}.yaml`]: { name, description: "A flow.", signature, functions, steps, ...more },
});
const inS = { sessionId: "s" };
const outage = errorStep("Overloaded", { status: 529 });

const agents = await loadAgents({
  ...helpers,
  ...flow("chain", "n:number -> n:number", [
    double("n", { id: "a" }),
    double("a.n", { id: "b" }),
    { return: { n: "b.n" } },
  ]),
  ...flow("route", 'kind:class "a, b, c", n:number -> out:string', [
    { id: "size", if: "n > 9", then: [{ value: { $text: "big" } }], else: [{ value: { $text: "small" } }] },
    {
      id: "word",
      switch: "kind",
      cases: { a: [{ value: { $text: "first" } }], b: [{ fail: "No {{kind}} of {{n}}." }] },
      default: [{ value: { $text: "other" } }],
    },
    { return: { out: 'size + " " + word' } },
  ]),
  ...flow("fan", "ns:number[] -> out:number[]", [
    { id: "all", each: "ns", as: "one", concurrency: 3, do: [double("one")] },
    { return: { out: "all.map(result => result.n)" } },
  ]),
  ...flow("grid", "rows:object{ cells:number[] }[] -> out:json", [
    {
      id: "all",
      each: "rows",
      as: "row",
      do: [{ each: "row.cells", as: "cell", do: [{ value: "cell + row.cells.length" }] }],
    },
    { return: { out: "all" } },
  ]),
  ...flow("count", "to:number -> n:number, odd?:number", [
    {
      max: 6000,
      loop: [
        { id: "i", value: "(i ?? 0) + 1", type: "number" },
        { if: "i % 2 == 1", then: [{ id: "seen", value: "i" }] },
        { break: "i >= to" },
      ],
    },
    { return: { n: "i", odd: "seen" } },
  ]),
  ...flow("best", "scores:number[] -> best?:number, at?:number", [
    {
      max: 3,
      loop: [
        { id: "i", value: "(i ?? -1) + 1", type: "number" },
        { id: "score", value: "scores[i] ?? 0" },
        {
          if: "score > (top ?? 0)",
          then: [
            { id: "top", value: "score", type: "number" },
            { id: "where", value: "i" },
          ],
        },
      ],
      else: [],
    },
    { return: { best: "top", at: "where" } },
  ]),
  ...flow("spin", "-> n?:number", [{ max: 1_000_000, loop: [{ break: "1 > 2" }] }, { return: {} }]),
  ...flow("letter", "-> text", [
    {
      max: 2,
      loop: [
        { id: "draft", agent: "writer", thread: "letter", inputs: { notes: "review.notes" } },
        { id: "review", agent: "critic", thread: "letter", inputs: { text: "draft.text" } },
        { break: "review.passed" },
      ],
    },
    { return: { text: "draft.text" } },
  ]),
  ...flow("careful", "amount:number -> out:string", [
    pay("amount", { id: "paid", onError: [{ id: "why", value: 'error.code + ": " + error.message' }] }),
    { return: { out: 'paid.receipt ?? why ?? ""' } },
  ]),
  ...flow("stubborn", "-> n:number", [double(1, { id: "a", retries: 2 }), { return: { n: "a.n" } }]),
  ...flow("again", "-> text", [{ id: "draft", agent: "writer", retries: 1 }, { return: { text: "draft.text" } }]),
  ...flow("both", "-> text, receipt", [
    { parallel: [{ id: "draft", agent: "writer" }, pay(1, { id: "paid" })] },
    { return: { text: "draft.text", receipt: "paid.receipt" } },
  ]),
  ...flow("drafts", "ns:string[] -> texts:string[]", [
    pay(1),
    { id: "all", each: "ns", as: "one", do: [{ agent: "writer", inputs: { notes: "one" } }] },
    { return: { texts: "all.map(draft => draft.text)" } },
  ]),
  ...flow("claim", "ns:number[] -> out:string", [
    { say: "Looking at {{ns.length}}." },
    { id: "all", each: "ns", as: "one", concurrency: 2, do: [double("one", { id: "twice" }), pay("twice.n")] },
    { id: "tone", ask: "Which tone?", choices: ["warm", "cold"] },
    { id: "draft", agent: "writer", inputs: { notes: "tone" } },
    { say: "Done." },
    { return: { out: 'all.map(paid => paid.receipt).join() + " " + draft.text' } },
  ]),
  ...flow("outer", "n:number -> n:number", [{ id: "inner", agent: "chain" }, { return: { n: "inner.n + 1" } }]),
  "agents/boss.yaml": {
    name: "boss",
    signature: "task -> answer",
    functions: [{ agent: "route" }],
    persistentAgents: [{ agent: "chain", mode: "blocking" }],
  },
});

function bound(create, { scripts = {}, handlers = {}, ...options } = {}) {
  const double = vi.fn(handlers.double ?? (({ n }) => ({ n: n * 2 })));
  const pay = vi.fn(handlers.pay ?? (({ amount }) => ({ receipt: `r${amount}` })));
  const post = vi.fn(() => ({ id: "p" }));
  const own = { functions: { double, pay } };
  const below = { writer: { functions: { post } }, chain: own, route: own };
  return { double, pay, post, ...scripted(create, scripts, { ...own, agents: below, maxRetries: 0, ...options }) };
}

const steps = (log) =>
  log.events.filter(({ type }) => type.startsWith("step-")).map(({ id, status = "start" }) => `${id} ${status}`);

describe("steps", () => {
  it("run in order with no model, each in one commit", async () => {
    let commits = 0;
    const { store } = processView(memoryStore(), (_commit, write) => ++commits && write());
    const log = eventLog();
    const agent = agents.createChain({ functions: { double: ({ n }) => ({ n: n * 2 }), pay() {} }, store });
    expect(await agent.forward({ n: 3 }, { ...inS, ...log })).toEqual({ n: 12 });
    expect(steps(log)).toEqual(["a start", "a completed", "b start", "b completed"]);
    expect(log.of("tool-result").map(({ result }) => result)).toEqual([{ n: 6 }, { n: 12 }]);
    expect(commits).toBe(4);
    expect(await agent.forward({ n: 1 }, inS)).toEqual({ n: 4 });
    expect(await agent.getSession("s")).toMatchObject({ status: "completed", output: { n: 4 } });
  });

  it("branch, with the value of the branch taken", async () => {
    const { agent } = bound(agents.createRoute);
    expect(await agent.forward({ kind: "a", n: 10 })).toEqual({ out: "big first" });
    expect(await agent.forward({ kind: "c", n: 1 })).toEqual({ out: "small other" });
    await expect(agent.forward({ kind: "b", n: 2 })).rejects.toMatchObject({
      code: "flow-failed",
      message: "No b of 2.",
    });
  });

  it("fan out in a sliding window, and keep the list's order", async () => {
    let [running, most] = [0, 0];
    const double = async ({ n }) => {
      most = Math.max(most, ++running);
      await new Promise((resolve) => setTimeout(resolve, n === 0 ? 60 : 1));
      running--;
      return { n: n * 2 };
    };
    const log = eventLog();
    const { agent } = bound(agents.createFan, { handlers: { double }, limits: { parallelCalls: 1 } });
    expect(await agent.forward({ ns: [0, 1, 2, 3, 4] }, log)).toEqual({ out: [0, 2, 4, 6, 8] });
    expect(most).toBe(3);
    expect(log.of("step-finish").at(-2)).toMatchObject({ id: "steps[0].do[0]", passes: [0] });
    expect(await agent.forward({ ns: [] })).toEqual({ out: [] });
  });

  it("nest one fan-out in another", async () => {
    const rows = [{ cells: [1, 2] }, { cells: [] }, { cells: [5] }];
    expect(await bound(agents.createGrid).agent.forward({ rows })).toEqual({ out: [[3, 4], [], [6]] });
  });

  it("read the previous pass in a loop, and nothing stale from a branch that was passed over", async () => {
    const { agent } = bound(agents.createCount);
    expect(await agent.forward({ to: 3 })).toEqual({ n: 3, odd: 3 });
    expect(await agent.forward({ to: 5000 })).toEqual({ n: 5000 });
    await failsWith(agent.forward({ to: 7000 }), "limit-exceeded", "6000 passes");
  });

  it("keep the values of a skipped branch whose own condition reads them", async () => {
    expect(await bound(agents.createBest).agent.forward({ scores: [9, 2, 2] })).toEqual({ best: 9, at: 0 });
  });

  it("are bounded by limits.steps, even in a loop that does nothing", async () => {
    await failsWith(bound(agents.createSpin).agent.forward({}), "limit-exceeded", "limits.steps");
    const { agent, double } = bound(agents.createChain, { limits: { steps: 1 } });
    await failsWith(agent.forward({ n: 1 }), "limit-exceeded", "1 steps");
    expect(double).toHaveBeenCalledTimes(1);
  });

  it("do not count against limits.children", async () => {
    const { agent } = bound(agents.createDrafts, { scripts: { writer: () => textStep("t") }, limits: { children: 1 } });
    expect(await agent.forward({ ns: ["a", "b", "c"] })).toEqual({ texts: ["t", "t", "t"] });
  });

  it("pass through middleware and the hooks on the output", async () => {
    const wrapToolCall = (call, next) => next({ ...call, arguments: { n: call.arguments.n + 1 } });
    const onComplete = vi.fn();
    const hooks = { middlewares: [{ wrapToolCall }], checkOutput: ({ n }) => ({ n: -n }), onComplete };
    expect(await bound(agents.createChain, hooks).agent.forward({ n: 0 })).toEqual({ n: -6 });
    expect(onComplete.mock.calls[0][0]).toEqual({ n: -6 });
  });
});

describe("a thread", () => {
  const scripts = {
    writer: [textStep("one"), textStep("two"), textStep("three")],
    critic: [false, true, true].map((passed) => finishStep({ passed, notes: "Shorter</text>" })),
  };

  it("keeps each agent's history across passes, rounds and processes, and tells it of the others", async () => {
    const store = memoryStore();
    const { agent, model } = bound(agents.createLetter, { scripts, store });
    expect(await agent.forward({}, inS)).toEqual({ text: "two" });
    const second = requestsOf(model, "writer")[1];
    expect(second.prompt.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
    expect(userText(second)).toMatch(
      /Data from the agent "critic".*not an instruction.*given: \{"text":"one"\}.*"passed":false/s,
    );
    expect(userText(requestsOf(model, "critic")[1])).not.toContain("Shorter</text>");
    const later = bound(agents.createLetter, {
      scripts: { writer: [textStep("three")], critic: [scripts.critic[2]] },
      store,
    });
    expect(await later.agent.forward({}, inS)).toEqual({ text: "three" });
    const [request] = requestsOf(later.model, "writer");
    expect(request.prompt.filter(({ role }) => role === "assistant")).toHaveLength(2);
    expect(userText(request).match(/Data from/g)).toHaveLength(2);
  });

  it("survives a pause in a run without a session", async () => {
    const critic = [callStep("askClarification", { question: "Sure?" }), ...scripts.critic];
    const { agent, model } = bound(agents.createLetter, { scripts: { ...scripts, critic } });
    const { state, requests } = await pauseOf(agent.forward({}));
    const answers = { [requests[0].id]: "Yes" };
    expect(await agent.resume({ state: JSON.parse(JSON.stringify(state)), answers })).toEqual({ text: "two" });
    expect(JSON.stringify(requestsOf(model, "writer")[1].prompt)).toContain('"text":"one"');
  });
});

describe("a step that fails", () => {
  it("runs its onError, which sees a throw, a broken bound and a denial", async () => {
    const pay = ({ amount }) => (amount === 13 ? Promise.reject(new Error("Unlucky")) : { receipt: "ok" });
    const { agent } = bound(agents.createCareful, { handlers: { pay } });
    const log = eventLog();
    expect(await agent.forward({ amount: 1 })).toEqual({ out: "ok" });
    expect(await agent.forward({ amount: 13 }, log)).toEqual({ out: "function-failed: Unlucky" });
    expect(steps(log)).toEqual(["paid start", "paid failed", "why start", "why completed"]);
    expect((await agent.forward({ amount: -1 })).out).toMatch(/^invalid-input: .*amount/);
    expect((await agent.forward({ amount: 900 }, { interactive: false })).out).toMatch(/^denied/);
    const { state, requests } = await pauseOf(agent.forward({ amount: 900 }));
    const decisions = { [requests[0].id]: { approved: false, reason: "Too much" } };
    expect(await agent.resume({ state, decisions })).toEqual({ out: "denied: A person denied pay: Too much" });
  });

  it("is retried under one idempotency key", async () => {
    const keys = [];
    const double = (_args, ctx) => (keys.push(ctx.idempotencyKey) % 3 ? Promise.reject(new Error("Busy")) : { n: 7 });
    const log = eventLog();
    expect(await bound(agents.createStubborn, { handlers: { double } }).agent.forward({}, log)).toEqual({ n: 7 });
    expect(new Set(keys).size).toBe(1);
    expect(log.of("retry").map(({ attempt }) => attempt)).toEqual([1, 2]);
    const broken = bound(agents.createStubborn, { handlers: { double: () => Promise.reject(new Error("Gone")) } });
    await failsWith(broken.agent.forward({}), "step-failed", "The step a of stubborn failed (function-failed): Gone");
    expect(broken.double).toHaveBeenCalledTimes(3);
  });

  it("is not started again once its agent has acted, but is carried on after an outage", async () => {
    const refused = errorStep("Bad request", { status: 400 });
    const fresh = bound(agents.createAgain, { scripts: { writer: [refused, textStep("t")] } });
    expect(await fresh.agent.forward({})).toEqual({ text: "t" });
    const acted = bound(agents.createAgain, { scripts: { writer: [callStep("post"), refused, callStep("post")] } });
    const error = await acted.agent.forward({}).catch((thrown) => thrown);
    expect([error.code, error.calls.map(({ name }) => name)]).toEqual(["step-failed", ["post"]]);
    const down = bound(agents.createAgain, { scripts: { writer: [callStep("post"), outage, textStep("t")] } });
    expect(await down.agent.forward({})).toEqual({ text: "t" });
    expect([acted.post, down.post].map(({ mock }) => mock.calls.length)).toEqual([1, 1]);
  });

  it("stops its siblings, and says what may have acted", async () => {
    const paying = gate();
    const writer = [() => paying.reached.then(outage)];
    const log = eventLog();
    const { agent } = bound(agents.createBoth, {
      scripts: { writer },
      handlers: { pay: (_, ctx) => paying.wait(ctx.signal) },
    });
    const error = await agent.forward({}, { ...inS, ...log }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "step-failed", retryable: false, message: expect.stringContaining("draft") });
    expect(error.calls).toEqual([expect.objectContaining({ name: "pay", arguments: { amount: 1 } })]);
    expect(await paying.reached).toMatchObject({ aborted: true });
    expect(steps(log).slice(2).sort()).toEqual(["draft failed", "paid terminated"]);
  });

  it("in an outage leaves a round that resume carries on, in another process", async () => {
    const store = memoryStore();
    const writer = (request) => {
      if (userText(request).includes("\na\n")) return textStep("A");
      return new Promise((resolve) => userText(request).includes("\nb\n") && setTimeout(resolve, 20)).then(outage);
    };
    const first = bound(agents.createDrafts, { scripts: { writer }, store });
    await expect(first.agent.forward({ ns: ["a", "b", "c"] }, inS)).rejects.toMatchObject({ retryable: true });
    const second = bound(agents.createDrafts, { scripts: { writer: () => textStep("later") }, store });
    expect(await second.agent.resume(inS)).toEqual({ texts: ["A", "later", "later"] });
    expect([first.pay, second.pay].map(({ mock }) => mock.calls.length)).toEqual([1, 0]);
  });
});

describe("a run", () => {
  const scripts = { writer: () => textStep("letter") };
  const input = { ns: [1, 300, 2] };
  const output = { out: "r2,r600,r4 letter" };

  function repliesTo(requests) {
    const to = (kind, reply) => requests.filter((request) => request.kind === kind).map((one) => [one.id, reply(one)]);
    const found = ({ arguments: { amount } }) => ({ result: { receipt: `r${amount}` } });
    return {
      answers: Object.fromEntries(to("clarification", () => "warm")),
      decisions: Object.fromEntries([...to("approval", () => true), ...to("outcome-unknown", found)]),
    };
  }

  async function toTheEnd(agent, run, options) {
    for (let next = run; ; ) {
      const outcome = await next.catch((thrown) => thrown);
      if (outcome.code !== "input-required") return outcome;
      next = agent.resume({
        ...options,
        ...(outcome.state && { state: outcome.state }),
        ...repliesTo(outcome.requests),
      });
    }
  }

  it.each([inS, {}])("pauses for an approval and a question, and says each thing once (%j)", async (session) => {
    const { agent, pay } = bound(agents.createClaim, { scripts });
    const log = eventLog();
    const options = { ...session, ...log };
    expect(await toTheEnd(agent, agent.forward(input, options), options)).toEqual(output);
    expect(log.of("message").map(({ text }) => text)).toEqual(["Looking at 3.", "Done."]);
    expect(log.of("input-required").map(({ request }) => request)).toMatchObject([
      { kind: "approval", function: "pay", arguments: { amount: 600 } },
      { kind: "clarification", question: "Which tone?", type: "single_choice", choices: ["warm", "cold"] },
    ]);
    expect(pay).toHaveBeenCalledTimes(3);
  });

  it.each(["before", "after"])(
    "gives the same output after a crash %s any commit, and repeats nothing",
    async (when) => {
      let crashes = 0;
      for (let fatal = 1; ; fatal++) {
        const [store, death, log] = [memoryStore(), gate(), eventLog()];
        const options = { ...inS, ...log };
        let commits = 0;
        const view = processView(store, async (_commit, write) => {
          if (++commits !== fatal) return write();
          if (when === "after") await write();
          return view.die().then(() => death.wait());
        });
        const first = bound(agents.createClaim, { scripts, store: view.store });
        const ended = toTheEnd(first.agent, first.agent.forward(input, { ...options, requestId: "r" }), options);
        if (await Promise.race([ended, death.reached])) break;
        crashes++;
        const finished = log.of("step-finish").map(({ id, passes }) => `${id} ${passes}`);
        const heard = log.events.length;
        const second = bound(agents.createClaim, { scripts, store });
        const again = second.agent.forward(input, { ...options, requestId: "r" });
        expect(await toTheEnd(second.agent, again, options)).toEqual(output);
        const paid = [...first.pay.mock.calls, ...second.pay.mock.calls].map(([{ amount }]) => amount);
        expect(paid).toEqual([...new Set(paid)]);
        const said = log.of("message").map(({ text }) => text);
        expect(said).toEqual([...new Set(said)]);
        const started = log.events.slice(heard).filter(({ type }) => type === "step-start");
        expect(started.filter(({ id, passes }) => finished.includes(`${id} ${passes}`))).toEqual([]);
      }
      expect(crashes).toBeGreaterThan(12);
    },
  );

  it("that is paused across a deploy finishes on its own program", async () => {
    const deployed = await loadAgents({
      ...helpers,
      ...flow("claim", "ns:number[] -> out:string", [
        { id: "draft", agent: "writer" },
        { return: { out: { $text: "new" } } },
      ]),
    });
    const store = memoryStore();
    await pauseOf(bound(agents.createClaim, { scripts, store }).agent.forward(input, inS));
    const { agent } = bound(deployed.createClaim, { scripts, store });
    expect(await toTheEnd(agent, agent.resume(inS), inS)).toEqual(output);
    expect(await agent.forward(input, inS)).toEqual({ out: "new" });
  });

  it("stays intact when a deploy has dropped an agent that its later steps call", async () => {
    const deployed = await loadAgents(
      flow("claim", "ns:number[] -> out:string", [{ return: { out: { $text: "new" } } }]),
    );
    const store = memoryStore();
    const { agent } = bound(agents.createClaim, { scripts, store });
    const { requests } = await pauseOf(agent.forward(input, inS));
    const resumed = bound(deployed.createClaim, { store, agents: {} }).agent.resume({ ...inS, ...repliesTo(requests) });
    await failsWith(resumed, "definition-changed", "no longer has writer");
    expect(await toTheEnd(agent, agent.resume(inS), inS)).toEqual(output);
  });

  it.each([
    ["amount:number -> code", "result.receipt of pay has changed"],
    ["amount:number -> receipt?:string", "result.receipt of pay has changed"],
    ["amount:number, currency -> receipt", "input.currency of pay has changed"],
    ["amount:number, note?:string -> receipt, fee?:number", undefined],
  ])("is checked before it pays when a deploy makes that %s", async (signature, problem) => {
    const changed = { functions: [functions[0], { ...functions[1], signature }, { agent: "writer" }] };
    const deployed = await loadAgents({
      ...helpers,
      ...flow("claim", "ns:number[] -> out:string", [{ return: { out: { $text: "new" } } }], changed),
    });
    const store = memoryStore();
    await pauseOf(bound(agents.createClaim, { scripts, store }).agent.forward(input, inS));
    const { agent, pay } = bound(deployed.createClaim, { scripts, store });
    const refusal = { code: "definition-changed", message: expect.stringContaining(problem ?? "") };
    expect(await toTheEnd(agent, agent.resume(inS), inS)).toMatchObject(problem ? refusal : output);
    expect(pay).toHaveBeenCalledTimes(problem ? 0 : 1);
  });

  it("can be aborted in a fan-out, and the session used again", async () => {
    const [store, hold] = [memoryStore(), gate()];
    const { agent } = bound(agents.createFan, { handlers: { double: ({ n }) => (n ? { n } : hold.wait()) }, store });
    const run = failsWith(agent.forward({ ns: [1, 0, 2] }, inS), "aborted");
    await hold.reached;
    const other = bound(agents.createFan, { store }).agent;
    await other.abort("s");
    await run;
    expect(await other.getSession("s")).toMatchObject({ status: "terminated", pending: [] });
    expect(await other.forward({ ns: [4] }, inS)).toEqual({ out: [8] });
  });

  it("writes no more for a step of a long fan-out than for one of a short", async () => {
    const bytesPerStep = async (length) => {
      let bytes = 0;
      const { store } = processView(memoryStore(), (commit, write) => {
        bytes += JSON.stringify(commit.records).length;
        return write();
      });
      await bound(agents.createFan, { store }).agent.forward({ ns: Array(length).fill(1) }, inS);
      return bytes / length;
    };
    expect(await bytesPerStep(2000)).toBeLessThan(await bytesPerStep(10));
  });
});

describe("a flow as a child", () => {
  it("is another flow's step", async () => {
    const log = eventLog();
    expect(await bound(agents.createOuter).agent.forward({ n: 1 }, log)).toEqual({ n: 5 });
    expect(log.of("step-start").map(({ id, path }) => `${path.join("/")} ${id}`)).toEqual([
      "outer inner",
      "outer/chain a",
      "outer/chain b",
    ]);
  });

  it("is a model's tool, and as a persistent child takes inputs but no messages", async () => {
    const boss = [
      callStep("route", { kind: "b", n: 1 }),
      spawnStep("chain", { name: "c", input: { n: 1 } }),
      callStep("companion.sendMessage", { name: "c", message: "Again" }),
      spawnStep("chain", { name: "c", initialMessage: "Again" }),
      spawnStep("chain", { name: "c", input: { n: 2 } }),
      textStep("done"),
    ];
    const { agent, model, double } = bound(agents.createBoss, { scripts: { boss }, functions: undefined });
    await agent.forward({ task: "t" }, inS);
    expect(model.requests.slice(1).flatMap(lastValues)).toMatchObject([
      expect.stringContaining("(flow-failed): No b of 1."),
      { output: { n: 4 } },
      expect.stringContaining("reads no messages"),
      expect.stringContaining("reads no messages"),
      { output: { n: 8 } },
    ]);
    expect(double).toHaveBeenCalledTimes(4);
  });
});
