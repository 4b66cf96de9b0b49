// Carries calls of an agent object over HTTP, for a caller that lives in another process. No Node built-ins here.

import { type Agent, AgentError, type AgentEvent, InputRequiredError, type JsonObject } from "@agentc/core";

/** The part of an agent object that the scenarios use. */
export type Client = Pick<
  Agent<JsonObject, JsonObject>,
  | "forward"
  | "streamingForward"
  | "resume"
  | "getSession"
  | "listSessions"
  | "abort"
  | "start"
  | "startResume"
  | "watch"
  | "deleteSessions"
> & { closeDuring(input: JsonObject, options: object): Promise<string[]> };

type Line = { event: AgentEvent } | { value?: unknown; cursor?: string } | { error: JsonObject };

/** Closes an agent once a run's handler has begun. Resolves to the codes that the run and a later one fail with. */
async function closeDuring(agent, input, options) {
  const codeOf = (run) => run.catch(({ code }) => code);
  let closing: Promise<void> | undefined;
  const onEvent = ({ type }) => {
    if (type === "custom") closing ??= agent.close({ graceMs: 60_000 });
  };
  const cutShort = await codeOf(agent.forward(input, { ...options, onEvent }));
  await closing;
  return [cutShort, await codeOf(agent.forward(input))];
}

/** Answers a request of `remoteClient` with lines of JSON: the events, then a value or an error. */
export async function serveCall(request: Request, agents: Record<string, Client>): Promise<Response> {
  const { agent, method, args, listen } = JSON.parse(await request.text());
  const encoder = new TextEncoder();
  const body = new ReadableStream({
    async start(controller) {
      const send = (line: Line) => controller.enqueue(encoder.encode(`${JSON.stringify(line)}\n`));
      if (listen) args.at(-1).onEvent = (event: AgentEvent) => send({ event });
      // A signal does not cross HTTP, and neither does undefined.
      const { abortAfterMs, undefinedKey, ...options } = args.at(-1) ?? {};
      if (abortAfterMs) args.splice(-1, 1, { ...options, signal: AbortSignal.timeout(abortAfterMs) });
      if (undefinedKey) args.splice(-1, 1, { ...options, [undefinedKey]: undefined });
      try {
        const result = method === "closeDuring" ? closeDuring(agents[agent], ...args) : agents[agent][method](...args);
        if (Symbol.asyncIterator in result) for await (const event of result) send({ event });
        const value = Symbol.asyncIterator in result ? undefined : await result;
        send({ value, cursor: value?.cursor });
      } catch (error) {
        // A class does not cross HTTP, so the check for it is made here.
        const typed = error instanceof InputRequiredError ? "paused" : error instanceof AgentError ? "agent" : "other";
        const { code, message, requests, sessionId, state, retryable, calls, usage } = error;
        send({ error: { typed, code, message, requests, sessionId, state, retryable, calls, usage } });
      }
      controller.close();
    },
  });
  // Without this header, workerd may hold lines back to compress them.
  return new Response(body, { headers: { "content-encoding": "identity" } });
}

function revive({
  typed,
  code,
  message,
  requests,
  sessionId,
  state,
  retryable,
  calls,
  usage,
}: ReturnType<typeof JSON.parse>) {
  if (typed === "paused") return new InputRequiredError(requests, sessionId === undefined ? { state } : { sessionId });
  return typed === "agent" ? new AgentError(code, message, { retryable, calls, usage }) : new Error(message);
}

/** `url` is asked for each call, since a restarted server has a new port. */
export function remoteClient(url: () => string, agent: string): Client {
  async function* exchange(method: string, args: unknown[], listen: boolean) {
    const response = await fetch(url(), { method: "POST", body: JSON.stringify({ agent, method, args, listen }) });
    if (!response.ok || !response.body) throw new Error(await response.text());
    let rest = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines.map((json) => JSON.parse(json))) {
        if (line.error) throw revive(line.error);
        if (line.cursor) Object.defineProperty(line.value, "cursor", { value: line.cursor });
        if (!line.event) return line.value;
        yield line.event;
      }
    }
    throw new Error("The caller's process ended before the call did.");
  }

  const call =
    (method: string) =>
    async (...args: unknown[]) => {
      const { onEvent } = args.at(-1) ?? {};
      const lines = exchange(method, args, onEvent !== undefined);
      for (;;) {
        const { done, value } = await lines.next();
        if (done) return value;
        onEvent(value);
      }
    };

  return {
    forward: call("forward"),
    streamingForward: (...args) => exchange("streamingForward", args, false),
    resume: call("resume"),
    getSession: call("getSession"),
    listSessions: call("listSessions"),
    start: call("start"),
    startResume: call("startResume"),
    watch: (...args) => exchange("watch", args, false),
    deleteSessions: call("deleteSessions"),
    abort: call("abort"),
    closeDuring: call("closeDuring"),
  };
}
