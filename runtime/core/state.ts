import type { Source } from "../api/events.js";
import type { FilePart, Message, ModelRequest, TextPart } from "../api/models.js";
import type { Limits } from "../api/options.js";
import type { ActedCall, Failure, Path, Status, TokenUsage, Usage } from "../api/sessions.js";
import type { ForwardTools } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import { memoised } from "../support/memo.js";
import type { Call, ChildAction } from "./call-state.js";
import type { FlowState, PinnedFlow } from "./flow-state.js";
import type { LogEntry, Relay, RelayBatch } from "./log-state.js";
import type { StateIndex } from "./state-index.js";
import type { Summary } from "./summary.js";

/** What each table holds. Times are milliseconds since the epoch. */
export interface Rows {
  threads: Thread;
  /** The persistent children that their parents can still address, by thread. The value orders them by age. */
  children: number;
  /** By `thread/round`. */
  rounds: Round;
  /** By `thread/round`, for each round whose prompt or tools differ from those before it. */
  setups: Setup;
  /** By `thread/round`. */
  inputs: JsonObject;
  /** By `thread/index`. Append-only. */
  messages: Entry;
  /** By `thread/number`. */
  compactions: Summary;
  calls: Call;
  /** Results too large for the transcript, by `thread/number`. */
  results: JsonValue;
  /** The calls that acted in a thread's latest round, its children's included, by `thread/number`. */
  acts: ActedCall;
  /** The values of a flow's steps, by `thread/branch-name`. */
  values: JsonValue;
  /** The root's round that each `requestId` opened, by `#requestId`. */
  requests: number;
  /** Committed events in batches, each under the sequence number of its last. Append-only. */
  log: LogEntry;
  /** Transient events on their way to a caller in another process, by batch number. */
  relay: RelayBatch;
}

/** Maps, since an object takes several times longer to add a key that no other object has had. */
export type KeyedTables = { [Name in keyof Rows]: Map<string, Rows[Name]> };

/**
 * One session with its whole tree of agents. Each entry of each table is stored as one record, so a commit stays small.
 * A process holds only the entries that it has needed.
 */
export interface Tables extends KeyedTables {
  session: { settings: Settings; totals: Totals; owners?: string[]; relay?: Relay; replaced?: RoundRange[] };
}

export type Table = keyof Tables;

export interface State extends Tables {
  /** Derived from the tables, and never stored. */
  readonly index: StateIndex;
}

/** The first and last of a run of the root's rounds that `replaces` took out of the prompt. */
export type RoundRange = [first: number, last: number];

export interface Settings {
  /** The root thread's id. It is random, and starts every other id. */
  root: string;
  scope: string;
  /** False for a run without a `sessionId`. */
  stored: boolean;
  /** The latest context, which the root's next round gets unless it brings its own. */
  context: JsonObject;
  /** `context` without its defaults, if it has any, since a later round takes those from its own code. */
  givenContext?: JsonObject | undefined;
  interactive: boolean;
  limits: Limits;
  /** The context windows that refusals have shown, in tokens, by model. */
  windows?: Record<string, number>;
}

export interface Totals {
  usage: Usage;
  /** Since the latest `forward`, as are `modelCalls`, `children`, `steps` and `deposed`. */
  roundUsage: Usage;
  modelCalls: number;
  children: number;
  steps?: number;
  /** Owners whose work was taken over, so that one that was only stalled finds out. */
  deposed: string[];
  /** The sequence number of the latest entry of the log. */
  events: number;
  /** A counter that orders children and notices. */
  order: number;
}

/** The ids of an OpenTelemetry span. */
export interface TraceLink {
  traceId: string;
  spanId: string;
  traceFlags: number;
  /** As in the `tracestate` header. */
  traceState?: string;
}

/** The part of a thread or call that identifies its current effect or request, and who runs it. */
export interface Slot {
  /** Rises with each new effect or request, so that a late outcome or a replayed answer matches nothing. */
  serial: number;
  owner: string;
  /** How often the current effect has been taken over from an owner that died. */
  takeovers?: number | undefined;
  /** The `serial` of the latest model call or hook that a scheduled owner has begun. */
  begun?: number;
}

export const STATUSES = ["running", "paused", "completed", "failed", "terminated"] as const satisfies Status[];
export const THREAD_KINDS = ["root", "inline", "persistent"] as const;
export const THREAD_STEPS = ["prepare", "model", "plan", "calls", "decide", "check", "complete", "idle"] as const;

/**
 * One agent's conversation: the root, an inline child or a persistent child. A field is cleared with `undefined`, since
 * `delete` would make V8 look up all the others by name.
 */
