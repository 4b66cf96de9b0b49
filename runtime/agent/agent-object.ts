import type { Agent, ForwardOptions } from "../api/agent.js";
import type { Session } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import { type Executor, SessionManager } from "../driver/session-manager.js";
import { type AgentBindings, BINDINGS } from "../effects/bindings.js";
import { checkedLimits } from "./checks.js";
import { eventStream } from "./event-stream.js";
import { forward, resume } from "./rounds.js";
import { abortSession, deleteSession, getSession, listSessions, recover } from "./sessions.js";

/** The object that users hold. It is the same wherever the effects run. */
export function agentObject<Input, Output, Context>(
  tree: AgentBindings,
  executor: Executor,
): Agent<Input, Output, Context> {
  const { definition } = tree.root;
  const limits = checkedLimits(tree);
  const host = new SessionManager(tree, executor);
  const agent: Agent<JsonObject, JsonObject> = {
    definition,
    forward: (input, options?: ForwardOptions) => forward(host, limits, input, options),
    streamingForward: (input, options?: ForwardOptions) =>
      eventStream(options, (observed) => forward(host, limits, input, observed)),
    resume: (options) => resume(host, options),
    streamingResume: (options) => eventStream(options, (observed) => resume(host, observed)),
    getSession: <Of>(...args: Parameters<typeof agent.abort>) =>
      getSession(host, ...args) as Promise<Session<Of> | undefined>,
    listSessions: (options) => listSessions(host, options),
    deleteSession: (id, options) => deleteSession(host, id, options),
    abort: (id, options) => abortSession(host, id, options),
    recover: (options) => recover(host, options),
    rankModules: (text) => definition.catalogue?.rankModules(definition, text) ?? [],
    close: () => host.close(),
  };
  // Inputs and outputs are validated against the schemas that the generated types came from.
  return Object.defineProperty(agent as unknown as Agent<Input, Output, Context>, BINDINGS, { value: tree });
}
