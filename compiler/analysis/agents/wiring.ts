import type { FilledInputs, FilledValue, ForwardTools } from "../../../runtime/contract/definition.js";
import type { Expression } from "../../../runtime/contract/expression.js";
import { CONTEXT_PREFIX, dottedName, TODAY } from "../../../runtime/contract/names.js";
import { canonical } from "../../../runtime/schema/structure.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { didYouMean, listOf, quote, suggest } from "../../diagnostics/wording.js";
import type { Callable } from "../../model/ir.js";
import { compareText } from "../../model/paths.js";
import { selfContained } from "../../model/references.js";
import { fieldsOf, type Schema } from "../../model/schemas.js";
import { misplacedHint } from "../../syntax/key-hints.js";
import { checkCondition, checkValue, fieldTypes, type Scope } from "../expressions/index.js";
import { isType } from "../expressions/scope.js";
import type { Condition, Member, Members } from "../functions/members.js";
import { fieldSites, Notes, type Site, withSites } from "../mentions.js";
import { fits, typeName } from "../types/assignability.js";
import { defaultProblem, withoutDefault } from "../types/defaults.js";
import type { AgentHeader } from "./agent-file.js";
import { AgentScopes } from "./agent-scope.js";
import type { Vars } from "./vars.js";

export interface ContextField {
  readonly schema: Schema;
  readonly isRequired: boolean;
  readonly place: Locatable;
  /** For editors. Any other declaration in the tree is tied to these. */
  readonly sites: readonly Site[];
}

/** The context that an agent and its descendants declare. */
export interface TreeContext {
  readonly fields: ReadonlyMap<string, ContextField>;
  /** Whether a reported mistake may have lost a field or its type. */
  readonly isIncomplete: boolean;
}

/** Merges an agent's `context` with its descendants'. They share one value, so a repeated field takes the narrower type. */
export function treeContext(
  { context, file }: AgentHeader,
  below: readonly TreeContext[],
  reporter: Reporter,
): TreeContext {
  const isBroken = context ? context.isBroken : file.data.context !== undefined || file.place.at("context").isDamaged;
  const isIncomplete = isBroken || below.some((child) => child.isIncomplete);
  const fields = new Map<string, ContextField>();
  const tokens = new Map(context?.fields.map(({ name }) => [name.text, name]));
  for (const { name, schema, isRequired } of fieldsOf(context?.schema)) {
    const token = tokens.get(name);
    if (context && token)
      fields.set(name, {
        schema,
        isRequired,
        place: context.place.within(token.start, token.end),
        sites: reporter.facts ? fieldSites(context.schema, name) : [],
      });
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
    const isRequired = known.isRequired || field.isRequired;
    const { schema, place } = narrower ?? known;
    const [fallback, rival] = isRequired ? [] : [known, field].filter((one) => one.schema.default !== undefined);
    const merged = fallback ? { ...schema, default: fallback.schema.default } : withoutDefault(schema);
    const differs = rival && canonical(rival.schema.default) !== canonical(merged.default);
    if (narrower && !isIncomplete && (differs || (fallback && fallback !== narrower && defaultProblem(merged)))) {
      const problem = differs
        ? "has two defaults in this tree"
        : `has a default that ${typeName(schema)} does not allow`;
      reporter.report("type-mismatch", known.place, `The context's ${quote(name)} ${problem}.`, {
        hint: "A tree has one context. Give the field one type and one default, or rename one of them.",
        related: [[field.place, "the other declaration"]],
      });
    }
    if (known !== field) Notes.on(file.path, reporter)?.tie(known.sites, field.sites);
    fields.set(name, { schema: merged, place, isRequired, sites: known.sites });
  }
  return { fields, isIncomplete };
}

export function contextSchema({ fields }: TreeContext): Schema | undefined {
  if (fields.size === 0) return undefined;
  const schema = selfContained({
    type: "object",
    properties: Object.fromEntries([...fields].map(([name, { schema }]) => [name, schema])),
    required: [...fields].filter(([, field]) => field.isRequired).map(([name]) => name),
    additionalProperties: false,
  });
  const sites = [...fields].flatMap(([name, { sites }]) => (sites.length > 0 ? [[name, sites] as const] : []));
  return sites.length > 0 ? withSites(schema, new Map(sites)) : schema;
}