export interface Thread extends Slot {
  /** A child has the id of the call that started it. */
  id: string;
  kind: (typeof THREAD_KINDS)[number];
  parent?: string;
  agent: string;
  name: string;
  /** For a child from `requestAgents`, the dotted name that its parent knows it by. */
  requestedAs?: string;
  path: Path;
  /** An inline child shares its parent's. */
  sessionId: string;
  /** Which of its tool events get past every ancestor. */
  forwardTools: ForwardTools;
  status: Status;
  step: (typeof THREAD_STEPS)[number];
  round: number;
  /** The latest round that had an input. A round that a message opens keeps the earlier input. */
  inputRound: number;
  /** The root's round in which this thread's round opened. */
  epoch: number;
  turn: number;
  repairs: number;
  messageCount: number;
  resultCount: number;
  actCount: number;
  /** For an inline child: the latest round in which a person has replied to it, or to one below it. */
  repliedIn?: number;
  /** The same for a denied approval. */
  deniedIn?: number;
  /** That of the latest round that was prepared. */
  config?: RoundConfig | undefined;
  /** The reply whose calls are open: its index in the transcript, and how many calls it made. */
  reply?: { message: number; calls: number } | undefined;
  /** For a flow. Its step is `decide` while a branch can move, and `calls` while all of them wait. */
  flow?: FlowState | undefined;
  mailbox: Mail[];
  /** Outcomes of a persistent child that its parent has yet to read. */
  notices: Notice[];
  /** Its latest outcomes that its parent read in a later one of the root's rounds, which `replaces` may take back. */
  read?: ReadOutcome[];
  /** Without `!` fields. */
  output?: JsonObject | undefined;
  error?: Failure | undefined;
  usage: TokenUsage;
  /** For a child. The root's is in the totals. */
  byModel?: Usage["byModel"];
  trace?: TraceLink | undefined;
}

/** What stays fixed for a round, across pauses and deploys. */
export interface RoundConfig {
  /** The round under which `setups` holds the prompt and tools. */
  setup: number;
  maxTurns: number;
  /** The first message to send. */
  historyFrom: number;
  /** The summary that is sent in place of the messages before it. */
  summary?: number | undefined;
  /** The rounds from this one up to the round itself are all left out, so that a reader can skip an outage at once. */
  gapFrom?: number;
  /** Reasoning before this message was signed for another prompt, and is left out. */
  reasoningFrom: number;
  /** Whether an input of this round or an earlier one was left out of the prompt. */
  keepsInputs: boolean;
  /** Absent when results go to the model whole, however large. */
  largeResults?: LargeResults;
  /** The tags that delimit inputs, which no other text may imitate. */
  tags?: string[];
  /** Whether the system prompt holds an input, which the opening message then leaves out. */
  holdsInput?: true;
  hasCheckOutput?: true;
  hasOnComplete: boolean;
}

/** A result above `maxChars` is stored apart, and the model is pointed to the tool `reader`. */
export interface LargeResults {
  maxChars: number;
  /** The room that the results of one turn share, where a small window lowers it. */
  turnChars?: number;
  reader: string;
}

export interface Setup {
  system: string;
  tools: ModelRequest["tools"];
  flow?: PinnedFlow;
}

export type Ending = { status: "completed"; output: JsonObject } | { status: "failed" | "terminated"; error: Failure };

/** One round of one thread. Rounds that were upgraded from format 1 have no times. */
export interface Round {
  firstMessage: number;
  /** The sequence number of the last event before it. */
  afterEvent?: number;
  /** Once it has ended: the sequence number of its last event and, for a flow, how many calls it made. */
  lastEvent?: number;
  calls?: number;
  requestId?: string;
  /** For the root or a persistent child: the inputs that the host filled, or that `updateInputs` changed. */
  filled?: string[];
  /** For a round that a message opened: the inputs that the host has filled anew. The model has read the others. */
  refilled?: string[];
  /** For a round of a flow's named thread: the mail that earlier rounds of the root had left for it. */
  mail?: Mail[];
  /** For an inline child: the root's round that it was part of. */
  epoch?: number;
  /** Absent for an inline child, which acts under its parent's. */
  context?: JsonObject;
  startedAt?: number;
  endedAt?: number;
  ending?: Ending;
  /** For the root's rounds that have ended: the usage of the whole tree. */
  usage?: Usage;
  /** Kept here once the round has ended. */
  config?: RoundConfig;
}

/** A message to a persistent child, with the context of the round that sent it. Without one, it is data from the runtime. */
export interface Mail {
  text: string;
  context?: JsonObject;
  /** The input to read it under, if the host now fills other values than the child has. */
  refill?: Refill | undefined;
  /** For data from a flow: the root's round that it came from. */
  epoch?: number;
}

export interface Refill {
  input: JsonObject;
  /** The fields that have changed. */
  names: string[];
}

export interface ReadOutcome {
  round: number;
  /** The root's rounds in which that round opened, and in which its outcome was read. */
  epoch: number;
  readIn: number;
}

export interface Notice {
  round: number;
  epoch?: number;
  order: number;
  text: string;
}

/** A file part whose data is in the round's input, so that media is stored once. */
export interface MediaReference extends Pick<FilePart, "mediaType" | "providerOptions"> {
  type: "media";
  input: string;
  index: number;
}

/** An input that its own round's system prompt holds. It is sent as `brief` for as long as that prompt is. */
export interface PromptedInput extends TextPart {
  brief: string;
}

export type UserPart = TextPart | FilePart | MediaReference | PromptedInput;

