import type { Agent, ForwardOptions, StartOptions } from "../api/agent.js";
import type { ToolTypes } from "../api/events.js";
import type { ResumedRound, Session, StartedRound } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { type Executor, SessionManager } from "../driver/session-manager.js";
import { type AgentBindings, BINDINGS } from "../effects/bindings.js";
import { featuresOf } from "../features/registry.js";
import { fromStore } from "../stores/failures.js";
import { checkedLimits, checkOptions } from "./checks.js";
import { eventStream } from "./event-stream.js";
import { deleteSessions, type ListStored, listSessions } from "./listing.js";
import { recover } from "./recovery.js";
import { forward, resume, withSessionId } from "./rounds.js";
import { abortSession, deleteSession, getSession, removeSession } from "./sessions.js";
import { watch } from "./watch.js";

/** The object that users hold. It is the same wherever the effects run. */
export function agentObject<Input, Output, Context, Tools extends ToolTypes>(
  bindings: AgentBindings,
  executor: Executor,
): Agent<Input, Output, Context, Tools> {
  const { definition } = bindings.root;
  const limits = checkedLimits(bindings);
  const manager = new SessionManager(bindings, executor);
  const list: ListStored = (filter) => fromStore(() => manager.store.list({ ...filter, agent: definition.name }));
  const agent: Agent<JsonObject, JsonObject> = {
    definition,
    forward: (input, options?: ForwardOptions) => forward(manager, limits, input, options),
    streamingForward: (input, options?: ForwardOptions) =>
      eventStream(options, (observed) => forward(manager, limits, input, observed)),
    resume: (options) => resume(manager, options),
    streamingResume: (options) => eventStream(options, (observed) => resume(manager, observed)),
    async start(input, options?: StartOptions) {
      const { sessionId, round } = await forward(manager, limits, input, withSessionId(options), "start");
      return { sessionId, round } as StartedRound;
    },
    startResume: (options) => resume(manager, options, "startResume") as Promise<ResumedRound>,
    watch: (id, options) => watch(manager, id, options),
    getSession: <Of, From>(...args: Parameters<typeof agent.abort>) =>
      getSession(manager, ...args) as Promise<Session<Of, From> | undefined>,
    listSessions: (options) => listSessions(list, options),
    deleteSessions: (options) => deleteSessions(list, (key, before) => removeSession(manager, key, before), options),
    deleteSession: (id, options) => deleteSession(manager, id, options),
    abort: (id, options) => abortSession(manager, id, options),
    recover: (options) => recover(manager, options),
    rankModules: (text) => featuresOf(definition).flatMap((feature) => feature.rankModules?.(definition, text) ?? []),
    async close(options) {
      checkOptions("close", options);
      await manager.close(options?.graceMs);
    },
  };
  // Inputs and outputs are validated against the schemas that the generated types came from.
  return Object.defineProperty(agent as unknown as Agent<Input, Output, Context, Tools>, BINDINGS, { value: bindings });
}
