import { RpcTarget } from "cloudflare:workers";
import type { AgentEvent } from "../../api/events.js";
import type { JsonObject } from "../../contract/json.js";
import type { Observers, Progress } from "../../remote/remote-agent.js";
import { type Settled, settle } from "../../remote/settled.js";
import { sleep } from "../../support/async.js";
import type { ServedAgent } from "./placement.js";
import { type ObjectCall, type Packed, pack, type RemoteCall } from "./protocol.js";

/** Cloudflare tells of a caller that has gone only once no `next` of its is waiting. */
const LONGEST_WAIT_MS = 2000;

export function isTemporary({ method, options }: ObjectCall): boolean {
  return (method === "forward" || method === "resume") && options.sessionId === undefined;
}

export function performCall(agent: ServedAgent, call: ObjectCall, observers: Observers): Promise<unknown> {
  const options = { ...call.options, ...observers };
  switch (call.method) {
    case "forward":
      return agent.forward(call.subject as JsonObject, options);
    case "resume":
      return agent.resume(options);
    case "recover":
      return agent.recover(call.options);
    default:
      return agent[call.method](call.subject as string, call.options);
  }
}

/** One call in progress, as its caller holds it. The caller pulls events, so they arrive in order and in batches. */
export class ServedCall extends RpcTarget implements RemoteCall {
  private readonly controller = new AbortController();
  private readonly temporary: boolean;
  /** Undefined once the caller has gone. */
  private events: AgentEvent[] | undefined = [];
  private settled: Settled | undefined;
  private waiting: AbortController | undefined;

  constructor(call: ObjectCall, work: (observers: Observers) => Promise<unknown>) {
    super();
    this.temporary = isTemporary(call);
    if (call.aborted) this.controller.abort();
    const onEvent = (event: AgentEvent): void => {
      this.events?.push(event);
      this.waiting?.abort();
    };
    const observers = { signal: this.controller.signal, onEvent: call.listening ? onEvent : undefined };
    void settle(() => work(observers), "engine-failed").then((settled) => {
      this.settled = settled;
      this.waiting?.abort();
    });
  }

  async next(): Promise<Packed> {
    if (!this.settled && this.events?.length === 0) {
      this.waiting = new AbortController();
      await sleep(LONGEST_WAIT_MS, this.waiting.signal);
    }
    return pack({ events: this.events?.splice(0) ?? [], settled: this.settled } satisfies Progress);
  }

  async abort(): Promise<void> {
    this.controller.abort();
  }

  /** The caller has gone. A stored run goes on; nobody could ever read the outcome of any other. */
  [Symbol.dispose](): void {
    this.events = undefined;
    if (this.temporary) this.controller.abort();
  }
}
