import { configSchema, lockSchema } from "./config.js";
import { evalSchema } from "./evals.js";
import { agentSchema, moduleSchema, typesSchema } from "./sources.js";
import { testSchema } from "./tests.js";

/** The schema of each kind of file. Each is published, self-contained, as `schemas/<kind>.schema.json`. */
export const SCHEMAS = {
  agent: agentSchema,
  module: moduleSchema,
  types: typesSchema,
  config: configSchema,
  lock: lockSchema,
  test: testSchema,
  eval: evalSchema,
} as const;

export type FileKind = keyof typeof SCHEMAS;

export const AJV_OPTIONS = {
  allErrors: true,
  verbose: true,
  strict: false,
  strictNumbers: true,
  messages: false,
  ownProperties: true,
} as const;
