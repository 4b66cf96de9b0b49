/** The most tools that one request may carry, built-ins included. OpenAI's cap, which is the lowest. */
export const MAX_TOOLS = 128;

/** Model calls in one round, unless `maxTurns` says otherwise. */
export const DEFAULT_MAX_TURNS = 25;

/** An input above this many characters stays out of the prompt, unless `autoUpgrade` says otherwise. */
export const DEFAULT_INPUT_CHARS = 100_000;

/** A result above this many characters stays out of the transcript, unless `autoUpgrade` says otherwise. */
export const DEFAULT_RESULT_CHARS = 50_000;

/** The room that the results of one turn share. */
export const TURN_RESULT_CHARS = 200_000;

/** The longest text that the runtime itself gives as a result: an error, a schema listing or the sandbox's output. */
export const MAX_RESULT_CHARS = 20_000;

/** A reply with more calls than this is taken for a model that is stuck in a loop, and none of them runs. */
export const MAX_CALLS = 256;

/** How often one effect may be taken over from a dead owner, before it is taken for the cause of the deaths. */
export const MAX_TAKEOVERS = 5;

/** The longest delay that timers hold; a longer one would fire at once. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Caps on a whole tree for one `forward`, unless `limits` says otherwise. */
export const DEFAULT_LIMITS = { modelCalls: 500, depth: 8, children: 64, parallelCalls: 16, steps: 10_000 } as const;

/** Levels of YAML collections, and of objects in a type. */
export const MAX_NESTING = 64;

/** Fields in one signature or tool schema once its named types are written out. */
export const MAX_EXPANDED_FIELDS = 20_000;
