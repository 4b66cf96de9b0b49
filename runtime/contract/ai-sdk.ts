// The AI SDK's tools, as far as the runtime reads them. The types are structural, so that they fit versions 6 and 7.

/** Marks an argument of an AI SDK tool that has a default, whose value the build cannot know. */
export const DEFAULTED = "x-defaulted";

/** What `tool()` returns, or a provider's tool factory. */
export interface AiSdkTool {
  readonly type?: string | undefined;
  readonly description?: string | ((options: never) => string) | undefined;
  readonly inputSchema?: unknown;
  readonly contextSchema?: unknown;
  readonly execute?: ((input: never, options: never) => unknown) | undefined;
  readonly needsApproval?: boolean | ((input: never, options: never) => unknown) | undefined;
  readonly toModelOutput?: ((options: never) => unknown) | undefined;
  readonly strict?: boolean | undefined;
  readonly inputExamples?: unknown;
  readonly providerOptions?: unknown;
  /** For a provider's tool: which one it is, and its settings. */
  readonly id?: string | undefined;
  readonly args?: unknown;
}
