// Reads a case's calls from its session. No event tells of a child's built-in tools, or of what follows the root's end.

import { RUN_STOPPED } from "../../../runtime/contract/names.js";
import type { AgentDefinition, Session, SessionRound } from "../../../runtime/index.js";
import { propertiesOf } from "../../../runtime/support/unknown.js";
import { definitionsIn } from "../project/execution/set-up.js";
import { isBuiltIn, type Logged, type LoggedCall } from "./run-log.js";

/** The calls of the whole tree. Of built-in tools it gives those that failed, unless their agent was stopped. */
export async function storedCalls(
  root: AgentDefinition,
  sessionId: string,
  getSession: (sessionId: string) => Promise<Session | undefined>,
): Promise<LoggedCall[]> {
  const agents = definitionsIn(root);
  const found = new Map<string, LoggedCall>();
  const roundsOf = async (id: string): Promise<SessionRound[]> => (await getSession(id))?.rounds ?? [];
  const visit = async (source: Logged, rounds: readonly SessionRound[]): Promise<void> => {
    for (const { callId, name, arguments: args, result, error, children } of rounds.flatMap(({ calls }) => calls)) {
      const call = { ...source, name, ids: [callId], arguments: args, result, error };
      if (!isBuiltIn(agents.get(source.agent), name)) found.set(callId, call);
      else if (error !== undefined && !error.startsWith(RUN_STOPPED)) found.set(callId, { ...call, isBuiltIn: true });
      for (const child of children) {
        const instance = child.sessionId && String(propertiesOf(result).name ?? args.name);
        await visit({ agent: child.agent, instance }, child.sessionId ? await roundsOf(child.sessionId) : [child]);
      }
    }
  };
  await visit({ agent: root.name, instance: undefined }, await roundsOf(sessionId));
  return [...found.values()];
}
