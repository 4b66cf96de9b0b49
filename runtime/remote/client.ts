// `@agentc/core/client`: an agent object over a handler's routes. It takes only types from the generated code.

import type {
  Agent,
  AnyAgent,
  ForwardOptions,
  GetSessionOptions,
  ListSessionsOptions,
  ResumeOptions,
  WatchOptions,
} from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { AgentEvent, ToolTypes } from "../api/events.js";
import type { ResumedRound, SessionPage, StartedRound } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import type { PublicEvent, PublicSession } from "./http.js";
import { type ClientOptions, httpTransport } from "./http-transport.js";
import { remoteAgent } from "./remote-agent.js";

export { AgentError, InputRequiredError } from "../api/errors.js";
export type { ClientOptions, PublicEvent, PublicSession };

/** Options without those that the server's `auth` gives, and those that the routes do not take. */
type Own<Options> = Omit<Options, "scope" | "context" | "by" | "state" | HostOnly>;

type HostOnly = "note" | "supersede" | "keepUnknown" | "recap" | "filled" | "replies" | "deltas" | "live";

type RunOptions<Output, Tools extends ToolTypes> = Own<ForwardOptions<Output, never, Tools>>;

type ReplyOptions<Output, Tools extends ToolTypes> = Own<ResumeOptions<Output, never, Tools>>;

/** The members of an agent object that a client may use. Each works as it does there. */
export interface Client<Input = JsonObject, Output = JsonObject, Tools extends ToolTypes = ToolTypes> {
  forward(input: Input, options?: RunOptions<Output, Tools>): Promise<Output>;
  streamingForward(input: Input, options?: RunOptions<Output, Tools>): AsyncIterableIterator<AgentEvent<Output, Tools>>;
  resume(options: ReplyOptions<Output, Tools>): Promise<Output>;
  streamingResume(options: ReplyOptions<Output, Tools>): AsyncIterableIterator<AgentEvent<Output, Tools>>;
  start(input: Input, options?: Omit<RunOptions<Output, Tools>, "onEvent">): Promise<StartedRound>;
  startResume(options: Omit<ReplyOptions<Output, Tools>, "onEvent">): Promise<ResumedRound>;
  watch(sessionId: string, options?: Own<WatchOptions>): AsyncIterableIterator<PublicEvent<Output, Tools>>;
  getSession(id: string, options?: Own<GetSessionOptions>): Promise<PublicSession<Output, Input> | undefined>;
  listSessions(options?: Own<ListSessionsOptions>): Promise<SessionPage>;
  deleteSession(id: string): Promise<boolean>;
  abort(id: string): Promise<boolean>;
  /** Drops the open connections. Their runs go on. */
  close(): Promise<void>;
}

/** The client of an agent object's type, without the inputs that `auth` gives. */
export type ClientOf<Served, FromAuth extends string = never> =
  Served extends Agent<infer Input, infer Output, infer _Context, infer Tools extends ToolTypes>
    ? Client<Omit<Input, FromAuth>, Output, Tools>
    : Client;

/** `Served` is the type of the server's agent object, and `FromAuth` names the inputs that its `auth` gives. */
export function createClient<Served extends AnyAgent = AnyAgent, FromAuth extends string = never>(
  options: ClientOptions,
): ClientOf<Served, FromAuth> {
  if (options?.url === undefined || typeof options.agent !== "string") {
    throw new AgentError(
      "invalid-options",
      'createClient needs { url, agent }, such as { url: "/api", agent: "support" }.',
    );
  }
  const { recover: _recover, deleteSessions: _deleteSessions, ...client } = remoteAgent(httpTransport(options));
  // The server checks inputs and outputs against the schemas that these types came from.
  return client as unknown as ClientOf<Served, FromAuth>;
}
