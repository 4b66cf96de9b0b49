import { RpcTarget } from "cloudflare:workers";
import type { AgentEvent } from "../../api/events.js";
import type { JsonObject } from "../../contract/json.js";
import type { Observers, Progress, UntypedAgent } from "../../remote/remote-agent.js";
import { type Settled, settle } from "../../remote/settled.js";
import { sleep } from "../../support/async.js";
import { type ObjectCall, type Packed, pack, type RemoteCall } from "./protocol.js";

/** How long `next` waits for events. Cloudflare reports that a caller has gone only while none of its calls is open. */
const LONG_POLL_MS = 2000;

/** How many of a watch's events wait for its caller before it stops reading more. */
const MAX_UNSENT = 200;

/** Whether a call has no use once its caller has gone. */
function needsCaller({ method, options }: ObjectCall): boolean {
  return method === "watch" || ((method === "forward" || method === "resume") && options.sessionId === undefined);
}

export async function performCall(agent: UntypedAgent, call: ObjectCall, observers: Observers): Promise<unknown> {
  const { signal, onEvent, drained } = observers;
  const options = { ...call.options, signal, ...(onEvent && call.method !== "watch" && { onEvent }) };
  switch (call.method) {
    case "forward":
    case "start":
      return agent[call.method](call.subject as JsonObject, options);
    case "resume":
    case "startResume":
      return agent[call.method](options);
    case "watch":
      for await (const event of agent.watch(call.subject as string, options)) {
        // The events that only end a watch travel like any other.
        onEvent?.(event as AgentEvent);
        await drained?.();
      }
      return undefined;
    case "recover":
      return agent.recover(call.options);
    default:
      return agent[call.method](call.subject as string, call.options);
  }
}

/** One call in progress, as its caller holds it. The caller pulls events, so they arrive in order and in batches. */
export class ServedCall extends RpcTarget implements RemoteCall {
  private readonly controller = new AbortController();
  private readonly needsCaller: boolean;
  /** Undefined once the caller has gone. */
  private events: AgentEvent[] | undefined = [];
  private settled: Settled | undefined;
  private waiting: AbortController | undefined;
  private onTaken = (): void => undefined;

  constructor(call: ObjectCall, work: (observers: Observers) => Promise<unknown>) {
    super();
    this.needsCaller = needsCaller(call);
    if (call.aborted) this.controller.abort();
    const onEvent = (event: AgentEvent): void => {
      this.events?.push(event);
      this.waiting?.abort();
    };
    const drained = (): Promise<void> =>
      new Promise((resolve) => {
        this.onTaken = resolve;
        if ((this.events?.length ?? 0) < MAX_UNSENT) resolve();
      });
    const observers = { signal: this.controller.signal, onEvent: call.listening ? onEvent : undefined, drained };
    void settle(() => work(observers), "engine-failed").then((settled) => {
      this.settled = settled;
      this.waiting?.abort();
    });
  }

  async next(): Promise<Packed> {
    if (!this.settled && this.events?.length === 0) {
      this.waiting = new AbortController();
      await sleep(LONG_POLL_MS, this.waiting.signal);
    }
    this.onTaken();
    return pack({ events: this.events?.splice(0) ?? [], settled: this.settled } satisfies Progress);
  }

  async abort(): Promise<void> {
    this.controller.abort();
  }

  /** The caller has gone. A stored run goes on; nobody could ever read the outcome of any other. */
  [Symbol.dispose](): void {
    this.events = undefined;
    if (this.needsCaller) this.controller.abort();
    this.onTaken();
  }
}
