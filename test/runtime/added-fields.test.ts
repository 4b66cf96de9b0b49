import { memoryStore } from "@agentc/core";
import { expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { pauseOf } from "../support/runs.js";

// A deploy adds a field to a type while a flow is paused, and its old steps hand that value on.

const fn = (name, signature) => ({ name, description: "D.", signature });
const ASK = { ask: "Go?" };
const CARD = "object{ last4:string }";
const RICHER = "object{ last4:string, brand?:string(default visa) }";

/** Pauses on one version of a flow and resumes on another, which may be the same. */
async function resumed(before, after, { input = {}, context, found } = {}) {
  const [store, pay] = [memoryStore(), vi.fn(() => ({}))];
  const open = async (keys) => {
    const { createDesk } = await loadAgents({ "agents/desk.yaml": { name: "desk", signature: "q? -> ok", ...keys } });
    const known = { pay, find: () => found };
    const functions = Object.fromEntries((keys.functions ?? []).map(({ name }) => [name, known[name]]));
    return createDesk({ store, functions });
  };
  const { requests } = await pauseOf((await open(before)).forward(input, { sessionId: "s", context }));
  const output = await (await open({ ...before, ...after }))
    .resume({ sessionId: "s", answers: { [requests[0].id]: "Yes" } })
    .catch((error) => error.message);
  return { output, paid: pay.mock.calls.map(([args]) => args) };
}

it("a step with a type takes an input and a context that gained a default", async () => {
  const flow = (Card) => ({
    types: { Card },
    signature: "card:Card -> ok",
    context: "saved:Card",
    steps: [
      ASK,
      { id: "a", type: "Card", value: "card" },
      { id: "b", type: "Card", value: "context.saved" },
      { return: { ok: { $text: "{{a.last4}} {{b.last4}}" } } },
    ],
  });
  const given = { input: { card: { last4: "1" } }, context: { saved: { last4: "2" } } };
  expect((await resumed(flow(CARD), flow(RICHER), given)).output).toEqual({ ok: "1 2" });
});

it("a function and the output get a result's new field only where they take it", async () => {
  const flow = (card, plain) => ({
    signature: `q? -> rich:${card}, plain:${CARD}`,
    functions: [fn("find", `-> card:${card}`), fn("pay", `rich:${card}, plain:${CARD} ->`)],
    steps: [
      ASK,
      { id: "got", function: "find" },
      { function: "pay", inputs: { rich: "got.card", plain } },
      { return: { rich: "got.card", plain } },
    ],
  });
  const found = { card: { last4: "1", brand: "amex" } };
  const both = { rich: found.card, plain: { last4: "1" } };
  expect(await resumed(flow(CARD, "got.card"), flow(RICHER, { last4: "got.card.last4" }), { found })).toEqual({
    output: both,
    paid: [both],
  });
});

it("a step with a type carries a new field to the function that takes it, at any depth", async () => {
  const flow = (Card, Found, cards) => ({
    types: { Card, Found },
    functions: [fn("find", "-> cards:Found[]"), fn("pay", "cards:Card[] ->")],
    steps: [
      ASK,
      { id: "got", function: "find" },
      { id: "kept", type: "Found[]", value: "got.cards" },
      { function: "pay", inputs: { cards } },
      { return: { ok: "q ?? ''" } },
    ],
  });
  const after = flow(RICHER, "last4:string, brand:string, bank:string", []);
  const found = { cards: [{ last4: "1", brand: "amex", bank: "B" }] };
  const { paid } = await resumed(flow(CARD, CARD, "kept"), after, { found });
  expect(paid).toEqual([{ cards: [{ last4: "1", brand: "amex" }] }]);
});

it("without a deploy, an unknown field is still refused", async () => {
  const flow = {
    functions: [fn("find", "-> card:json")],
    steps: [
      ASK,
      { id: "got", function: "find" },
      { id: "a", type: CARD, value: "got.card" },
      { return: { ok: "a.last4" } },
    ],
  };
  const { output } = await resumed(flow, {}, { found: { card: { last4: "1", brand: "amex" } } });
  expect(output).toContain("brand is not a known field");
});

it.each([
  ["an output", { signature: "part:Part -> out:Part, memo?" }],
  ["an argument", { functions: [fn("pay", "part:Part, sku? ->")] }],
  ["the type itself", { types: { Part: "sku:string, note?:string, parts?:Part[]" } }],
])("beside a recursive type, an optional field of %s is no obstacle", async (_name, after) => {
  const before = {
    types: { Part: "sku:string, parts?:Part[]" },
    signature: "part:Part -> out:Part",
    functions: [fn("pay", "part:Part ->")],
    steps: [ASK, { say: "{{part.sku}}" }, { function: "pay" }, { return: { out: "part" } }],
  };
  const part = { sku: "a" };
  expect(await resumed(before, after, { input: { part } })).toEqual({ output: { out: part }, paid: [{ part }] });
});
