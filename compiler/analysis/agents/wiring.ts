import type { FilledInputs, ForwardTools } from "../../../runtime/contract/definition.js";
import { dottedName } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { didYouMean, listOf, quote, suggest } from "../../diagnostics/wording.js";
import { fieldsOf, type Schema } from "../../model/ir.js";
import { compareText } from "../../model/paths.js";
import { misplacedHint } from "../../syntax/key-hints.js";
import type { Fill, Member, Members } from "../functions/members.js";
import { fits, typeName } from "../types/assignability.js";
import type { Header } from "./agent-file.js";

export interface ContextField {
  readonly schema: Schema;
  readonly isRequired: boolean;
  readonly place: Locatable;
}

/** The context that an agent and its descendants declare. */
export interface TreeContext {
  readonly fields: ReadonlyMap<string, ContextField>;
  /** Whether a reported mistake may have lost a field or its type. */
  readonly isIncomplete: boolean;
}

/** Merges an agent's `context` with its descendants'. They share one value, so a repeated field takes the narrower type. */
export function treeContext({ context, file }: Header, below: readonly TreeContext[], reporter: Reporter): TreeContext {
  const isBroken = context ? context.isBroken : file.data.context !== undefined || file.place.at("context").isDamaged;
  const isIncomplete = isBroken || below.some((child) => child.isIncomplete);
  const fields = new Map<string, ContextField>();
  const tokens = new Map(context?.fields.map(({ name }) => [name.text, name]));
  for (const { name, schema, isRequired } of fieldsOf(context?.schema)) {
    const token = tokens.get(name);
    if (context && token) fields.set(name, { schema, isRequired, place: context.place.within(token.start, token.end) });
  }
  for (const [name, field] of below.flatMap((child) => [...child.fields])) {
    const known = fields.get(name) ?? field;
    const narrower = fits(known.schema, field.schema, true)
      ? known
      : fits(field.schema, known.schema, true)
        ? field
        : undefined;
    if (!narrower && !isIncomplete) {
      const message = `The context's ${quote(name)} is ${typeName(known.schema)} here, but ${typeName(field.schema)} elsewhere in the tree.`;
      reporter.report("type-mismatch", known.place, message, {
        hint: "A tree has one context. Give the field one type, or rename one of them.",
        related: [[field.place, "the other declaration"]],
      });
    }
    fields.set(name, { ...(narrower ?? known), isRequired: known.isRequired || field.isRequired });
  }
  return { fields, isIncomplete };
}

export function contextSchema({ fields }: TreeContext): Schema | undefined {
  if (fields.size === 0) return undefined;
  return {
    type: "object",
    properties: Object.fromEntries([...fields].map(([name, { schema }]) => [name, schema])),
    required: [...fields].filter(([, field]) => field.isRequired).map(([name]) => name),
    additionalProperties: false,
  };
}

const CONTEXT_PREFIX = "context.";

/** The agent whose inputs and context fill a function's arguments. */
export interface Caller {
  readonly header: Header;
  readonly context: TreeContext;
  /** What a value of `inputs` may name: an input, or `context.name`. */
  readonly sources: ReadonlyMap<string, Omit<Field, "name">>;
}

type Field = Omit<ReturnType<typeof fieldsOf>[number], "isPresent">;

export function callerOf(header: Header, context: TreeContext): Caller {
  const sources = new Map<string, Omit<Field, "name">>([
    ...fieldsOf(header.signature?.input.schema).map((field) => [field.name, field] as const),
    ...Array.from(context.fields, ([name, field]) => [CONTEXT_PREFIX + name, field] as const),
  ]);
  return { header, context, sources };
}

/** Checks an entry's `inputs` against the calling agent, and lowers them. Undefined when it has none. */
export function filledInputs(member: Member, caller: Caller, reporter: Reporter): FilledInputs | undefined {
  if (member.fills.length === 0) return undefined;
  const fills = [...member.fills].sort((a, b) => compareText(a.argument, b.argument));
  const parameters = new Map(fieldsOf(member.callable.input).map((field) => [field.name, field]));
  for (const fill of fills) checkFill(fill, member, parameters, caller, reporter);
  return Object.fromEntries(
    fills.map(({ argument, source }) => [
      argument,
      source.startsWith(CONTEXT_PREFIX) ? { context: source.slice(CONTEXT_PREFIX.length) } : { input: source },
    ]),
  );
}

function checkFill(
  { argument, source, place }: Fill,
  member: Member,
  parameters: ReadonlyMap<string, Field>,
  { header, context, sources }: Caller,
  reporter: Reporter,
): void {
  const callee = quote(member.callable.name);
  const target = parameters.get(argument);
  if (!target && member.isTyped) {
    reporter.report("unknown-variable", place.key, `${callee} has no input ${quote(argument)}.`, {
      hint: () =>
        didYouMean(argument, parameters.keys()) ??
        misplacedHint(argument, place.source) ??
        suggest(argument, parameters.keys(), "It takes none."),
    });
    return;
  }
  const isContext = source.startsWith(CONTEXT_PREFIX);
  if (isContext ? context.isIncomplete : header.signature?.input.isBroken !== false) return;
  const given = sources.get(source);
  if (!given) {
    const lacks = isContext ? `declares no ${quote(source)}` : `has no input ${quote(source)}`;
    const how = isContext
      ? "Declare it under the agent's `context`."
      : "A value here names an input, or `context.name`.";
    reporter.report("unknown-variable", place, `The agent ${quote(header.name)} ${lacks}.`, {
      hint: () =>
        didYouMean(sources.has(CONTEXT_PREFIX + source) ? CONTEXT_PREFIX + source : source, sources.keys()) ?? how,
    });
  } else if (target && member.isTyped && !fits(given.schema, target.schema)) {
    const message = `${quote(source)} is ${typeName(given.schema)}, but ${quote(argument)} of ${callee} takes ${typeName(target.schema)}.`;
    reporter.report("type-mismatch", place, message, { hint: "Give both the same type, or let the model fill it in." });
  } else if (target?.isRequired && !given.isRequired) {
    reporter.report(
      "type-mismatch",
      place,
      `${quote(source)} is optional, but ${callee} requires ${quote(argument)}.`,
      {
        hint: "Make both required, or both optional.",
      },
    );
  }
}

/** Resolves `forwardTools` to the child's dotted names. A name without its namespace is accepted if it is unique. */
export function forwardedTools(
  { forwardTools, callable }: Member,
  child: Members,
  reporter: Reporter,
): ForwardTools | undefined {
  if (typeof forwardTools !== "object") return forwardTools || undefined;
  const functions = child.members.map((member) => member.callable).filter(({ target }) => target.kind !== "sandbox");
  const resolved = forwardTools.flatMap(([name, place]) => {
    const exact = functions.filter((entry) => dottedName(entry) === name);
    const matches = (exact.length > 0 ? exact : functions.filter((entry) => entry.name === name)).map(dottedName);
    if (matches.length > 1) {
      reporter.report(
        "unknown-function",
        place,
        `${quote(callable.name)} has several functions named ${quote(name)}.`,
        {
          hint: `Write ${listOf(matches, "or")}.`,
        },
      );
    } else if (matches.length === 0 && !child.isIncomplete) {
      reporter.report("unknown-function", place, `The agent ${quote(callable.name)} has no function ${quote(name)}.`, {
        hint: () =>
          didYouMean(
            name,
            functions.map((entry) => entry.name),
          ) ?? suggest(name, functions.map(dottedName), "It has none."),
      });
    }
    return matches;
  });
  return resolved.length > 0 ? [...new Set(resolved)] : undefined;
}
