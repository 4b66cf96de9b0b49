/** The most tools that one request may carry, built-ins included. OpenAI's cap, which is the lowest. */
export const MAX_TOOLS = 128;

/** Model calls in one round, unless `maxTurns` says otherwise. */
export const DEFAULT_MAX_TURNS = 25;

/** An input above this many characters stays out of the prompt, unless `autoUpgrade` says otherwise. */
export const DEFAULT_INPUT_CHARS = 8_000;

/** A tool result above this many characters stays out of the transcript. */
export const MAX_RESULT_CHARS = 20_000;

/** The longest delay that timers hold; a longer one would fire at once. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Caps on a whole tree for one `forward`, unless `limits` says otherwise. */
export const DEFAULT_LIMITS = { modelCalls: 500, depth: 8, children: 64 } as const;
