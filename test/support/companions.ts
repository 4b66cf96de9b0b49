import { callStep, finishStep, spawnStep, textStep } from "@agentc/core/testing";
import { loadAgents } from "./project.js";
import { lastValues, requestsOf, scripted, userText } from "./runs.js";

export const agents = await loadAgents({
  "agents/boss.yaml": {
    name: "boss",
    signature: "goal -> answer",
    persistentAgents: [
      { agent: "critic", mode: "blocking" },
      { agent: "researcher", mode: "non-blocking", awaitable: true },
      { agent: "manager", mode: "blocking" },
    ],
  },
  "agents/manager.yaml": {
    name: "manager",
    description: "Delegates.",
    signature: "goal -> answer",
    persistentAgents: [{ agent: "researcher", mode: "non-blocking" }],
  },
  "agents/critic.yaml": {
    name: "critic",
    description: "Judges.",
    signature: "draft:string, round:integer -> passed:boolean",
    maxTurns: 3,
  },
  "agents/researcher.yaml": {
    name: "researcher",
    description: "Researches.",
    signature: "topic -> findings",
    functions: [{ name: "dig", description: "Digs.", signature: "->" }],
  },
});

export const goal = { goal: "g" };
export const done = textStep("done");
export const research = (name) => spawnStep("researcher", { name, initialMessage: "tea" });
export const judge = (name = "judge") => spawnStep("critic", { name, input: { draft: "v1", round: 1 } });
export const companion = (tool, name, more = {}) => callStep(`companion.${tool}`, { name, ...more });
export const wait = (name, more) => companion("waitForResult", name, more);
export const send = (name, message) => companion("sendMessage", name, { message });
export const verdict = (passed) => finishStep({ passed });
export const after = (hold, step) => () => hold.reached.then(() => step);
export const opening = (hold, step) => () => {
  hold.open();
  return step;
};

export function boss(scripts, { dig = () => {}, researcher = {}, ...options } = {}) {
  const { agent, model } = scripted(agents.createBoss, scripts, {
    agents: { researcher: { functions: { dig }, ...researcher } },
    ...options,
  });
  return {
    agent,
    model,
    run: (more = {}) => agent.forward(goal, { sessionId: "s", ...more }),
    /** The results that the boss saw in one of its requests. */
    saw: (index) => lastValues(requestsOf(model, "boss").at(index)),
    notices: () => userText(requestsOf(model, "boss").at(-1)).match(/Data from your child.*\n.*/g) ?? [],
  };
}
