import type { Price, ToolSpec } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";

/**
 * An AI SDK language model of specification v3 or v4. The type is structural, so that it fits whichever version of
 * `@ai-sdk/provider` a provider package was built on.
 */
export interface LanguageModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  /** A model without it is asked for whole replies. */
  doStream?(options: never): PromiseLike<unknown>;
}

/** A host's model, with the settings that a preset has under the same names. */
export interface ConfiguredModel {
  readonly model: LanguageModel;
  readonly price?: Price | undefined;
  /** `false` sends no prompt cache marks. */
  readonly cache?: boolean | undefined;
  readonly maxRetries?: number | undefined;
  readonly contextWindow?: number | undefined;
}

/** A model, or a list in which each takes the calls that those before it could not serve. */
export type ModelOption = LanguageModel | ConfiguredModel | readonly (LanguageModel | ConfiguredModel)[];

interface WithProviderOptions {
  providerOptions?: JsonObject;
}

export interface TextPart extends WithProviderOptions {
  type: "text" | "reasoning";
  text: string;
}

export interface FilePart extends WithProviderOptions {
  type: "file" | "reasoning-file";
  mediaType: string;
  /** Base64. Exactly one of `data` and `url` is set. */
  data?: string;
  url?: string;
}

/** A provider's own kind of content, which only it reads. */
export interface CustomPart extends WithProviderOptions {
  type: "custom";
  kind: string;
}

export interface ToolCallPart extends WithProviderOptions {
  type: "tool-call";
  toolCallId: string;
  toolName: string;
  input: JsonObject;
  /** Marks a call that the provider ran. Its result is a part of a reply too. */
  providerExecuted?: true;
}

export type ToolOutput =
  | { type: "json" | "error-json"; value: JsonValue }
  /** Only in a request: text and files, in the form of the model's specification. */
  | { type: "content"; value: JsonValue }
  | { type: "text" | "error-text"; value: string };

export interface ToolResultPart extends WithProviderOptions {
  type: "tool-result";
  toolCallId: string;
  toolName: string;
  output: ToolOutput;
  /** The media of the result. A provider gets it inside the result, or in a message after it. */
  files?: FilePart[];
}

export type AssistantPart = TextPart | FilePart | CustomPart | ToolCallPart | ToolResultPart;

export type Message =
  | { role: "user"; content: (TextPart | FilePart)[] }
  | { role: "assistant"; content: AssistantPart[] }
  | { role: "tool"; content: ToolResultPart[] };

/** In a request, a file part has the form that the model's specification gives it. */
export type PromptMessage = { role: "system"; content: string } | Message;

/** The AI SDK call options of one model call. Treat it as read-only, and pass `next` a changed copy. */
export interface ModelRequest {
  readonly prompt: readonly PromptMessage[];
  readonly tools: readonly (ToolSpec & { readonly type: "function"; readonly strict: boolean })[];
  readonly abortSignal: AbortSignal;
  readonly [setting: string]: unknown;
}

export interface ResponsePart {
  readonly type: string;
  readonly text?: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  /** The arguments, as JSON text. */
  readonly input?: string;
  readonly providerMetadata?: object | undefined;
  readonly [key: string]: unknown;
}

type Counts<Name extends string> = { readonly [Key in Name]?: number | undefined };

/** What `doGenerate` returns. A stream is collected into the same shape. */
export interface ModelResponse {
  readonly content: readonly ResponsePart[];
  readonly finishReason: { readonly unified: string; readonly raw?: string | undefined };
  readonly usage?: {
    readonly inputTokens?: Counts<"total" | "cacheRead" | "cacheWrite">;
    readonly outputTokens?: Counts<"total" | "reasoning">;
  };
  /** What the provider's package ignored or changed in the request. */
  readonly warnings?: readonly object[];
}
