import type { Agent, ForwardOptions } from "../api/agent.js";
import type { Session } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { type Executor, SessionManager } from "../driver/session-manager.js";
import { type AgentBindings, BINDINGS } from "../effects/bindings.js";
import { featuresOf } from "../features/registry.js";
import { checkedLimits, checkOptions } from "./checks.js";
import { eventStream } from "./event-stream.js";
import { recover } from "./recovery.js";
import { forward, resume } from "./rounds.js";
import { abortSession, deleteSession, getSession, listSessions } from "./sessions.js";

/** The object that users hold. It is the same wherever the effects run. */
export function agentObject<Input, Output, Context>(
  bindings: AgentBindings,
  executor: Executor,
): Agent<Input, Output, Context> {
  const { definition } = bindings.root;
  const limits = checkedLimits(bindings);
  const manager = new SessionManager(bindings, executor);
  const agent: Agent<JsonObject, JsonObject> = {
    definition,
    forward: (input, options?: ForwardOptions) => forward(manager, limits, input, options),
    streamingForward: (input, options?: ForwardOptions) =>
      eventStream(options, (observed) => forward(manager, limits, input, observed)),
    resume: (options) => resume(manager, options),
    streamingResume: (options) => eventStream(options, (observed) => resume(manager, observed)),
    getSession: <Of>(...args: Parameters<typeof agent.abort>) =>
      getSession(manager, ...args) as Promise<Session<Of> | undefined>,
    listSessions: (options) => listSessions(manager, options),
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
  return Object.defineProperty(agent as unknown as Agent<Input, Output, Context>, BINDINGS, { value: bindings });
}
