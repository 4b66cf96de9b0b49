import { gate } from "./runs.js";

/** Reads an iterator to its end, adding to `events`. */
export async function collect(iterator, events = []) {
  for await (const event of iterator) events.push(event);
  return events;
}

/** Reads up to an event of this type, and leaves the iterator open. */
export async function until(iterator, type: string) {
  const events = [];
  while (events.at(-1)?.type !== type) {
    const { done, value } = await iterator.next();
    if (done) throw new Error(`The events ended without ${type}: ${types(events)}`);
    events.push(value);
  }
  return events;
}

export function types(events): string[] {
  return events.map(({ type }) => type);
}

/** The text that a page would show, by the rule in docs/attaching.md. */
export function joined(events, type = "text-delta"): string {
  let [earlier, turn] = ["", ""];
  for (const event of events) {
    if (event.type === "turn-start") [earlier, turn] = [earlier + turn, ""];
    else if (event.type === "retry" && event.path.length === 1) turn = "";
    else if (event.type === type) turn += event.text;
  }
  return earlier + turn;
}

/** A model whose streams the test writes. Each method waits for a model call, and then until its parts have been read. */
export function pacedModel() {
  let next = gate();
  const write = async (parts, isLast = false) => {
    const controller = await next.reached;
    if (isLast) next = gate();
    for (const part of parts) controller.enqueue(part);
    if (isLast) controller.close();
    await new Promise((resolve) => setImmediate(resolve));
  };
  const outage = {
    message: "Overloaded",
    statusCode: 529,
    isRetryable: true,
    responseHeaders: { "retry-after-ms": "0" },
  };
  return {
    specificationVersion: "v3",
    provider: "paced",
    modelId: "paced",
    doGenerate: () => Promise.reject(new Error("This model only streams.")),
    doStream: async () => ({ stream: new ReadableStream({ start: (controller) => void next.wait(controller) }) }),
    say: (...pieces) =>
      write(pieces.map((delta) => (typeof delta === "string" ? { type: "text-delta", id: "0", delta } : delta))),
    end: () => write([{ type: "finish", finishReason: { unified: "stop", raw: "stop" } }], true),
    fail: () => write([{ type: "error", error: outage }], true),
  };
}
