import { DurableObject } from "cloudflare:workers";
import type { AnyAgent } from "../../api/agent.js";
import type { ListedSession, SessionFilter } from "../../stores/store.js";
import type { Launch } from "../jobs/job.js";
import { findListings, putListings } from "./directory.js";
import type { ObjectNamespace, WorkflowBinding } from "./platform.js";
import {
  type Listing,
  type ObjectCall,
  type ObjectMethods,
  type Packed,
  type RemoteCall,
  type RemoteStore,
  unpack,
} from "./protocol.js";
import { ServedStore } from "./remote-store.js";
import { ServedCall } from "./served-call.js";
import { SessionSupervisor } from "./supervisor.js";

/**
 * The Durable Object that holds sessions. It needs SQLite storage, and owns that storage and the alarm. Workers reach it
 * through `durableAgent`: the methods below are how, and are not for users to call.
 */
export abstract class AgentObject<Env = unknown> extends DurableObject<Env> implements ObjectMethods {
  /** The root agents, from their generated factories. A `store` in their options is not used. */
  protected abstract readonly agents: readonly AnyAgent[];
  /** The binding of this very class. */
  protected abstract readonly objects: ObjectNamespace;
  /** The binding of an `AgentWorkflow`, to run the model and tool calls there and not in this object. */
  protected readonly workflow: WorkflowBinding | undefined;
  #started: SessionSupervisor | undefined;

  /** Made on first use, since a subclass's fields are set after this class's constructor. */
  get #supervisor(): SessionSupervisor {
    this.#started ??= new SessionSupervisor(this.ctx, {
      agents: this.agents,
      objects: this.objects,
      workflow: this.workflow,
    });
    return this.#started;
  }

  async alarm(): Promise<void> {
    await this.#supervisor.alarm();
  }

  async startCall(packed: Packed): Promise<RemoteCall> {
    const call = await unpack<ObjectCall>(packed);
    return new ServedCall(call, (observers) => this.#supervisor.call(call, observers));
  }

  async openStore(): Promise<RemoteStore> {
    return new ServedStore(this.#supervisor.store);
  }

  async launchInstance(id: string, launch: Launch): Promise<void> {
    await this.#supervisor.instances?.launch(launch, id);
  }

  async putListings(listings: readonly Listing[]): Promise<void> {
    putListings(this.#supervisor.db, listings);
  }

  async findListings(filter: SessionFilter): Promise<ListedSession[]> {
    return findListings(this.#supervisor.db, filter);
  }
}
