import type { Agent, AnyAgent } from "../../api/agent.js";
import type { JsonObject } from "../../contract/json.js";
import { agentObject } from "../../host/agent-object.js";
import type { Executor } from "../../host/host.js";
import { LocalRun } from "../../host/local-run.js";
import type { SessionStore } from "../../stores/store.js";
import { type Engine, engineAgent, treeOverStore } from "../engine-run.js";
import type { Instances } from "./instances.js";
import type { ObjectStore } from "./object-store.js";

export type HostedAgent = Agent<JsonObject, JsonObject>;

/** Where the effects of an object's sessions run. */
export interface Driver {
  host(agent: AnyAgent): HostedAgent;
  /** The agent whose `recover` the alarm calls, if this alarm should. */
  rescuer(agent: AnyAgent, hosted: HostedAgent): HostedAgent | undefined;
  isMoving(): Promise<boolean>;
  /** No session has work in flight. */
  rest(): void;
}

/** A run here outlives its caller, and the alarm may have taken it over before the caller is back: so a resume joins it. */
class ObjectRun extends LocalRun {
  override isBusy(): boolean {
    return false;
  }
}

/** Every commit is made in this object, so a poll has little to find. */
const inObject: Executor = { pollMs: 1000, createRun: (host, target, home) => new ObjectRun(host, target, home) };

export function objectDriver(store: ObjectStore): Driver {
  return {
    host: (agent) => agentObject(treeOverStore(agent, store), inObject),
    rescuer: (_agent, hosted) => hosted,
    isMoving: async () => store.isLeased(),
    rest: () => undefined,
  };
}

export function workflowDriver(store: SessionStore, instances: Instances): Driver {
  // The alarm starts a job that a crash kept from starting. It leaves one that an operator may have stopped on purpose.
  const cautious: Engine = {
    launch: (launch) => instances.launch(launch),
    status: async (jobId) => ((await instances.status(jobId)) === "unknown" ? "unknown" : "running"),
  };
  const rescued = new Set<AnyAgent>();
  return {
    host: (agent) => engineAgent(agent as HostedAgent, instances, store),
    rescuer(agent) {
      if (rescued.has(agent)) return undefined;
      rescued.add(agent);
      return engineAgent(agent as HostedAgent, cautious, store);
    },
    isMoving: () => instances.isAnyRunning(),
    rest: () => instances.forget(),
  };
}
