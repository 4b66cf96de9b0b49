import type { AgentEvent } from "../api/events.js";
import type { FilePart, Message, ModelRequest, TextPart } from "../api/models.js";
import type { Limits } from "../api/options.js";
import type {
  ActedCall,
  Failure,
  InputRequest,
  Path,
  QuestionType,
  Status,
  TokenUsage,
  Usage,
} from "../api/sessions.js";
import type { ForwardTools } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import type { StateIndex } from "./state-index.js";

/**
 * One session with its whole tree of agents. Each entry of each table is stored as one record, so a commit stays small.
 * A process holds only the entries that it has needed. Times are milliseconds since the epoch.
 */
export interface Tables {
  session: { settings: Settings; totals: Totals; owners?: string[]; relay?: Relay };
  threads: Record<string, Thread>;
  /** The persistent children that their parents can still address, by thread. The value orders them by age. */
  children: Record<string, number>;
  /** By `thread/round`. */
  rounds: Record<string, Round>;
  /** By `thread/round`, for each round whose prompt or tools differ from those before it. */
  setups: Record<string, Setup>;
  /** By `thread/round`. */
  inputs: Record<string, JsonObject>;
  /** By `thread/index`. Append-only. */
  messages: Record<string, Entry>;
  calls: Record<string, Call>;
  /** Results too large for the transcript, by `thread/number`. */
  results: Record<string, JsonValue>;
  /** The calls that acted in a thread's latest round, its children's included, by `thread/number`. */
  acts: Record<string, ActedCall>;
  /** The root's round that each `requestId` opened, by `#requestId`. */
  requests: Record<string, number>;
  /** Committed events, by sequence number. Append-only. */
  log: Record<string, LogEntry>;
  /** Transient events on their way to a caller in another process, by batch number. */
  relay: Record<string, RelayBatch>;
}

export type Table = keyof Tables;

export interface State extends Tables {
  /** Derived from the tables, and never stored. */
  readonly index: StateIndex;
}

export interface Settings {
  /** The root thread's id. It is random, and starts every other id. */
  root: string;
  scope: string;
  /** False for a run without a `sessionId`. */
  stored: boolean;
  /** The latest context, which the root's next round gets unless it brings its own. */
  context: JsonObject;
  interactive: boolean;
  limits: Limits;
}

export interface Totals {
  usage: Usage;
  /** Since the latest `forward`, as are `modelCalls`, `children` and `deposed`. */
  roundUsage: Usage;
  modelCalls: number;
  children: number;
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
  takeovers?: number;
}

export const STATUSES = ["running", "paused", "completed", "failed", "terminated"] as const satisfies Status[];
export const THREAD_KINDS = ["root", "inline", "persistent"] as const;
export const THREAD_STEPS = ["prepare", "model", "plan", "calls", "check", "complete", "idle"] as const;

/** One agent's conversation: the root, an inline child or a persistent child. */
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
  /** That of the latest round that was prepared. */
  config?: RoundConfig;
  /** The reply whose calls are open: its index in the transcript, and how many calls it made. */
  reply?: { message: number; calls: number };
  mailbox: Mail[];
  /** Outcomes of a persistent child that its parent has yet to read. */
  notices: Notice[];
  /** Without `!` fields. */
  output?: JsonObject;
  error?: Failure;
  usage: TokenUsage;
  trace?: TraceLink;
}

/** What stays fixed for a round, across pauses and deploys. */
export interface RoundConfig {
  /** The round under which `setups` holds the prompt and tools. */
  setup: number;
  maxTurns: number;
  /** The first message to send. */
  historyFrom: number;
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
  reader: string;
}

export interface Setup {
  system: string;
  tools: ModelRequest["tools"];
}

export type Ending = { status: "completed"; output: JsonObject } | { status: "failed" | "terminated"; error: Failure };

