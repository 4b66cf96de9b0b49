import type { JsonSchema } from "../../../runtime/contract/json.js";
import { configSchema, lockSchema } from "./config.js";
import { agentSchema, moduleSchema, typesSchema } from "./sources.js";
import { testSchema } from "./tests.js";

export type FileKind = "agent" | "module" | "types" | "config" | "lock" | "test";

/** What Ajv validates with. Each is published, self-contained, as `schemas/<kind>.schema.json`. */
export const SCHEMAS: Readonly<Record<FileKind, JsonSchema>> = {
  agent: agentSchema,
  module: moduleSchema,
  types: typesSchema,
  config: configSchema,
  lock: lockSchema,
  test: testSchema,
};

export const AJV_OPTIONS = {
  allErrors: true,
  verbose: true,
  strict: false,
  strictNumbers: true,
  messages: false,
  ownProperties: true,
} as const;
