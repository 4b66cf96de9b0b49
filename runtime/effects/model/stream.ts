import type { ModelResponse, ResponsePart } from "../../api/models.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { FINISH } from "../../contract/names.js";
import { describeError } from "../../support/unknown.js";
import type { EffectContext } from "../context.js";
import { BrokenStream } from "./provider-errors.js";

export type StreamPart = ResponsePart & Partial<ModelResponse> & { id?: string; delta?: string };

interface Block extends ResponsePart {
  text: string;
  providerMetadata?: object | undefined;
}

const WHOLE_PARTS = ["tool-call", "file", "reasoning-file", "custom"];

/** Collects a stream into what `doGenerate` would have returned, and sends its deltas on the way. */
export async function collectStream(
  context: EffectContext,
  stream: ReadableStream<StreamPart>,
  output: JsonSchema,
): Promise<ModelResponse> {
  const content: ResponsePart[] = [];
  const blocks = new Map<string, Block>();
  let finishing: { id: string | undefined; read: (delta: string) => void } | undefined;
  let end: StreamPart | undefined;
  const reader = stream.getReader();
  const cancel = (): Promise<void> => reader.cancel().catch(() => undefined);
  context.signal.addEventListener("abort", cancel);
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
        if (kind === "text" && delta) context.emit({ type: "text-delta", text: delta });
      } else if (type === "tool-input-start" && part.toolName === FINISH) {
        finishing = {
          id,
          read: partialOutputReader(output, (soFar) => context.emit({ type: "output-delta", output: soFar })),
        };
      } else if (type === "tool-input-delta" && id === finishing?.id) finishing?.read(delta);
      else if (WHOLE_PARTS.includes(type)) content.push(part);
      else if (type === "finish") end = part;
      else if (type === "error") throw part.error;
    }
  } finally {
    context.signal.removeEventListener("abort", cancel);
    void cancel();
  }
  const { finishReason, usage = {} } = end ?? {};
  // Provider packages report a connection that closed early as "other", with no reason from the server.
  if (!finishReason || (finishReason.unified === "other" && finishReason.raw === undefined)) {
    throw new BrokenStream("The stream ended before the model had finished.");
  }
  return { content, finishReason, usage };
}

/** The part of a value that already has its schema's type. Half a label, or half a number, is not a value yet. */
function typedPart(schema: JsonSchema | boolean | undefined, value: JsonValue): JsonValue | undefined {
  if (typeof schema !== "object") return undefined;
  if (schema.enum) return schema.enum.includes(value) ? value : undefined;
  switch (schema.type) {
    case undefined:
      return value;
    case "array":
      if (!Array.isArray(value)) return undefined;
      return value.map((item) => typedPart(schema.items as JsonSchema, item)).filter((item) => item !== undefined);
    case "object":
      if (!isObject(value)) return undefined;
      return Object.fromEntries(
        Object.entries(value).flatMap(([name, field]) => {
          const part = typedPart(schema.properties?.[name], field);
          return name !== "__proto__" && part !== undefined ? [[name, part]] : [];
        }),
      );
    default:
      return typeof value === (schema.type === "integer" ? "number" : schema.type) ? value : undefined;
  }
}

/** JSON text that is still arriving. */
class OpenJson {
  text = "";
  /** The brackets that would close it, innermost first. */
  closers = "";
  private inString = false;
  private escaped = false;
  /** Where the last whole token ends. A number is not whole until something follows it. */
  private wholeTo = 0;

  append(delta: string): void {
    for (const character of delta) {
      this.text += character;
      if (this.escaped) this.escaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.escaped = character === "\\";
      else if (character === "{" || character === "[") this.closers = (character === "{" ? "}" : "]") + this.closers;
      else if (character === "}" || character === "]") this.closers = this.closers.slice(1);
      if (!this.inString && '"{[]},'.includes(character)) this.wholeTo = this.text.length - Number(character === ",");
    }
  }

  /** Throws while the text ends in a key or an escape. */
  parse(): JsonValue {
    return JSON.parse((this.inString ? `${this.text}"` : this.text.slice(0, this.wholeTo)) + this.closers);
  }
}

/** Takes the arguments of `__finish__` piece by piece, and reports the output each time that it has grown. */
export function partialOutputReader(schema: JsonSchema, report: (output: JsonObject) => void): (delta: string) => void {
  const json = new OpenJson();
  let parsedLength = 0;
  let reported = "{}";
  return (delta) => {
    json.append(delta);
    const { length } = json.text;
    // Each parse reads the whole text, so a long one is parsed less often.
    if (length - parsedLength < length >> 7 && json.closers) return;
    parsedLength = length;
    try {
      const output = typedPart(schema, json.parse()) ?? {};
      const text = JSON.stringify(output);
      if (text !== reported) report(output as JsonObject);
      reported = text;
    } catch {
      // A later piece makes it readable, and the finished call is validated anyway.
    }
  };
}
