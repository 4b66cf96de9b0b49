// The `companion__…` tools. Each checks its arguments, and then changes the session inside the commit of its reply.

import type { PersistentAgentDefinition } from "../../contract/definition.js";
import { isObject, type JsonObject } from "../../contract/json.js";
import { withoutFilled } from "../../contract/model-view.js";
import { describeActs } from "../../core/acts.js";
import type { CallOutcome, WaitAction } from "../../core/call-state.js";
import type { Plan } from "../../core/inputs.js";
import { childOutcome, markRead } from "../../core/notices.js";
import {
  childrenOf,
  contextOf,
  isLive,
  persistentThread,
  type Refill,
  roundOf,
  type State,
  type Thread,
} from "../../core/state.js";
import { addChild, childRefusal, openRound, retireThread, terminate } from "../../core/threads.js";
import type { Transaction } from "../../core/transaction.js";
import { checkedArguments } from "../../effects/tools/checked-arguments.js";
import { changedNames, updatedInput, withFilled } from "../../effects/tools/plan.js";
import { memoised } from "../../support/memo.js";
import { propertiesOf } from "../../support/unknown.js";
import { type BuiltIn, type BuiltInCall, checkedBuiltIn, type Feature } from "../registry.js";
import { refillFor } from "./refill.js";
import { companionName, persistentAgentsView } from "./view.js";

interface SpawnRequest {
  readonly entry: PersistentAgentDefinition;
  readonly name: string | undefined;
  readonly message: string | undefined;
  input?: JsonObject;
  /** Whether `input` was made from `message`, and so only serves a new child. */
  inputFromMessage?: boolean;
  /** The fields of `input` that the host gave. */
  filled?: string[];
  refill?: Refill | undefined;
}

function sessionIdFor(parent: Thread, name: string): string {
  // Concurrent calls of one inline agent share a session id, so their children's ids name the call too.
  return `${parent.kind === "inline" ? `${parent.sessionId}-call-${parent.id}` : parent.sessionId}-agent-${name}`;
}

function childNamed(state: State, parent: Thread, name: string): Thread | undefined {
  const holder = persistentThread(state, sessionIdFor(parent, name));
  return holder?.parent === parent.id ? holder : undefined;
}

/** For each parent, the number that each agent's last generated name had. A name is never freed, so searches go on from it. */
const lastNumbersOf = /* @__PURE__ */ memoised((_parent: Thread) => new Map<string, number>());

function unusedName(state: State, parent: Thread, agent: string): string {
  const numbers = lastNumbersOf(parent);
  let number = numbers.get(agent) ?? 1;
  while (childNamed(state, parent, `${agent}-${number}`)) number++;
  numbers.set(agent, number);
  return `${agent}-${number}`;
}

/** Drops the queued notice of a child's latest round, when a tool result reports that outcome. */
function dropNotice(tx: Transaction, child: Thread): void {
  const { notices, round } = child;
  child.notices = notices.filter((notice) => notice.round !== round);
  if (child.notices.length < notices.length) markRead(tx, child, [child]);
}

function post(tx: Transaction, parent: Thread, child: Thread, text: string, refill?: Refill): void {
  child.mailbox.push({ text, context: contextOf(tx.state, parent), refill });
  tx.touch(child);
}

/** Adds a child, in place of any that had its name. Gives the reason instead when there may be no such child. */
function createChild(
  tx: Transaction,
  parent: Thread,
  id: string,
  entry: PersistentAgentDefinition,
  name: string,
): Thread | string {
  const { state } = tx;
  const sessionId = sessionIdFor(parent, name);
  const replaced = childNamed(state, parent, name);
  const refusal = childRefusal(state, parent);
  if (refusal) return refusal;
  if (!replaced && (tx.circumstances.takenIds.includes(sessionId) || persistentThread(state, sessionId))) {
    return "Another session already has the id that this name would give. Pick another name.";
  }
  if (replaced) retireThread(tx, replaced);
  // A spawn is a built-in call, which no list in `forwardTools` can name.
  const forwardTools = parent.forwardTools === true && (entry.forwardTools ?? false);
  const child = addChild(tx, parent, id, { agent: entry.agent.name, forwardTools }, { name, sessionId });
  // The parent has yet to read these, and they are of no round of the new child.
  child.notices = replaced?.notices.map((notice) => ({ ...notice, round: 0 })) ?? [];
  return child;
}

/** A round that a message opened would run the steps again on the earlier input. */
function takesNoMessages(name: string): string {
  return `${name} runs fixed steps and reads no messages. To run it, call spawnAgent with its typed \`input\`.`;
}

function spawn(tx: Transaction, parent: Thread, id: string, request: SpawnRequest): CallOutcome | WaitAction {
  const { entry, message, inputFromMessage } = request;
  const name = request.name ?? unusedName(tx.state, parent, entry.name);
  const known = childNamed(tx.state, parent, name);
  if (known && known.agent !== entry.agent.name) {
    return { error: `The child "${name}" is a ${known.agent}, and a name cannot change agent. Pick another name.` };
  }
  if (known && isLive(known)) {
    return { error: `The child "${name}" is already ${known.status}. Send it a message, or pick another name.` };
  }
  const continued = known?.status === "completed" ? known : undefined;
  const isFlow = entry.agent.steps !== undefined;
  if (isFlow && message !== undefined && !inputFromMessage) return { error: takesNoMessages(entry.name) };
  const input = continued && inputFromMessage && !isFlow ? undefined : request.input;
  if (!input && !(continued && message !== undefined)) {
    return {
      error: `Give ${entry.name} its typed \`input\`${continued ? ", or a follow-up as `initialMessage`" : ""}.`,
    };
  }
  const child = continued ?? createChild(tx, parent, id, entry, name);
  if (typeof child === "string") return { error: child };
  if (message !== undefined && !(input && inputFromMessage)) post(tx, parent, child, message);
  openRound(tx, child, { input, context: contextOf(tx.state, parent), ...(!input && request.refill) });
  if (input && request.filled?.length) roundOf(tx.state, child).filled = request.filled;
  return entry.mode === "blocking"
    ? { kind: "wait", child: child.id, untilIdle: false }
    : { value: { name, status: "spawned" } };
}

