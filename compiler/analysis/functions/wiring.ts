import type { FilledInputs, ForwardTools } from "../../../runtime/contract/definition.js";
import { dottedName } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { listOf, nearest, quote, suggest } from "../../diagnostics/wording.js";
import { fieldsOf } from "../../model/ir.js";
import { compareText } from "../../model/paths.js";
import { misplacedHint } from "../../syntax/key-hints.js";
import type { TreeContext } from "../agents/context.js";
import type { Header } from "../agents/header.js";
import { fits, typeName } from "../types/assignability.js";
import type { Fill, Member, Members } from "./members.js";

const CONTEXT_PREFIX = "context.";

/** The agent whose inputs and context fill a function's arguments. */
export interface Caller {
  readonly header: Header;
  readonly context: TreeContext;
}

export function filledInputs(member: Member, caller: Caller, reporter: Reporter): FilledInputs | undefined {
  if (member.fills.length === 0) return undefined;
  const fills = [...member.fills].sort((a, b) => compareText(a.argument, b.argument));
  for (const fill of fills) checkFill(fill, member, caller, reporter);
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
  { header, context }: Caller,
  reporter: Reporter,
): void {
  const callee = quote(member.callable.name);
  const parameters = fieldsOf(member.callable.input);
  const target = parameters.find(({ name }) => name === argument);
  if (!target && member.isTyped) {
    const names = parameters.map(({ name }) => name);
    reporter.report("unknown-variable", place.key, `${callee} has no input ${quote(argument)}.`, {
      hint:
        (nearest(argument, names) ? undefined : misplacedHint(argument)) ?? suggest(argument, names, "It takes none."),
    });
    return;
  }
  const available = new Map([
    ...fieldsOf(header.signature?.input.schema).map((field) => [field.name, field] as const),
    ...[...context.fields].map(([name, field]) => [CONTEXT_PREFIX + name, { name, ...field }] as const),
  ]);
  const isContext = source.startsWith(CONTEXT_PREFIX);
  if (isContext ? context.isIncomplete : header.signature?.input.isBroken !== false) return;
  const given = available.get(source);
  if (!given) {
    const lacks = isContext ? `declares no ${quote(source)}` : `has no input ${quote(source)}`;
    const candidates = [...available.keys()];
    const meant = available.has(CONTEXT_PREFIX + source) ? CONTEXT_PREFIX + source : nearest(source, candidates);
    const how = isContext
      ? "Declare it under the agent's `context`."
      : "A value here names an input, or `context.name`.";
    reporter.report("unknown-variable", place, `The agent ${quote(header.name)} ${lacks}.`, {
      hint: meant ? `Did you mean ${quote(meant)}?` : how,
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

/** A list becomes the child's dotted names. A bare name will do where only one function has it. */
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
      const meant = nearest(
        name,
        functions.map((entry) => entry.name),
      );
      reporter.report("unknown-function", place, `The agent ${quote(callable.name)} has no function ${quote(name)}.`, {
        hint: meant ? `Did you mean ${quote(meant)}?` : suggest(name, functions.map(dottedName), "It has none."),
      });
    }
    return matches;
  });
  return resolved.length > 0 ? [...new Set(resolved)] : undefined;
}
