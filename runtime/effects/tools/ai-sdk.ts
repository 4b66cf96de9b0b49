// Runs an AI SDK tool by its own rules.

import type { FilePart } from "../../api/models.js";
import type { RequestedAiSdkTool, RequestedFunction, RunContext } from "../../api/options.js";
import type { AiSdkTool } from "../../contract/ai-sdk.js";
import type { JsonObject, JsonSchema, JsonValue } from "../../contract/json.js";
import type { Shown } from "../../core/call-state.js";
import { outsideSchema } from "../../schema/outside.js";
import { copy } from "../../support/json.js";
import { asText } from "../../support/text.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import { textOfFile } from "../model/file-text.js";
import { fileSource } from "../model/files.js";
import { ArgumentsError, checkedArguments } from "./checked-arguments.js";
import { judged } from "./judged-arguments.js";
import { misfitOf, type OwnSchema, settled } from "./settled-arguments.js";
import type { HostCode, Tool } from "./toolbox.js";

interface Parsed {
  readonly value?: unknown;
  readonly issues?: readonly { readonly message: string; readonly path?: readonly unknown[] }[];
  readonly error?: Parsed & { readonly cause?: Parsed["issues"] };
}

/** A Standard Schema, or the result of the AI SDK's `jsonSchema()` or `zodSchema()`. */
interface GivenSchema {
  readonly "~standard"?: GivenSchema & { readonly jsonSchema?: { input(options: object): JsonSchema } };
  readonly jsonSchema?: unknown;
  validate?(value: unknown): Parsed | PromiseLike<Parsed>;
}

/** The JSON that Zod can coerce to each type that JSON lacks. */
const COERCED_FROM: { readonly [type: string]: JsonObject } = {
  date: { type: "string", format: "date-time" },
  bigint: { type: "string", pattern: "^-?\\d+$" },
};

/** One part of a Zod 4 schema, beside the JSON Schema that is being made of it. */
interface ZodPart {
  readonly zodSchema: { readonly _zod: { readonly def: { readonly type: string } } };
  readonly jsonSchema: object;
}

/** Zod and ArkType throw at a rule or a type that JSON Schema cannot state, unless they are told what to write instead. */
const LIBRARY_OPTIONS = {
  unrepresentable: "any",
  override: ({ zodSchema, jsonSchema }: ZodPart): unknown =>
    Object.assign(jsonSchema, COERCED_FROM[zodSchema._zod.def.type]),
  fallback: ({ base }: { readonly base: JsonSchema }): JsonSchema => base,
};

/** A function is a lazy schema, unless it is one of ArkType's. */
export function unwrapLazy(given: unknown): unknown {
  return typeof given === "function" && !("~standard" in given) ? given() : given;
}

export async function readSchema(given: unknown = { jsonSchema: { type: "object" } }): Promise<OwnSchema> {
  const schema = unwrapLazy(given) as GivenSchema;
  const standard = schema["~standard"];
  const describe = (): JsonSchema | undefined =>
    standard?.jsonSchema?.input({ target: "draft-07", libraryOptions: LIBRARY_OPTIONS });
  const described = standard ? describe() : await schema.jsonSchema;
  const json = described ? outsideSchema({ ...described, $schema: undefined }) : undefined;
  return {
    json,
    describe,
    async parse(value) {
      const parsed = await (standard ?? schema).validate?.(copy(value));
      const { error } = parsed ?? {};
      const issues = (parsed?.issues ?? error?.issues)?.map(({ path = [], message }) => ({
        path: path.map((step) => propertiesOf(step).key ?? step),
        message,
      }));
      if (issues) {
        const lines = issues.map(({ path, message }) => `${path.join(".")}${path.length > 0 ? ": " : ""}${message}`);
        throw new ArgumentsError(lines.join("; "), issues);
      }
      if (error) throw new ArgumentsError(describeError(error));
      return parsed ? parsed.value : checkedArguments(json ?? {}, value);
    },
  };
}

export function descriptionOf({ description }: AiSdkTool, { context }: RunContext): string | undefined {
  return typeof description === "function" ? description({ context } as never) : description;
}

/** A value as JSON, with what `JSON.stringify` would drop or refuse: a `Map`, a `Set` and a `bigint`. */
function toJson(value: unknown): JsonValue {
  const withEntries = (_key: string, part: unknown): unknown => {
    if (part instanceof Map && [...part.keys()].every((key) => typeof key === "string"))
      return Object.fromEntries(part);
    if (part instanceof Map || part instanceof Set) return [...part];
    return typeof part === "bigint" ? String(part) : part;
  };
  return JSON.parse(JSON.stringify(value ?? null, withEntries));
}

