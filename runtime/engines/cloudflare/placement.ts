import { agentObject } from "../../agent/agent-object.js";
import { ALL_PARTS } from "../../agent/all-parts.js";
import type { Agent, AnyAgent } from "../../api/agent.js";
import type { JsonObject } from "../../contract/json.js";
import type { Executor } from "../../driver/driver-pool.js";
import { ProcessDriver } from "../../driver/process-driver.js";
import type { SessionStore } from "../../stores/store.js";
import { bindingsOverStore, type Engine, engineAgent } from "../jobs/engine-driver.js";
import type { Instances } from "./instances.js";
import type { ObjectStore } from "./object-store.js";

export type ServedAgent = Agent<JsonObject, JsonObject>;

/** Where the effects of an object's sessions run. */
export interface Placement {
  serve(agent: AnyAgent): ServedAgent;
  /** The agent whose `recover` the alarm calls, if this alarm should. */
  rescuer(agent: AnyAgent, served: ServedAgent): ServedAgent | undefined;
  isMoving(): Promise<boolean>;
  /** No session has work in flight. */
  rest(): void;
}

/** A run here outlives its caller, and the alarm may have taken it over before the caller is back: so a resume joins it. */
class ObjectDriver extends ProcessDriver {
  override isBusy(): boolean {
    return false;
  }
}

/** Every commit is made in this object, so a poll has little to find. */
const inObject: Executor = { pollMs: 1000, createDriver: (...args) => new ObjectDriver(...args) };

export function objectPlacement(store: ObjectStore): Placement {
  return {
    serve: (agent) => agentObject(bindingsOverStore(agent, store), inObject, ALL_PARTS),
    rescuer: (_agent, served) => served,
    isMoving: async () => store.isLeased(),
    rest: () => undefined,
  };
}

export function workflowPlacement(store: SessionStore, instances: Instances): Placement {
  // The alarm starts a job that a crash kept from starting. It leaves one that an operator may have stopped on purpose.
  const cautious: Engine = {
    launch: (launch) => instances.launch(launch),
    status: async (jobId) => ((await instances.status(jobId)) === "unknown" ? "unknown" : "running"),
  };
  const rescued = new Set<AnyAgent>();
  return {
    serve: (agent) => engineAgent(agent as ServedAgent, instances, store),
    rescuer(agent) {
      if (rescued.has(agent)) return undefined;
      rescued.add(agent);
      return engineAgent(agent as ServedAgent, cautious, store);
    },
    isMoving: () => instances.isAnyRunning(),
    rest: () => instances.forget(),
  };
}
