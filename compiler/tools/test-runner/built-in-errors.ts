// Finds the calls of built-in tools that failed in a case. It reads the session, since a child's send no events.

import { RUN_STOPPED } from "../../../runtime/contract/names.js";
import type { AgentDefinition, Session, SessionRound } from "../../../runtime/index.js";
import { propertiesOf } from "../../../runtime/support/unknown.js";
import { definitionsIn } from "../project/execution/set-up.js";
import { isBuiltIn, type Logged, type LoggedCall } from "./run-log.js";

/** Those of the whole tree, but for calls that were cut off because their agent was stopped. */
export async function builtInErrors(
  root: AgentDefinition,
  sessionId: string,
  getSession: (sessionId: string) => Promise<Session | undefined>,
): Promise<LoggedCall[]> {
  const agents = definitionsIn(root);
  const found = new Map<string, LoggedCall>();
  const roundsOf = async (id: string): Promise<SessionRound[]> => (await getSession(id))?.rounds ?? [];
  const visit = async (source: Logged, rounds: readonly SessionRound[]): Promise<void> => {
    for (const { callId, name, arguments: args, result, error, children } of rounds.flatMap(({ calls }) => calls)) {
      if (error !== undefined && !error.startsWith(RUN_STOPPED) && isBuiltIn(agents.get(source.agent), name))
        found.set(callId, { ...source, name, ids: [callId], arguments: args, error, isBuiltIn: true });
      for (const child of children) {
        const instance = child.sessionId && String(propertiesOf(result).name ?? args.name);
        await visit({ agent: child.agent, instance }, child.sessionId ? await roundsOf(child.sessionId) : [child]);
      }
    }
  };
  await visit({ agent: root.name, instance: undefined }, await roundsOf(sessionId));
  return [...found.values()];
}
