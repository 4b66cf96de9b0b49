export const MAX_FILE_BYTES = 10 * 1024 * 1024;

/** One file of an OpenAPI document. GitHub's has 13 MB. */
export const MAX_SPEC_BYTES = 64 * 1024 * 1024;

/** Words, signs and spaces in one YAML file. The parser keeps some hundred bytes for each. */
export const MAX_TOKENS = 3_000_000;

/** Values in one file once its aliases are expanded. */
export const MAX_EXPANDED_VALUES = 1_000_000;

/** Characters that aliases, or uses of named types, may bring into one file. */
export const MAX_EXPANDED_CHARS = MAX_FILE_BYTES;

/** Aliases in one file. The `yaml` package searches the whole file for each one's anchor. */
export const MAX_ALIASES = 10_000;

/** Named types that are all recursive through each other. */
export const MAX_RECURSIVE_TYPES = 256;

/** Characters that unrolling its recursive types may add to one schema for a model. */
export const MAX_UNROLLED_CHARS = 8_000;

/** Agents on one path from a parent down. */
export const MAX_AGENT_DEPTH = 256;

/** Characters in an agent's or a module's name, which becomes a file name. */
export const MAX_NAME_LENGTH = 128;

/** Characters in one expression, and levels of operators in it or of `{{#if}}` in a template. */
export const MAX_EXPRESSION_CHARS = 10_000;
export const MAX_EXPRESSION_DEPTH = 200;

/** Levels of lists and objects in a value that an expression makes. The validator refuses a deeper one. */
export const MAX_VALUE_DEPTH = 128;

/** Further tries of one step of a flow. */
export const MAX_RETRIES = 100;

/** One text file of a skill, and all of one skill's together. They become part of the agent's bundle. */
export const MAX_SKILL_FILE_BYTES = 2 * 1024 * 1024;
export const MAX_SKILL_BYTES = MAX_FILE_BYTES;

/** Files in one skill's folder, binary ones included. */
export const MAX_SKILL_FILES = 2_000;

/** Characters of one agent's prompt that its skills' names and descriptions may take. */
export const MAX_SKILL_LIST_CHARS = 200_000;
export { MAX_EXPANDED_FIELDS, MAX_NESTING } from "../../runtime/contract/limits.js";