export interface Entry {
  round: number;
  message: Exclude<Message, { role: "user" }> | { role: "user"; content: UserPart[] };
  at?: number;
  /** For a reply: the model that gave it, and its tokens. */
  model?: string;
  /** That model's index in its list, unless it was the first. */
  fallback?: number;
  usage?: TokenUsage;
  /** Arguments of `__finish__` that only the model may see. */
  internal?: readonly string[];
  sources?: Source[];
  /** How many calls that the provider ran ended with this reply. Each id is that of a call at its place, and then `p`. */
  providerCalls?: number;
  /** Marks a reply whose text is for no watcher: it went back for repair, or `checkOutput` had yet to see it. */
  withheld?: true;
}

export const TABLES = [
  "session",
  "threads",
  "children",
  "rounds",
  "setups",
  "inputs",
  "messages",
  "compactions",
  "calls",
  "results",
  "acts",
  "values",
  "requests",
  "log",
  "relay",
] as const satisfies readonly Table[];

/** For the `default` of a switch over stored values: the type checker proves that no case is left. */
export function unreachable(value: never): never {
  throw new Error(`Unexpected ${JSON.stringify(value)}`);
}

export function isLive(thread: Thread): boolean {
  return thread.status === "running" || thread.status === "paused";
}

/** Reads a record that the rest of the state refers to. */
export function recordOf<Value>(table: ReadonlyMap<string, Value>, key: string): Value {
  const value = table.get(key);
  if (value === undefined) throw new Error(`The record ${key} is missing`);
  return value;
}

const keysOf = memoised((_thread: Thread): string[] => []);

/** `thread/number`. A string that was a key before is found several times faster than an equal new one. */
export function keyIn(thread: Thread, number: number): string {
  const known = keysOf(thread);
  known[number] ??= `${thread.id}/${number}`;
  return known[number];
}

export function threadOf(state: Tables, id: string): Thread {
  return recordOf(state.threads, id);
}

export function rootOf(state: Tables): Thread {
  return threadOf(state, state.session.settings.root);
}

/** A thread's persistent children, oldest first. */
export function childrenOf(state: State, thread: Thread): Thread[] {
  return [...state.index.children.in(thread.id)]
    .sort((a, b) => recordOf(state.children, a) - recordOf(state.children, b))
    .map((id) => threadOf(state, id));
}

export function roundOf(state: Tables, thread: Thread): Round {
  return recordOf(state.rounds, keyIn(thread, thread.round));
}

/** The host's context for a thread's current round. */
export function contextOf(state: Tables, thread: Thread): JsonObject {
  return roundOf(state, thread).context ?? contextOf(state, threadOf(state, thread.parent ?? ""));
}

/** Whether a round was prepared by format 1, which sent the transcript just as it was stored. */
export function isOfFormat1({ tags }: RoundConfig): boolean {
  return tags === undefined;
}

export function configOf(thread: Thread): RoundConfig {
  if (!thread.config) throw new Error(`The thread ${thread.id} was never prepared`);
  return thread.config;
}

export function setupOf(state: Tables, thread: Thread): Setup {
  return recordOf(state.setups, keyIn(thread, configOf(thread).setup));
}

export function currentInput(state: Tables, thread: Thread): JsonObject {
  return recordOf(state.inputs, keyIn(thread, thread.inputRound));
}

/** A call's id follows from its place in the transcript, so a replay repeats it. */
export function callIdAt(thread: Thread, message: number, index: number): string {
  return `${thread.id}.${message}-${index}`;
}

/** Kept for the same reason as in `keyIn`. */
const idsOf = memoised((_reply: object): string[] => []);

/** The ids of the calls of a thread's open reply, in the order in which the model made them, or of a flow's branches. */
export function callIdsOf(thread: Thread): readonly string[] {
  if (thread.flow) return thread.flow.branches.flatMap(({ call }) => call ?? []);
  const { reply } = thread;
  if (!reply) return [];
  const ids = idsOf(reply);
  while (ids.length < reply.calls) ids.push(callIdAt(thread, reply.message, ids.length));
  return ids;
}

export function callsOf(state: Tables, thread: Thread): Call[] {
  return callIdsOf(thread).map((id) => recordOf(state.calls, id));
}

/** The id of the thread that a call is waiting for, if it is. */
export function awaitedThread(call: Call): string | undefined {
  if (call.phase === "wait") return call.action.child;
  return call.phase === "child" ? childOf(call) : undefined;
}

/** The id of the thread that a call of an inline child runs in. */
export function childOf({ id, action }: { id: string; action: ChildAction }): string {
  return action.child.thread ?? id;
}

/** The id of the child whose failure a flow's call has met, if it has. */
export function failedChildOf({ id, action }: Call): string | undefined {
  return action.kind === "child" && action.failed ? childOf({ id, action }) : undefined;
}

/** The persistent child that has this session id. */
export function persistentThread(state: State, sessionId: string): Thread | undefined {
  const [id] = state.index.sessions.in(sessionId);
  return id === undefined ? undefined : state.threads.get(id);
}
