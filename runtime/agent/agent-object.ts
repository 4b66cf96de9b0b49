import type { Agent, ForwardOptions, StartOptions } from "../api/agent.js";
import type { ToolTypes } from "../api/events.js";
import type { Limits } from "../api/options.js";
import type { ResumedRound, StartedRound } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import type { Executor } from "../driver/driver-pool.js";
import { DriverPool } from "../driver/driver-pool.js";
import { type AgentBindings, BINDINGS } from "../effects/bindings.js";
import type { RunnerParts } from "../effects/runner.js";
import { featuresOf } from "../features/registry.js";
import { checkedLimits, checkOptions } from "./checks.js";
import { eventStream } from "./event-stream.js";
import { checkedRequest, forwardAlone, withSessionId } from "./request.js";
import type { SessionMethods } from "./session-methods.js";

/** The parts of the runtime that most runs never reach. `all-parts.ts` has them at hand, and `split-agent.ts` loads them. */
export interface Parts extends RunnerParts {
  sessionMethods(pool: DriverPool, limits: Limits): SessionMethods;
}

/** The object that users hold. It is the same wherever the effects run. */
export function agentObject<Input, Output, Context, Tools extends ToolTypes>(
  bindings: AgentBindings,
  executor: Executor,
  parts: Parts,
): Agent<Input, Output, Context, Tools> {
  const { definition } = bindings.root;
  const limits = checkedLimits(bindings);
  const pool = new DriverPool(bindings, executor, parts);
  const { forward: forwardInSession, resume, ...others } = parts.sessionMethods(pool, limits);
  const forward = async (
    input: unknown,
    options: ForwardOptions = {},
    method: "forward" | "start" = "forward",
  ): Promise<JsonObject> => {
    checkOptions(method, options);
    const request = checkedRequest(definition, input, options);
    return await (options.sessionId === undefined
      ? forwardAlone(pool, limits, request)
      : forwardInSession(request, method === "start"));
  };
  const agent: Agent<JsonObject, JsonObject> = {
    definition,
    forward: (input, options?: ForwardOptions) => forward(input, options),
    streamingForward: (input, options?: ForwardOptions) => eventStream(options, (observed) => forward(input, observed)),
    resume: (options) => resume(options),
    streamingResume: (options) => eventStream(options, (observed) => resume(observed)),
    async start(input, options?: StartOptions) {
      const { sessionId, round } = await forward(input, withSessionId(options), "start");
      return { sessionId, round } as StartedRound;
    },
    startResume: (options) => resume(options, "startResume") as Promise<ResumedRound>,
    ...(others as Pick<Agent<JsonObject, JsonObject>, keyof typeof others>),
    rankModules: (text) => featuresOf(definition).flatMap((feature) => feature.rankModules?.(definition, text) ?? []),
    async close(options) {
      checkOptions("close", options);
      await pool.close(options?.graceMs);
    },
  };
  // Inputs and outputs are validated against the schemas that the generated types came from.
  return Object.defineProperty(agent as unknown as Agent<Input, Output, Context, Tools>, BINDINGS, { value: bindings });
}