/** The input that a message alone amounts to, if the agent needs nothing more from the model. */
function inputFrom({ agent, inputs }: PersistentAgentDefinition, message: string | undefined): JsonObject | undefined {
  const { required = [], properties = {} } = withoutFilled(agent.input, inputs);
  const [name, ...others] = required;
  if (name === undefined) return {};
  const isText = others.length === 0 && propertiesOf(properties[name]).type === "string";
  return isText && message !== undefined ? { [name]: message } : undefined;
}

async function planSpawn(call: BuiltInCall): Promise<Plan> {
  const { context, toolbox, id, schema, arguments: args } = call;
  // The input is checked against the chosen agent alone, which gives a far better message than a union does.
  const { input: typed = null, ...rest } = args;
  if (typed !== null && !isObject(typed)) throw new Error("Invalid arguments: input must be an object");
  const { agent, name, initialMessage: message } = checkedArguments(schema, rest) as Record<string, string | undefined>;
  const entry = toolbox.definition.persistentAgents?.find((candidate) => candidate.name === agent);
  const child = entry && toolbox.children.get(entry.agent.name);
  if (!entry || !child) throw new Error(`The agent ${agent} is no longer available.`);
  const request: SpawnRequest = { entry, name, message };
  const known = name === undefined ? undefined : childNamed(context.state, context.thread, name);
  const isFollowUp = message !== undefined && known?.status === "completed" && !entry.agent.steps;
  const given = typed ?? (isFollowUp ? undefined : inputFrom(entry, message));
  if (given) {
    const input = checkedArguments(entry.agent.input, withFilled(context, toolbox, entry.inputs, given));
    request.input = await updatedInput(context, child, id, input);
    request.filled = [...Object.keys(entry.inputs ?? {}), ...(changedNames(input, request.input) ?? [])];
    request.inputFromMessage = !typed && Object.keys(given).length > 0;
  } else if (isFollowUp) request.refill = await refillFor(call, known);
  return { kind: "transition", apply: (tx, parent, callId) => spawn(tx, parent, callId, request) };
}

function withChild(
  name: string,
  act: (tx: Transaction, child: Thread, parent: Thread) => CallOutcome | WaitAction,
): Plan {
  return {
    kind: "transition",
    apply(tx, parent) {
      const child = childNamed(tx.state, parent, name);
      if (child) return act(tx, child, parent);
      const names = childrenOf(tx.state, parent).map((other) => other.name);
      return { error: `You have no child of that name. Your children: ${names.join(", ") || "none"}.` };
    },
  };
}

/** A tool that acts on the child that its `name` argument gives. */
function onChild<More>(act: (tx: Transaction, child: Thread, args: More) => CallOutcome | WaitAction): BuiltIn {
  return checkedBuiltIn((args: More & { name: string }) => withChild(args.name, (tx, child) => act(tx, child, args)));
}

async function planMessage({ name, message }: { name: string; message: string }, call: BuiltInCall): Promise<Plan> {
  const known = childNamed(call.context.state, call.context.thread, name);
  const refill = known && (await refillFor(call, known));
  return withChild(name, (tx, child, parent) => {
    if (call.toolbox.children.get(child.agent)?.definition.steps) return { error: takesNoMessages(name) };
    if (child.status !== "completed" && !isLive(child))
      return { error: `The child "${name}" is ${child.status}. Spawn it again to start anew.` };
    const own = child.id === known?.id ? refill : undefined;
    post(tx, parent, child, message, isLive(child) ? own : undefined);
    if (!isLive(child)) openRound(tx, child, { context: contextOf(tx.state, parent), ...own });
    return { value: { delivered: true } };
  });
}

const TOOLS: Record<string, BuiltIn> = {
  spawnAgent: planSpawn,

  sendMessage: checkedBuiltIn(planMessage),

  waitForResult: onChild((tx, child, { timeoutMs }: { timeoutMs?: number }) => {
    if (isLive(child))
      return { kind: "wait", child: child.id, untilIdle: true, ...(timeoutMs !== undefined && { timeoutMs }) };
    dropNotice(tx, child);
    return childOutcome(child);
  }),

  listChildren: checkedBuiltIn(() => ({
    kind: "transition",
    apply: ({ state }, parent) => ({
      value: { children: childrenOf(state, parent).map(({ name, agent, status }) => ({ name, agent, status })) },
    }),
  })),

  getChildStatus: onChild((_tx, { name, agent, status, output = {} }) => ({
    value: { name, agent, status, ...(status === "completed" && { output }) },
  })),

  terminateChild: onChild((tx, child) => {
    const wasLive = isLive(child);
    terminate(tx, child);
    const terminated = wasLive && child.status === "terminated";
    if (terminated) dropNotice(tx, child);
    const warning = describeActs(child.error?.calls).trim();
    return { value: { name: child.name, terminated, status: child.status, ...(warning && { warning }) } };
  }),
};

/** Named children that keep their history, and that may run in the background. */
export const persistentAgents: Feature = {
  ...persistentAgentsView,
  builtIns: Object.fromEntries(Object.entries(TOOLS).map(([name, tool]) => [companionName(name), tool])),
};
