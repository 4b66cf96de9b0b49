import { agentObject } from "../../agent/agent-object.js";
import { ALL_PARTS } from "../../agent/all-parts.js";
import type { AnyAgent } from "../../api/agent.js";
import type { Executor } from "../../driver/driver-pool.js";
import { ProcessDriver } from "../../driver/process-driver.js";
import type { UntypedAgent } from "../../remote/remote-agent.js";
import type { SessionStore } from "../../stores/store.js";
import { bindingsOverStore, type Engine, engineAgent } from "../jobs/engine-driver.js";
import type { Instances } from "./instances.js";
import type { ObjectStore } from "./object-store.js";

/** Where the effects of an object's sessions run. */
export interface Placement {
  /** The agent object that callers' methods run on. */
  serve(agent: AnyAgent): UntypedAgent;
  /** The agent object whose `recover` the alarm calls. Undefined if this alarm should recover nothing. */
  agentToRecover(agent: AnyAgent, served: UntypedAgent): UntypedAgent | undefined;
  /** Whether anything is running the sessions' work. */
  isRunning(): Promise<boolean>;
  /** Called when no session has work in flight. */
  onIdle(): void;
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
    agentToRecover: (_agent, served) => served,
    isRunning: async () => store.isLeased(),
    onIdle: () => undefined,
  };
}

export function workflowPlacement(store: SessionStore, instances: Instances): Placement {
  // The alarm starts a job that a crash kept from starting. It leaves one that an operator may have stopped on purpose.
  const neverRestarting: Engine = {
    launch: (launch) => instances.launch(launch),
    status: async (jobId) => ((await instances.status(jobId)) === "unknown" ? "unknown" : "running"),
  };
  const recovered = new Set<AnyAgent>();
  return {
    serve: (agent) => engineAgent(agent as UntypedAgent, instances, store),
    agentToRecover(agent) {
      if (recovered.has(agent)) return undefined;
      recovered.add(agent);
      return engineAgent(agent as UntypedAgent, neverRestarting, store);
    },
    isRunning: () => instances.isAnyRunning(),
    onIdle: () => instances.forget(),
  };
}
