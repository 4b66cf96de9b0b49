import type { ModelResponse, ResponsePart } from "../api/models.js";
import type { JsonSchema } from "../contract/json.js";
import { FINISH } from "../contract/names.js";
import { describeError } from "../errors.js";
import { partialOutputReader } from "./partial-output.js";
import { BrokenStream } from "./provider-errors.js";
import type { Site } from "./site.js";

export type StreamPart = ResponsePart & Partial<ModelResponse> & { id?: string; delta?: string };

interface Block extends ResponsePart {
  text: string;
  providerMetadata?: object | undefined;
}

const WHOLE_PARTS = ["tool-call", "file", "reasoning-file", "custom"];

/** Collects a stream into what `doGenerate` would have returned, and sends its deltas on the way. */
export async function collectStream(
  site: Site,
  stream: ReadableStream<StreamPart>,
  output: JsonSchema,
): Promise<ModelResponse> {
  const content: ResponsePart[] = [];
  const blocks = new Map<string, Block>();
  let finishing: { id: string | undefined; read: (delta: string) => void } | undefined;
  let end: StreamPart | undefined;
  const reader = stream.getReader();
  const cancel = (): Promise<void> => reader.cancel().catch(() => undefined);
  site.signal.addEventListener("abort", cancel);
  try {
    for (;;) {
      const { value: part } = await reader.read().catch((cause: unknown) => {
        throw new BrokenStream(`The stream broke: ${describeError(cause)}`, { cause });
      });
      if (!part) break;
      const { type, id, delta = "" } = part;
      const kind = /^(text|reasoning)-(start|delta|end)$/.exec(type)?.[1];
      if (kind) {
        let block = blocks.get(kind + id);
        if (!block || type.endsWith("start")) {
          block = { type: kind, text: "" };
          blocks.set(kind + id, block);
          content.push(block);
        }
        block.text += delta;
        block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
        if (kind === "text" && delta) site.emit({ type: "text-delta", text: delta });
      } else if (type === "tool-input-start" && part.toolName === FINISH) {
        finishing = {
          id,
          read: partialOutputReader(output, (soFar) => site.emit({ type: "output-delta", output: soFar })),
        };
      } else if (type === "tool-input-delta" && id === finishing?.id) finishing?.read(delta);
      else if (WHOLE_PARTS.includes(type)) content.push(part);
      else if (type === "finish") end = part;
      else if (type === "error") throw part.error;
    }
  } finally {
    site.signal.removeEventListener("abort", cancel);
    void cancel();
  }
  const { finishReason, usage = {} } = end ?? {};
  // Provider packages report a connection that closed early as "other", with no reason from the server.
  if (!finishReason || (finishReason.unified === "other" && finishReason.raw === undefined)) {
    throw new BrokenStream("The stream ended before the model had finished.");
  }
  return { content, finishReason, usage };
}
