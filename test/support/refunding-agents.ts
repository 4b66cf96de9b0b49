import { callStep, errorStep, textStep } from "@agentc/core/testing";
import { vi } from "vitest";
import { loadAgents } from "./project.js";
import { scripted } from "./runs.js";

export const functions = [
  { name: "refund", description: "Refunds.", signature: "order, user? -> receipt", inputs: { user: "context.user" } },
  { name: "lookUp", description: "Reads.", signature: "order -> text", idempotent: true },
];
const common = { description: "Helps.", signature: "task -> answer", context: "user?:string" };
export const agents = await loadAgents({
  "agents/boss.yaml": {
    ...common,
    name: "boss",
    functions: [
      ...functions,
      { name: "pay", description: "Pays.", signature: "->", approval: "conditional" },
      { agent: "clerk" },
    ],
    persistentAgents: [{ agent: "clerk", mode: "non-blocking", awaitable: true }],
  },
  "agents/clerk.yaml": { ...common, name: "clerk", functions: [...functions, { agent: "intern" }] },
  "agents/intern.yaml": { ...common, name: "intern", functions },
  "agents/chief.yaml": { ...common, name: "chief", functions: [{ agent: "boss" }] },
  "agents/asker.yaml": { ...common, name: "asker" },
});

export const task = { task: "Refund order 7" };
export const inS = { sessionId: "s" };
export const done = textStep("done");
export const refund7 = callStep("refund", { order: "7" });
export const outage = errorStep("Overloaded", { status: 529 });
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function boss(scripts, { handlers = {}, clerk = {}, ...options } = {}) {
  const refund = vi.fn(handlers.refund ?? (({ order }) => ({ receipt: `receipt-${order}` })));
  const lookUp = vi.fn(handlers.lookUp ?? (() => ({ text: "found" })));
  const pay = vi.fn();
  const own = { functions: { refund, lookUp } };
  const bound = {
    functions: { refund, lookUp, pay },
    approvals: { pay: () => false },
    agents: { clerk: { ...own, ...clerk }, intern: own },
  };
  return { refund, lookUp, pay, ...scripted(agents.createBoss, scripts, { ...bound, maxRetries: 0, ...options }) };
}
