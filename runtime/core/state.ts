import type { AgentEvent } from "../api/events.js";
import type { Message, ModelRequest, ToolOutput } from "../api/models.js";
import type { Limits } from "../api/options.js";
import type { Failure, Path, QuestionType, Status, TokenUsage, Usage } from "../api/sessions.js";
import type { ForwardTools } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";

/** The version of the stored format, which docs/stored-format.md describes. */
export const STATE_FORMAT = 1;

/** One session with its whole tree. Each entry of each table is stored as one record, so a commit stays small. */
export interface State {
  session: { settings: Settings; totals: Totals };
  threads: Record<string, Thread>;
  /** By thread. */
  setups: Record<string, Setup>;
  /** By `thread/round`. */
  inputs: Record<string, JsonObject>;
  /** By `thread/index`. Append-only. */
  messages: Record<string, Entry>;
  /** Results too large for the transcript, by `thread/number`. */
  results: Record<string, JsonValue>;
  /** How each of the root's rounds ended, by round. */
  outcomes: Record<string, RoundOutcome>;
  /** The round that each `requestId` opened, by `#requestId`. */
  requests: Record<string, number>;
  /** Events on their way from an engine's workers to the caller, by sequence number. */
  events: Record<string, AgentEvent[]>;
}

export interface Settings {
  /** The root thread's id. It is random, and starts every other id. */
  root: string;
  scope: string;
  /** False for a run without a `sessionId`. */
  stored: boolean;
  context: JsonObject;
  interactive: boolean;
  limits: Limits;
}

export interface Totals {
  usage: Usage;
  /** Since the latest `forward`, as are the two counts. */
  roundUsage: Usage;
  modelCalls: number;
  children: number;
  /** Owners whose work was taken over since then, so that one that was only stalled learns of it. */
  deposed: string[];
  /** The sequence numbers that `events` holds, while a caller listens to an engine. */
  relay?: { from: number; to: number; listening: boolean };
}

/** The ids of an OpenTelemetry span. */
export interface TraceLink {
  traceId: string;
  spanId: string;
  traceFlags: number;
}

/** What decides whether an effect is in flight, and who runs it. */
export interface Slot {
  /** Rises with each new effect or request, so that a late outcome or a replayed answer matches nothing. */
  serial: number;
  owner: string;
}

/** One agent's conversation: the root, an inline child or a persistent child. */
export interface Thread extends Slot {
  id: string;
  kind: "root" | "inline" | "persistent";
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
  step: "prepare" | "model" | "calls" | "complete" | "idle";
  round: number;
  /** The latest round that had an input. A round that a message opens keeps the earlier one. */
  inputRound: number;
  /** The root's round in which this thread's round opened. */
  epoch: number;
  turn: number;
  repairs: number;
  messageCount: number;
  resultCount: number;
  calls: Call[];
  /** Its persistent children, oldest first. */
  children: string[];
  mailbox: string[];
  notices: Notice[];
  /** Without `!` fields. */
  output?: JsonObject;
  error?: Failure;
  usage: TokenUsage;
  trace?: TraceLink;
}

/** What stays fixed for a round, across pauses and deploys. */
export interface Setup {
  system: string;
  tools: ModelRequest["tools"];
  maxTurns: number;
  /** The first message to send. */
  historyFrom: number;
  /** Reasoning before this message was bound to another prompt, and is left out. */
  reasoningFrom: number;
  keepsInputs: boolean;
  hasOnComplete: boolean;
}

export interface Entry {
  round: number;
  message: Message;
  /** Arguments of `__finish__` that only the model may see. */
  internal?: readonly string[];
}

/** A child's outcome that no call has taken. */
export interface Notice {
  child: string;
  round: number;
  text: string;
}

export type Ending = { status: "completed"; output: JsonObject } | { status: "failed" | "terminated"; error: Failure };

export type RoundOutcome = Ending & { usage: Usage };

export type CallOutcome = { value: JsonValue } | { error: string };

export interface ChildSpec {
  agent: string;
  forwardTools: ForwardTools;
  requestedAs?: string;
}

/** What a call asks for, once it has been checked against the agent's definition. */
export type Action =
  | { kind: "answered"; outcome: CallOutcome }
  | { kind: "finish"; output: JsonObject }
  | { kind: "repair"; problem: string }
  | { kind: "ask"; question: string; type: QuestionType; choices?: string[] }
  | { kind: "tool"; idempotent: boolean }
  | { kind: "child"; child: ChildSpec; wrapped: boolean }
  | SpawnAction
  | { kind: "send"; name: string; message: string }
  | { kind: "wait"; name: string; timeoutMs?: number }
  | { kind: "status" | "terminate"; name: string }
  | { kind: "list" };

export interface SpawnAction {
  kind: "spawn";
  /** The entry of `persistentAgents`. */
  entry: string;
  child: ChildSpec;
  blocking: boolean;
  name?: string;
  input?: JsonObject;
  /** Whether `input` was made from `message`, and so only serves a new child. */
  inputFromMessage?: boolean;
  message?: string;
}

export interface PlannedCall {
  /** As in the transcript. */
  toolCallId: string;
  toolName: string;
  /** The dotted name. */
  name: string;
  builtIn: boolean;
  /** With the host's values filled in: exactly what runs. */
  arguments: JsonObject;
  needsApproval: boolean;
  action: Action;
}

export interface Call extends PlannedCall, Slot {
  /** Also its `callId` in events and its idempotency key. */
  id: string;
  /** `enter` and `leave` are the two halves of the middleware around a child. */
  phase: "approval" | "clarification" | "outcome-unknown" | "tool" | "enter" | "child" | "leave" | "finish" | "done";
  /** The thread that it waits for. */
  child?: string;
  /** What the child gave, while middleware looks at it. */
  childOutcome?: CallOutcome;
  /** Set once an engine's step has begun this call. */
  claimed?: boolean;
  result?: ToolOutput;
}

export const TABLES = [
  "session",
  "threads",
  "setups",
  "inputs",
  "messages",
  "results",
  "outcomes",
  "requests",
  "events",
] as const satisfies readonly (keyof State)[];

/** A state with no records yet. Tables have no prototype, which spares the engine a new hidden class for each key. */
export function emptyTables(): State {
  const state = Object();
  for (const table of TABLES) state[table] = Object.create(null);
  return state;
}

export function isLive(thread: Thread): boolean {
  return thread.status === "running" || thread.status === "paused";
}

/** Reads a record that the rest of the state refers to. */
function record<Value>(table: Record<string, Value>, key: string): Value {
  const value = table[key];
  if (value === undefined) throw new Error(`The record ${key} is missing`);
  return value;
}

export function threadOf(state: State, id: string): Thread {
  return record(state.threads, id);
}

export function rootOf(state: State): Thread {
  return threadOf(state, state.session.settings.root);
}

export function childrenOf(state: State, thread: Thread): Thread[] {
  return thread.children.map((id) => threadOf(state, id));
}

export function setupOf(state: State, thread: Thread): Setup {
  return record(state.setups, thread.id);
}

export function currentInput(state: State, thread: Thread): JsonObject {
  return record(state.inputs, `${thread.id}/${thread.inputRound}`);
}

export function entryAt(state: State, thread: Thread, index: number): Entry {
  return record(state.messages, `${thread.id}/${index}`);
}

/** The id of a call in the reply that a thread is waiting for. It follows from its place, so a replay repeats it. */
export function callIdAt(thread: Thread, index: number): string {
  return `${thread.id}.${thread.messageCount}-${index}`;
}
