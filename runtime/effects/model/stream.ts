// A provider's stream, collected into what `doGenerate` would have returned.

import type { ModelResponse, ResponsePart } from "../../api/models.js";
import type { LazySignal } from "../../support/async.js";
import { describeError } from "../../support/unknown.js";
import { CutOff } from "./provider-errors.js";

export type StreamPart = ResponsePart & Partial<ModelResponse> & { id?: string; delta?: string };

interface Block extends ResponsePart {
  text: string;
  providerMetadata?: object | undefined;
}

/** The kind of block that each type of part belongs to. */
const KINDS = new Map(
  ["text", "reasoning"].flatMap((kind) => ["start", "delta", "end"].map((stage) => [`${kind}-${stage}`, kind])),
);
const WHOLE_PARTS = ["tool-call", "tool-result", "file", "reasoning-file", "custom", "source"];

/** Resolves to nothing for a stream without a single part, which only a stand-in for `doStream` gives. */
export async function collectStream(
  stream: ReadableStream<StreamPart>,
  signal: LazySignal,
  onPart: (part: StreamPart) => void,
): Promise<ModelResponse | undefined> {
  const content: ResponsePart[] = [];
  const texts = new Map<string | undefined, Block>();
  const thoughts = new Map<string | undefined, Block>();
  let end: StreamPart | undefined;
  let isEmpty = true;
  const reader = stream.getReader();
  const cancel = (): void => void reader.cancel().catch(() => undefined);
  signal.addEventListener("abort", cancel);
  try {
    for (;;) {
      let part: StreamPart | undefined;
      try {
        part = (await reader.read()).value;
      } catch (cause) {
        throw new CutOff(`The stream broke: ${describeError(cause)}`, { cause });
      }
      signal.throwIfAborted();
      if (!part) break;
      isEmpty = false;
      onPart(part);
      const { type, id, delta = "" } = part;
      const kind = KINDS.get(type);
      if (kind) {
        const open = kind === "text" ? texts : thoughts;
        let block = open.get(id);
        if (!block || type.endsWith("start")) {
          block = { type: kind, text: "" };
          open.set(id, block);
          content.push(block);
        }
        block.text += delta;
        block.providerMetadata = part.providerMetadata ?? block.providerMetadata;
      } else if (WHOLE_PARTS.includes(type)) content.push(part);
      else if (type === "finish") end = part;
      else if (type === "error") throw part.error;
    }
  } catch (error) {
    cancel();
    throw error;
  }
  if (isEmpty) return undefined;
  const { finishReason, usage = {} } = end ?? {};
  // Provider packages report a connection that closed early as one of these, with no reason from the server.
  if (!finishReason || (/other|error|interrupted/.test(finishReason.unified) && finishReason.raw === undefined)) {
    const hint = content.length > 0 ? "" : " If the server cannot stream, set stream: false.";
    throw new CutOff(`The stream ended before the model had finished.${hint}`);
  }
  return { content, finishReason, usage };
}