/** One round of one thread. Rounds that were upgraded from format 1 have no times. */
export interface Round {
  firstMessage: number;
  /** The sequence number of the last event before it. */
  afterEvent?: number;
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

/** A message to a persistent child, with the context of the round that sent it. */
export interface Mail {
  text: string;
  context: JsonObject;
}

export interface Notice {
  round: number;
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
  usage?: TokenUsage;
  /** Arguments of `__finish__` that only the model may see. */
  internal?: readonly string[];
}

export type CallOutcome = { value: JsonValue } | { error: string };

/** A large value is under `kept` in the thread's `results`, and the model gets `preview`. */
export type StoredOutcome = CallOutcome | { kept: number; preview: string };

export interface ChildSpec {
  agent: string;
  forwardTools: ForwardTools;
  requestedAs?: string;
}

export interface ToolAction {
  kind: "tool";
  idempotent: boolean;
}

export interface ChildAction {
  kind: "child";
  child: ChildSpec;
  /** Whether middleware runs around the child. */
  wrapped: boolean;
}

export interface AskAction {
  kind: "ask";
  question: string;
  type: QuestionType;
  choices?: string[];
}

export interface WaitAction {
  kind: "wait";
  /** The thread of a persistent child. */
  child: string;
  /** Whether it waits on until the child has answered all of its mail, and not only for the current round. */
  untilIdle: boolean;
  timeoutMs?: number;
}

export interface FinishAction {
  kind: "finish";
  output: JsonObject;
}

/** What a call does, once it has been checked against the agent's definition. */
export type Action =
  | ToolAction
  | ChildAction
  | AskAction
  | WaitAction
  | FinishAction
  /** An output that was refused. */
  | { kind: "repair" }
  /** Nothing runs: the call was answered or refused at once. */
  | { kind: "none" };

/** A call that ends at once, with an answer or as an output to repair. */
export type ImmediatePlan = { kind: "answer"; outcome: CallOutcome } | { kind: "repair"; problem: string };

/** Where a call stands. docs/architecture.md has the diagram. */
export type CallPhase =
  /** Its reply is committed, and the host's hooks have yet to see it. `settled` is for a call that needs no hook. */
  | { phase: "proposed"; action: { kind: "none" }; settled?: ImmediatePlan }
  /** It waits for one of `limits.parallelCalls`. */
  | { phase: "queued"; action: ToolAction | ChildAction }
  | { phase: "approval"; action: ToolAction | ChildAction }
  | { phase: "clarification"; action: AskAction }
  /** `claimed` is true once a scheduled owner has begun it, and false if a process gave it up without beginning. */
  | { phase: "tool"; action: ToolAction; claimed?: boolean }
  | { phase: "outcome-unknown"; action: ToolAction }
  /** `enter` and `leave` are the two halves of the middleware around an inline child. */
  | { phase: "enter" | "child"; action: ChildAction }
  | { phase: "leave"; action: ChildAction; childOutcome: CallOutcome; acts?: string }
  | { phase: "wait"; action: WaitAction }
  /** An output that waits for the other calls of its reply. */
  | { phase: "finish"; action: FinishAction }
  | { phase: "done"; action: Action; outcome: StoredOutcome; endedAt: number | null };

/** A call as the model made it and the runtime understood it. */
export interface CallRequest {
  /** As in the transcript. */
  toolCallId: string;
  toolName: string;
  /** The dotted name. */
  name: string;
  builtIn: boolean;
  /** With the host's values filled in: exactly what runs. */
  arguments: JsonObject;
  /** The names of the arguments that the host filled, which no model may see. */
  filled?: string[] | undefined;
  needsApproval: boolean;
}

/** A person's reply to one of a call's requests. */
export interface DecisionRecord {
  request: InputRequest["kind"];
  choice: "approved" | "denied" | "answered" | "retry" | "result" | "error";
  reason?: string;
  at: number;
}

/** What a call has in every phase. */
export interface CallBase extends CallRequest, Slot {
  /** Also its `callId` in events and its idempotency key. */
  id: string;
  thread: string;
  /** Null for a call that was upgraded from format 1. */
  startedAt: number | null;
  decisions: readonly DecisionRecord[];
}

/** A call's record is replaced, never changed in place, so an effect can hold on to the one that it was started for. */
export type Call = Readonly<CallBase & CallPhase>;

export type CallIn<Phase extends Call["phase"]> = Extract<Call, { phase: Phase }>;

/** An event of a call is logged without its arguments or result, which the call's record holds. */
export interface LogEntry {
  at: number;
  event: AgentEvent;
}

/** The numbers of the batches that `relay` holds, and whether a caller wants more. */
export interface Relay {
  from: number;
  to: number;
  listening: boolean;
}

export interface RelayBatch {
  /** The sequence number of the last logged event before these. */
  afterEvent: number;
  events: AgentEvent[];
}

export const TABLES = [
  "session",
  "threads",
  "children",
  "rounds",
  "setups",
  "inputs",
  "messages",
  "calls",
  "results",
  "acts",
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
export function recordOf<Value>(table: Record<string, Value>, key: string): Value {
  const value = table[key];
  if (value === undefined) throw new Error(`The record ${key} is missing`);
  return value;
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
  return recordOf(state.rounds, `${thread.id}/${thread.round}`);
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
  return recordOf(state.setups, `${thread.id}/${configOf(thread).setup}`);
}

export function currentInput(state: Tables, thread: Thread): JsonObject {
  return recordOf(state.inputs, `${thread.id}/${thread.inputRound}`);
}

/** A call's id follows from its place in the transcript, so a replay repeats it. */
export function callIdAt(thread: Thread, message: number, index: number): string {
  return `${thread.id}.${message}-${index}`;
}

/** The ids of the calls of a thread's open reply, in the order in which the model made them. */
export function callIdsOf(thread: Thread): string[] {
  const { message = 0, calls = 0 } = thread.reply ?? {};
  return Array.from({ length: calls }, (_, index) => callIdAt(thread, message, index));
}

export function callsOf(state: Tables, thread: Thread): Call[] {
  return callIdsOf(thread).map((id) => recordOf(state.calls, id));
}

/** The id of the thread that a call is waiting for, if it is. */
export function awaitedThread(call: Call): string | undefined {
  if (call.phase === "wait") return call.action.child;
  return call.phase === "child" ? call.id : undefined;
}

/** The persistent child that has this session id. */
export function persistentThread(state: State, sessionId: string): Thread | undefined {
  const [id] = state.index.sessions.in(sessionId);
  return id === undefined ? undefined : state.threads[id];
}
