// What the types and the text of an AI SDK tool say about it. Its real schema is known only when the agent runs.

import { ts } from "ts-morph";
import { DEFAULTED } from "../../runtime/contract/ai-sdk.js";
import { isObject, type JsonObject } from "../../runtime/contract/json.js";
import type { HandlerFacts, ToolFacts } from "../analysis/functions/handlers.js";
import { diagnostic } from "../diagnostics/reporter.js";
import { quote } from "../diagnostics/wording.js";
import { MAX_NESTING } from "../model/limits.js";
import { selfContained } from "../model/references.js";
import { fieldsOf, resolved, type Schema } from "../model/schemas.js";
import type { HandlerFiles } from "./programs.js";
import { Expressions, type ToolDefinition } from "./tool-definition.js";
import { type Declaration, isAbsent, partsOf, TypeSchemas, UNRESOLVED } from "./type-schema.js";

/** The factories of tools that a provider describes to its models, and leaves to the client to run. */
const CLIENT_FACTORY = /^(bash|computer|textEditor|memory|localShell|applyPatch|customTool)/;

/** Zod's types that JSON lacks, each with what to write in its place. */
const NOT_JSON: ReadonlyMap<string, string> = new Map([
  ["date", "z.coerce.date()"],
  ["bigint", "z.coerce.bigint()"],
  ["set", "z.array()"],
  ["map", "z.record()"],
]);

/** Those of Zod 3, by their `typeName`. Its plain and coerced dates have one type, so the runtime converts for both. */
const NOT_JSON_IN_ZOD_3: ReadonlyMap<string, string> = new Map([
  ["ZodSet", "set"],
  ["ZodMap", "map"],
]);

/** A tool's own schema does the checking, so a type that JSON cannot carry is no mistake here: it is any value. */
class LooseSchemas extends TypeSchemas {
  override refuse(_site: Declaration, _problem: string, _hint: string, instance?: string): Schema {
    return instance === "Date" || instance === "URL" ? { type: "string" } : {};
  }
}

class ToolReader {
  readonly #checker: ts.TypeChecker;
  readonly #files: HandlerFiles;
  readonly #node: ts.Node;
  readonly expressions: Expressions;

  constructor(checker: ts.TypeChecker, files: HandlerFiles, node: ts.Node) {
    this.#checker = checker;
    this.#files = files;
    this.#node = node;
    this.expressions = new Expressions(checker);
  }

