// The agents that the tests of `start`, `watch` and `rounds` share.

import { callStep } from "@agentc/core/testing";
import { loadAgents } from "./project.js";
import { scripted } from "./runs.js";
import { pacedModel } from "./watching.js";

export const agents = await loadAgents({
  "agents/chat.yaml": {
    name: "chat",
    signature: "question, customer? -> answer",
    functions: [
      { name: "look", description: "Looks.", signature: "topic -> text", idempotent: true },
      {
        name: "pay",
        description: "Pays.",
        signature: "amount:number, customer? -> receipt",
        approval: "required",
        inputs: { customer: "customer" },
      },
      { agent: "clerk" },
    ],
    persistentAgents: [{ agent: "clerk", mode: "non-blocking" }],
  },
  "agents/clerk.yaml": {
    name: "clerk",
    description: "Helps.",
    signature: "task -> scratch!, result",
    functions: [{ name: "file", description: "Files.", signature: "form -> done:boolean", approval: "required" }],
  },
  "agents/rate.yaml": { name: "rate", signature: "text -> scratch!, stars:integer" },
  "agents/note.yaml": { name: "note", description: "Notes.", signature: "text -> reply" },
  "agents/check.yaml": { name: "check", description: "Checks.", signature: "text -> reply" },
  "agents/pair.yaml": {
    name: "pair",
    signature: "text -> reply",
    steps: [
      { say: "Working on {{text}}" },
      { id: "first", agent: "note", thread: "t", inputs: { text: "text" } },
      { id: "second", agent: "check", thread: "t", inputs: { text: "text" } },
      { return: { reply: "first.reply" } },
    ],
  },
});

export const ask = { question: "q" };
export const functions = { look: ({ topic }) => ({ text: topic }), pay: () => ({ receipt: "r" }) };
export const chatOptions = { functions, agents: { clerk: { functions: { file: () => ({ done: true }) } } } };
export const chat = (scripts, options = {}) => scripted(agents.createChat, scripts, { ...chatOptions, ...options });
export const paced = (options = {}, create = agents.createChat) => {
  const model = pacedModel();
  const own = create === agents.createChat ? chatOptions : {};
  return { model, agent: create({ ...own, models: { main: model }, ...options }) };
};
export const look = { text: "Looking. ", ...callStep("look", { topic: "tea" }) };
