// What the console's server sends to its page.

import type { WatchEvent } from "../../../runtime/api/events.js";
import type { PromptMessage, ResponsePart } from "../../../runtime/api/models.js";
import type { ChildSummary, InputRequest, Path, SessionRound, Status, Usage } from "../../../runtime/api/sessions.js";
import type { ToolSpec } from "../../../runtime/contract/definition.js";
import type { JsonObject, JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import type { Diagnostic } from "../../diagnostics/reporter.js";
import type { FlowChart } from "../../reports/flow-chart.js";
import type { RecordedCase } from "../test-runner/recording/index.js";
import type { Finding } from "../test-runner/verdict.js";

export interface AgentSummary {
  readonly name: string;
  readonly file: string;
  readonly description: string | undefined;
  readonly isFlow: boolean;
  readonly functionCount: number;
  readonly children: readonly { readonly name: string; readonly isPersistent: boolean }[];
}

export interface CaseSummary {
  readonly id: string;
  readonly name: string;
  readonly file: string;
  readonly agent: string;
}

/** The latest build that had no error. */
export interface ProjectView {
  readonly agents: readonly AgentSummary[];
  readonly cases: readonly CaseSummary[];
  readonly evals: readonly string[];
  readonly presets: readonly string[];
}

export interface AgentDetail extends AgentSummary {
  readonly signature: string;
  readonly input: JsonSchema;
  readonly context: JsonSchema | undefined;
  /** `image` or `audio`, by input. */
  readonly mediaKinds: Readonly<Record<string, string>>;
  readonly functions: readonly { readonly name: string; readonly needsApproval: boolean }[];
  readonly skills: readonly string[];
  /** A flow's steps. The id of an agent's node is its name after `agent:`. */
  readonly chart: FlowChart | undefined;
}

/** The state of the process that runs the project's code. `none` means that no build has loaded yet. */
export type RunnerStatus = "none" | "starting" | "ready" | "stalled";

export interface ConsoleState {
  readonly name: string;
  /** Rises with each build that has no error. It is 0 until there is one. */
  readonly build: number;
  readonly hasBuilt: boolean;
  readonly isBroken: boolean;
  /** The first of them, errors before warnings. */
  readonly diagnostics: readonly Diagnostic[];
  readonly diagnosticCount: number;
  readonly runner: RunnerStatus;
  /** Changes whenever another process takes over. */
  readonly runnerId: string;
  /** Why the latest build's code did not load. */
  readonly loadError: string | undefined;
  /** The latest error that the project's code threw outside any call, or how its process ended. */
  readonly crash: string | undefined;
}

export type Notice =
  | { readonly type: "state"; readonly state: ConsoleState }
  | { readonly type: "session"; readonly id: string }
  | { readonly type: "reports" };

/** Who replies in the model's place: the presets, the person at the page, or a test case. */
export type Mode = "live" | "manual" | "replay";

/** For each mode that a person can choose, what keeps it from running. */
export type Readiness = Partial<Record<Exclude<Mode, "replay">, string>>;

export interface SessionInfo {
  readonly id: string;
  readonly agent: string;
  readonly mode: Mode;
  readonly title: string;
  readonly context: JsonObject;
  /** Once a replay has ended: all that made its case fail. */
  readonly findings?: readonly Finding[];
}

export interface ListedSession extends SessionInfo {
  readonly status: Status;
  readonly updatedAt: number;
}

export interface ModelPrompt {
  readonly prompt: readonly PromptMessage[];
  readonly tools: readonly ToolSpec[];
  readonly settings: JsonObject;
}

/** A call that waits for the person at the page: of the model, or of a function that has no handler. */
export type Turn = { readonly id: string; readonly path: Path } & (
  | ({ readonly kind: "model" } & ModelPrompt)
  | { readonly kind: "function"; readonly name: string; readonly arguments: JsonObject; readonly output: JsonSchema }
);

export interface TurnReply {
  readonly text?: string;
  readonly calls?: readonly { readonly name: string; readonly arguments: JsonValue }[];
  readonly result?: JsonValue;
  readonly error?: string;
}

export interface ChatRound extends Omit<SessionRound, "turns" | "calls"> {
  readonly events: readonly WatchEvent[];
}

/** A session with one page of its rounds. */
export interface SessionView extends SessionInfo {
  readonly status: Status;
  readonly usage: Usage;
  readonly pending: readonly InputRequest[];
  readonly turns: readonly Turn[];
  readonly rounds: readonly ChatRound[];
  /** The result's schema for each request about an unknown outcome. */
  readonly results: Readonly<Record<string, JsonSchema>>;
  /** The persistent children, which may work on after the round that started them. */
  readonly children: readonly ChildSummary[];
  /** Why the session can only be read. */
  readonly problem: string | undefined;
}

/** One bar of a timeline. Times are milliseconds since the epoch. */
export interface Span {
  readonly id: string;
  readonly kind: "model" | "function" | "agent" | "question";
  /** The agent, the function, or the text of the question. */
  readonly name: string;
  readonly path: Path;
  /** For a model call: the runtime's id of the history that it continues. An inline child's is the id of its call. */
  readonly thread?: string;
  readonly startedAt: number;
  readonly endedAt?: number | undefined;
  /** Whether its time is mostly that of a person, who answers it or decides what becomes of it. */
  readonly isWait?: boolean;
  readonly error?: string | undefined;
  readonly inputTokens?: number | undefined;
  readonly outputTokens?: number | undefined;
  readonly cost?: number | undefined;
  readonly model?: string | undefined;
  readonly arguments?: JsonObject;
  readonly result?: JsonValue | undefined;
}

export interface TimelineRound extends Omit<SessionRound, "turns" | "calls" | "input" | "output"> {
  /** In order of time, with each child's work straight after the call that started it. */
  readonly spans: readonly Span[];
}

export interface ModelCall extends ModelPrompt {
  readonly reply: readonly ResponsePart[] | undefined;
}

export interface RecordRequest {
  readonly session: string;
  /** Relative to the project's root. */
  readonly file: string;
  readonly round?: number;
  readonly name?: string;
}

export interface EvalRequest {
  readonly file: string;
  /** A preset to run on, in place of the agent's own. */
  readonly model?: string;
  /** Runs the trials that are kept, too. */
  readonly fresh?: boolean;
}

export type RecordAnswer = RecordedCase | { readonly refusal: string };

export interface ReportRow {
  readonly name: string;
  readonly file: string;
  /** From 0 to 1. Absent when nothing could be judged. */
  readonly passRate: number | undefined;
  /** Such as "2 of 3 trials". */
  readonly note?: string;
  /** That of a trial which failed, if one did. */
  readonly output?: JsonObject | undefined;
  readonly findings: readonly Finding[];
}

export interface ReportSummary {
  readonly id: string;
  readonly kind: "tests" | "evals";
  readonly title: string;
  readonly startedAt: number;
  readonly status: "running" | "passed" | "failed" | "stopped";
  readonly passRate?: number | undefined;
}

/** One run of the tests or of an eval. */
export interface Report extends ReportSummary {
  readonly rows: readonly ReportRow[];
  readonly figures: readonly (readonly [label: string, value: string])[];
  /** The pass rate of each of an eval's assertions. */
  readonly assertions?: Report["figures"];
  /** How far it has come, or why it could not run. */
  readonly message?: string | undefined;
}