/** The agent whose inputs and context fill a function's arguments. */
export interface Caller {
  readonly context: TreeContext;
  /** What its prompt and its `inputs` can read. */
  readonly scope: Scope;
  readonly scopes: AgentScopes;
  /** The conditions with a reported mistake, so that one on a tool source is not reported for each of its tools. */
  readonly faulty: Set<Condition>;
}

export function callerOf(
  { signature, inputAlone }: AgentHeader,
  context: TreeContext,
  vars: Vars,
  reporter: Reporter,
): Caller {
  const scopes = new AgentScopes(context, vars, reporter);
  const input = signature?.input ?? inputAlone;
  const isBroken = input?.isBroken !== false;
  const scope = scopes.over({
    bindings: new Map(fieldTypes(input?.schema).map(([name, type]) => [name, isBroken ? "broken" : type])),
    schema: input?.schema,
    isIncomplete: !input,
    unknown: (name) => `This agent has no input ${quote(name)}.`,
  });
  return { context, scope, scopes, faulty: new Set() };
}

/** Checks an entry's `inputs` against the calling agent, and lowers them. Undefined when it has none. */
export function filledInputs(member: Member, { scope }: Caller, reporter: Reporter): FilledInputs | undefined {
  if (member.fills.length === 0) return undefined;
  const fills = [...member.fills].sort((a, b) => compareText(a.argument, b.argument));
  const parameters = new Map(fieldsOf(member.callable.input).map((field) => [field.name, field]));
  const callee = quote(member.callable.name);
  const lowered = fills.flatMap(({ argument, value, place }) => {
    const target = member.isTyped ? parameters.get(argument) : undefined;
    if (!target && member.isTyped) {
      reporter.report("unknown-variable", place.key, `${callee} has no input ${quote(argument)}.`, {
        hint: () =>
          didYouMean(argument, parameters.keys()) ??
          misplacedHint(argument, place.source) ??
          suggest(argument, parameters.keys(), "It takes none."),
      });
      return [];
    }
    const subject = `the input ${quote(argument)} of ${callee}`;
    const expected = target && { schema: target.schema, isOptional: !target.isRequired, subject };
    return [[argument, plainSource(checkValue(value, place, scope, reporter, expected).expression)] as const];
  });
  return Object.fromEntries(lowered);
}

/** An expression in the form that needs no evaluator, if it is a whole input or a context field. */
export function plainSource(expression: Expression): FilledValue {
  const name = typeof expression === "object" && expression?.[0] === "var" ? expression[1] : undefined;
  if (name === undefined || name === TODAY) return { value: expression };
  return name.startsWith(CONTEXT_PREFIX) ? { context: name.slice(CONTEXT_PREFIX.length) } : { input: name };
}

/** An entry's approval, with its `when` checked against the function's arguments and the caller's context. */
export function approvalOf(member: Member, caller: Caller, reporter: Reporter): Callable["approval"] {
  const { condition, callable, isTyped } = member;
  if (!condition || caller.faulty.has(condition)) return callable.approval;
  const scope = caller.scopes.over({
    bindings: new Map(isTyped ? fieldTypes(callable.input) : []),
    schema: callable.input,
    isIncomplete: !isTyped,
    unknown: (name) => `${quote(callable.name)} has no argument ${quote(name)}.`,
    hint: (name) => {
      if (isType(caller.scope.lookup(name))) {
        return "A condition reads the call's arguments and the context. To test an input, pass it to an argument under `inputs`.";
      }
      if (callable.target.kind !== "source" || callable.target.source.kind === "tool") return undefined;
      const meant = didYouMean(
        name,
        fieldsOf(callable.input).map((field) => field.name),
      );
      return (
        meant ??
        "The condition must fit every tool of this entry. Give those that it fits an entry of their own, with `only`."
      );
    },
  });
  const { expression, type, reads } = checkCondition(condition, scope, reporter);
  if (!type) caller.faulty.add(condition);
  const text = condition.text.trim().replace(/\s*\n\s*/g, " ");
  return { when: expression, text, vars: caller.scopes.varsAmong(reads.map(({ name }) => name)) };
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
