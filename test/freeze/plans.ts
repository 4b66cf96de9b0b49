// What the model does in the samples. It keeps no state, so any process of any release can carry a run on.
// Each text that is not the runtime's own stands between « and », so that prompts can be compared without its wording.

import { callStep, finishStep, parallelStep, type ScriptedReply, spawnStep } from "@agentc/core/testing";

interface PlannedStep extends ScriptedReply {
  /** `held` waits until the sample has been frozen, `stuck` never answers, and `refused` is a provider's error. */
  readonly fate?: "held" | "stuck" | "refused";
}

/** The text that makes an agent follow a plan, as an input or as a message. */
export const task = (plan: string) => `«do ${plan}»`;

export const longText = (name: string, length: number) => `«${name} starts»${" row,".repeat(length / 5)}«${name} ends»`;

const held = (step: ScriptedReply = {}): PlannedStep => ({ ...step, fate: "held" });
const lookUp = (key: string) => callStep("lookUp", { key });
const charge = (key: string) => callStep("charge", { key });
const refund = (key: string) => callStep("refund", { key });
const helper = (plan: string) => callStep("helper", { task: task(plan) });
const spawn = (plan: string) => spawnStep("scout", { name: "sam", initialMessage: task(plan) });
const send = (message: string, name = "sam") => callStep("companion.sendMessage", { name, message });
const wait = (args = {}) => callStep("companion.waitForResult", { name: "sam", ...args });
const finish = (plan: string) => finishStep({ reply: `«${plan}»` });
const readEnd = (name: string, length: number, round?: number) =>
  callStep("readInput", { name, offset: length - 20, round });
const reasoned = (step: ScriptedReply) => ({
  ...step,
  reasoning: { text: "«thought»", providerMetadata: { anthropic: { signature: "signed" } } },
  text: "«aside»",
});

/** The replies of each plan, in order. After the last, or in place of an empty one, the agent finishes. */
const PLANS: Record<string, PlannedStep[]> = {
  // Rounds that come to rest.
  plain: [],
  look: [lookUp("a")],
  keep: [reasoned(parallelStep(lookUp("large"), charge("first")))],
  fetch: [lookUp("large")],
  fail: [{ fate: "refused" }],
  approve: [reasoned(refund("approved"))],
  pause: [
    reasoned(
      parallelStep(
        lookUp("large"),
        refund("approved"),
        callStep("askClarification", { question: "«Card or cash?»", choices: ["«card»", "«cash»"] }),
        charge("unknown"),
        helper("approve"),
        callStep("noSuchTool"),
        finish("too early"),
      ),
    ),
  ],
  repair: [finishStep({}), refund("approved")],
  background: [spawn("model")],
  mail: [spawn("delegate")],
  delegate: [helper("approve")],
  post: [send("«unread mail»")],
  consult: [spawn("plain"), wait()],
  replace: [spawn("fail"), wait(), spawn("plain"), wait()],
  nest: [spawn("employ"), wait()],
  employ: [spawnStep("helper", { name: "hal", initialMessage: task("look") })],

  // Rounds that are cut off. A function holds a call whose key is "held", and hooks hold the plan of their own name.
  prepare: [charge("after")],
  model: [held()],
  turn: [reasoned(charge("before")), held(charge("after"))],
  complete: [charge("before")],
  claimed: [charge("held")],
  idempotent: [lookUp("held")],
  parallel: [parallelStep(charge("before"), lookUp("held"), lookUp("large"), charge("held"), finish("parallel"))],
  enter: [helper("look")],
  child: [helper("inside")],
  inside: [lookUp("before"), lookUp("held")],
  leave: [helper("look")],
  wait: [spawn("model"), wait({ timeoutMs: 600_000 })],
  timeout: [spawn("stick"), wait({ timeoutMs: 5000 }), callStep("companion.terminateChild", { name: "sam" })],
  blocking: [spawn("employ-held"), wait()],
  "employ-held": [spawnStep("helper", { name: "hal", initialMessage: task("inside") })],
  stick: [{ fate: "stuck" }],
  listen: [lookUp("before"), charge("held")],

  // The round after a deploy.
  again: [charge("again")],
  recall: [parallelStep(readEnd("document", 9000, 1), readEnd("result-1", 21_000)), lookUp("again")],
  "recall-result": [readEnd("result-1", 21_000), charge("again")],
  "recall-pieces": [readEnd("document", 900_000, 1), charge("again")],
  "follow-up": [send(task("plain")), wait(), charge("again")],
  "follow-down": [send(task("pass-on")), wait(), charge("again")],
  "pass-on": [send(task("plain"), "hal"), wait({ name: "hal" })],
};

/** The next step of the latest plan that a prompt names. */
export function stepFor(prompt): PlannedStep {
  let plan = "";
  let turn = 0;
  for (const { role, content } of prompt) {
    const named = role === "user" && /«do ([a-z-]+)»/.exec(content.map((part) => part.text).join(""));
    if (named) [plan, turn] = [named[1], 0];
    else if (role === "assistant") turn++;
  }
  if (!PLANS[plan]) throw new Error(`The prompt names no plan: ${JSON.stringify(prompt)}`);
  const step = PLANS[plan][turn];
  return step?.calls ? step : { ...step, ...finish(plan) };
}
