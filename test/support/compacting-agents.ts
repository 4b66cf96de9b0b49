import { memoryStore } from "@agentc/core";
import { callStep, textStep } from "@agentc/core/testing";
import { loadAgents } from "./project.js";
import { eventLog } from "./runs.js";

const chat = { signature: "say -> reply", clarification: false };
const desk = {
  ...chat,
  maxTurns: 500,
  functions: [
    { name: "pay", description: "Pays.", signature: "invoice:number -> receipt" },
    { name: "read", description: "Reads.", signature: "page:number, chars?:number -> text", idempotent: true },
    { name: "close", description: "Closes.", signature: "->", approval: "required" },
    { name: "note", description: "Notes.", signature: "page:number -> text" },
  ],
};

export const agents = await loadAgents({
  "agents/chat.yaml": { name: "chat", ...chat },
  "agents/desk.yaml": { name: "desk", description: "Works.", ...desk },
  "agents/plain.yaml": { name: "plain", ...chat, compaction: false },
  "agents/recent.yaml": { name: "recent", ...chat, historyRounds: 4 },
  "agents/whole.yaml": { name: "whole", ...desk, autoUpgrade: false },
  "agents/tuned.yaml": { name: "tuned", ...chat, compaction: { model: "main", instructions: "Keep every date." } },
  "agents/thinker.yaml": { name: "thinker", ...chat, signature: "say -> thought!, reply" },
  "agents/lead.yaml": {
    name: "lead",
    ...chat,
    functions: [{ agent: "desk" }],
    persistentAgents: [{ agent: "desk", mode: "blocking" }],
  },
});

export const filler = (chars, label = "") => label + "Some ordinary words. ".repeat(chars / 21);

export const functions = {
  pay: ({ invoice }) => ({ receipt: `receipt-${invoice}-ok` }),
  read: ({ page, chars = 600 }) => ({ text: filler(chars, `page-${page}-begins `) }),
  close() {},
  note: ({ page }) => ({ text: filler(600, `note-${page} `) }),
};

/** Answers a round of `turns` turns, of which every tenth pays. */
export const working =
  (turns, usual = "read") =>
  (_request, turn) =>
    turn % turns === 0
      ? textStep("Done.")
      : turn % 10 === 0
        ? callStep("pay", { invoice: turn })
        : callStep(usual, { page: turn });

export const sayOk = () => textStep("ok");

/** One session. `fresh` gives a new agent object on it, as another process would have. */
export function session(create, model, options = {}) {
  const { store = memoryStore() } = options;
  const log = eventLog();
  const own = [agents.createDesk, agents.createWhole].includes(create) ? { functions } : {};
  const fresh = () => create({ models: { main: model }, ...own, ...options, store });
  const agent = fresh();
  const say = (text, more = {}, to = agent) => to.forward({ say: text }, { sessionId: "s", ...log, ...more });
  const chatFor = async (rounds, chars = 1000, from = 1) => {
    for (let round = from; round < from + rounds; round++) await say(filler(chars, `round-${round}-begins `));
  };
  return { agent, fresh, log, say, chatFor, store };
}