  /** The type at a path of properties, in the first member of a union that has it. */
  at(type: ts.Type | undefined, ...[name, ...rest]: string[]): ts.Type | undefined {
    if (!type || name === undefined) return type;
    for (const part of partsOf(type)) {
      const property = part.getProperty(name);
      const found = property && this.at(this.#checker.getTypeOfSymbol(property), ...rest);
      if (found && !partsOf(found).every(isAbsent)) return found;
    }
    return undefined;
  }

  /** The values that a schema takes, or gives once it has parsed them. */
  valuesOf(schema: ts.Type | undefined, side: "input" | "output"): ts.Type | undefined {
    return (!schema?.isUnion() && this.at(schema, "~standard", "types", side)) || this.at(schema, "_type");
  }

  #schema(type: ts.Type | undefined): Schema {
    const schemas = new LooseSchemas(this.#checker, this.#files, new Map());
    return type ? resolved(schemas.schema(type, { path: "", node: this.#node })) : {};
  }

  input(tool: ts.Type, written: ts.Node | undefined): JsonObject {
    const isJsonSchema = written && ts.isCallExpression(written) && /\bjsonSchema$/.test(written.expression.getText());
    const literal = isJsonSchema ? this.expressions.value(written.arguments[0]) : undefined;
    if (isObject(literal)) return literal;
    const parsed = this.#schema(this.valuesOf(this.at(tool, "inputSchema"), "output"));
    const own = written && this.valuesOf(this.#checker.getTypeAtLocation(written), "input");
    const given = own ? this.#schema(own) : parsed;
    const after = new Map(fieldsOf(parsed).map((field) => [field.name, field]));
    const fields = fieldsOf(given).map(({ name, schema, isRequired }) => {
      const field = after.get(name);
      // A coerced field takes anything, and the type that it becomes says more.
      const shown = Object.keys(schema).length === 0 && field ? field.schema : schema;
      return [name, !isRequired && field?.isRequired ? { ...shown, [DEFAULTED]: true } : shown];
    });
    return asJson(fields.length > 0 ? { ...given, properties: Object.fromEntries(fields) } : given);
  }

  /**
   * The first field of a Zod schema that no JSON can pass, with its path. One in a union or behind `preprocess` may still
   * be reached. `seen` ends the walk of a recursive schema.
   */
  impassableField(
    schema: ts.Type | undefined,
    path: readonly string[] = [],
    seen = new Set<ts.Type>(),
  ): { path: string; kind: string } | undefined {
    if (!schema || schema.isUnion() || seen.has(schema) || path.length > MAX_NESTING) return undefined;
    seen.add(schema);
    const definition = this.at(schema, "_zod", "def") ?? this.at(schema, "_def");
    const typeName = this.at(definition, "typeName");
    const oldKind = typeName?.isStringLiteral() && NOT_JSON_IN_ZOD_3.get(typeName.value);
    if (oldKind) return { path: path.join("."), kind: oldKind };
    const kind = this.at(definition, "type");
    if (kind?.isStringLiteral() && NOT_JSON.has(kind.value)) {
      const takesAnything = (this.valuesOf(schema, "input")?.flags ?? 0) & ts.TypeFlags.Unknown;
      const isCoerced = takesAnything || /Coerced/.test(schema.getSymbol()?.name ?? "");
      return isCoerced ? undefined : { path: path.join("."), kind: kind.value };
    }
    // Zod 3 has these two on the schema itself.
    const [shape, element] = ["shape", "element"].map((name) => this.at(typeName ? schema : definition, name));
    if (!shape) return this.impassableField(this.at(definition, "innerType") ?? element, path, seen);
    for (const { name } of shape.getProperties()) {
      const found = this.impassableField(this.at(shape, name), [...path, name], seen);
      if (found) return found;
    }
    return undefined;
  }

  output(tool: ts.Type): JsonObject | undefined {
    const [execute] = this.at(tool, "execute")?.getNonNullableType().getCallSignatures() ?? [];
    const declared = tool.getProperty("outputSchema");
    const type = declared
      ? this.valuesOf(this.at(tool, "outputSchema"), "output")
      : execute && this.#checker.getAwaitedType(execute.getReturnType());
    const schema = asJson(this.#schema(type));
    return Object.keys(schema).length > 0 ? schema : undefined;
  }

  runner(tool: ts.Type, { options, factory }: ToolDefinition): ToolFacts["runner"] {
    const has = (name: string): boolean => this.expressions.property(options, name) !== undefined;
    if (has("execute")) return "tool";
    const flag = tool.isUnion() ? undefined : this.at(tool, "isProviderExecuted");
    const stated = flag
      ? this.#checker.typeToString(flag)
      : this.expressions.value(this.expressions.property(options, "isProviderExecuted"));
    if (`${stated}` === "true") return "provider";
    if (factory === undefined && this.expressions.value(this.expressions.property(options, "type")) !== "provider")
      return options ? "host" : "tool";
    // OpenAI's shell runs at the provider once it is given a container.
    const isClients = `${stated}` === "false" || CLIENT_FACTORY.test(factory ?? "") || factory === "shell";
    return isClients && !has("environment") ? "host" : "provider";
  }
}

function asJson(schema: Schema): JsonObject {
  return JSON.parse(JSON.stringify(selfContained(schema)));
}

/** What to export in place of something that is no tool. */
function exportHint(name: string, type: ts.Type, reader: ToolReader): string {
  if (type.getCallSignatures().length > 0)
    return "Export what it returns, if it makes a tool. For a plain function, write `handler` in place of `tool`.";
  const member = type.getProperties().find((property) => reader.at(type, property.name, "inputSchema"));
  return member
    ? `It is a set of tools. Export each, as in ${quote(`export const { ${member.name} } = ${name}`)}, and give each an entry.`
    : "Export the result of `tool({ inputSchema, execute })`, from version 6 or 7 of `ai`.";
}

/** `node` is the export's name, for messages, and `doc` its doc comment. */
export function readTool(
  symbol: ts.Symbol,
  node: ts.Node,
  doc: string | undefined,
  checker: ts.TypeChecker,
  files: HandlerFiles,
): HandlerFacts {
  const type = checker.getTypeOfSymbol(symbol);
  const reader = new ToolReader(checker, files, node);
  const refuse = (problem: string, hint: string): HandlerFacts => ({
    exists: true,
    problems: [diagnostic("invalid-handler", files.at(node), `${quote(symbol.name)} ${problem}`, { hint })],
  });
  if (type.flags & ts.TypeFlags.Any)
    return refuse(
      UNRESOLVED,
      "Install `ai` and the schema's library, and run `tsc`: a type error in a tool leaves it without a type.",
    );
  if (!reader.at(type, "inputSchema")) {
    return refuse("is not an AI SDK tool.", exportHint(symbol.name, type, reader));
  }
  const { expressions } = reader;
  const definition = symbol.valueDeclaration ? expressions.definition(symbol.valueDeclaration) : {};
  const option = (name: string): ts.Node | undefined => expressions.property(definition.options, name);
  const [written, asks] = [option("inputSchema"), option("needsApproval")];
  const description = expressions.value(option("description"));
  const approval = asks && expressions.value(asks);
  const schema = written && checker.getTypeAtLocation(written);
  const field = reader.impassableField(schema);
  if (field) {
    return refuse(
      `takes ${quote(field.path)} as a ${quote(`z.${field.kind}()`)}, which no JSON from a model can pass.`,
      `Write ${quote(NOT_JSON.get(field.kind) ?? "")}.`,
    );
  }
  const isBareZod =
    (reader.at(schema, "_def") ?? reader.at(schema, "_zod")) && !reader.at(schema, "~standard", "jsonSchema");
  const input = reader.input(type, written);
  const isObjectLike = input.type === "object" || Object.keys(input).length === 0;
  return {
    exists: true,
    description: typeof description === "string" ? description : doc,
    problems: [],
    tool: {
      // A provider describes its own tools to the model, and some take one of several forms.
      inputSchema: definition.factory !== undefined && !isObjectLike ? {} : input,
      outputSchema: reader.output(type),
      runner: reader.runner(type, definition),
      isProviderDefined: definition.factory !== undefined,
      needsApproval: asks && approval !== false ? (approval === true ? "required" : "conditional") : undefined,
      sdk: isBareZod ? definition.sdk : undefined,
    },
  };
}