/** What `toModelOutput` gave, as a result and the files that go with it. */
function shownOutput(output: unknown): Shown {
  const { type, value = null, reason = value ?? "Denied." } = propertiesOf(output);
  if (/error|denied/.test(`${type}`)) return { shown: { error: asText(reason) } };
  if (type !== "content") return { shown: { value: toJson(value) } };
  const files: FilePart[] = [];
  const lines = (value as unknown[]).map((part) => {
    const {
      type,
      text,
      data,
      url,
      mediaType = /image/.test(`${type}`) ? "image/*" : "application/pdf",
    } = propertiesOf(part);
    // A file may be inline text, or a reference that only one provider could read.
    const { text: inline = text, reference } = propertiesOf(data);
    if (inline !== undefined || reference || !(data ?? url)) return inline ?? `[${type}, not shown]`;
    const file: FilePart = { type: "file", mediaType: `${mediaType}`, ...fileSource(data ?? part) };
    // As text, it is redacted, measured and searched like any other.
    const content = textOfFile(file);
    if (content === undefined) files.push(file);
    return content ?? `[${mediaType}, attached]`;
  });
  return { shown: { value: lines.join("\n") }, files };
}

/** The parts of a `Tool` that an AI SDK tool decides. `bound` is the host's handler, which stands in for `execute`. */
export function ownRules(tool: AiSdkTool, schema: OwnSchema, bound?: HostCode): Partial<Tool> {
  const { parse } = schema;
  const {
    type,
    id,
    args,
    execute,
    needsApproval,
    toModelOutput,
    strict = false,
    inputExamples,
    providerOptions,
  } = tool;
  const callOwn = async (own: (input: never, options: never) => unknown, given: JsonObject, ctx: RunContext) => {
    const context = tool.contextSchema ? await (await readSchema(tool.contextSchema)).parse(ctx.context) : ctx.context;
    const options = {
      toolCallId: ctx.idempotencyKey,
      abortSignal: ctx.signal,
      messages: ctx.messages,
      context,
      experimental_context: context,
    };
    const input = await parse(given);
    ctx.signal.throwIfAborted();
    return own.call(tool, input as never, options as never);
  };
  return {
    // Each attempt parses the stored arguments afresh.
    input: { type: "object" },
    check: (sent) => settled(schema, sent),
    judged: (stored, sent) => judged(schema, stored, sent),
    misfit: (stored) => misfitOf(schema, stored),
    asks: needsApproval ? (given, ctx) => needsApproval === true || callOwn(needsApproval, given, ctx) : undefined,
    async handler(given, ctx) {
      if (bound) return parse(given).then(() => bound(given, ctx));
      if (!execute) throw new Error("This tool has no execute function.");
      let result = await callOwn(execute, given, ctx);
      if (Symbol.asyncIterator in propertiesOf(result)) {
        const steps = result as AsyncIterable<unknown>;
        result = undefined;
        for await (result of steps) ctx.signal.throwIfAborted();
      }
      return result;
    },
    toJson,
    present:
      toModelOutput &&
      (async (output, call) =>
        shownOutput(await toModelOutput({ toolCallId: call.id, input: await parse(call.arguments), output } as never))),
    offer: (spec) =>
      type === "provider" ? { type, id, name: spec.name, args } : { ...spec, strict, inputExamples, providerOptions },
  };
}

/** Whether the provider runs a tool itself, unless the host binds a handler. */
export function runsAtProvider({ type, execute }: AiSdkTool): boolean {
  return type === "provider" && !execute;
}

/** A tool from `requestFunctions` as a plain function, with the rules of its own. */
export async function requestedTool(
  { tool, ...given }: RequestedAiSdkTool,
  ctx: RunContext,
): Promise<[RequestedFunction, Partial<Tool>]> {
  const isProviders = tool.type === "provider";
  const schema = await readSchema(tool.inputSchema);
  if (!schema.json) throw new Error(`${given.name} needs a schema that gives JSON Schema, such as zodSchema() makes`);
  if (!given.handler && !tool.execute && (!runsAtProvider(tool) || given.approval || tool.needsApproval))
    throw new Error(`${given.name} has no execute, and so ${isProviders ? "takes no approval" : "needs a handler"}`);
  const rules = ownRules(tool, schema, given.handler);
  const plain: RequestedFunction = {
    description: descriptionOf(tool, ctx) || given.name,
    ...given,
    inputSchema: isProviders ? { type: "object" } : schema.json,
    handler: rules.handler as HostCode,
  };
  return [plain, rules];
}
