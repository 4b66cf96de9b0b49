// What the expressions of an agent can read: its inputs or a call's arguments, `context.name`, `vars.name` and `$today`.

import { CONTEXT_PREFIX, TODAY } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { didYouMean, quote, suggest } from "../../diagnostics/wording.js";
import { MAX_EXPANDED_CHARS } from "../../model/limits.js";
import type { Schema } from "../../model/schemas.js";
import { type Binding, present, type Refusal, type Scope } from "../expressions/index.js";
import { STRING } from "../expressions/value-types.js";
import { fieldSites, type Site, site } from "../mentions.js";
import type { Vars } from "./vars.js";
import type { TreeContext } from "./wiring.js";

const VARS_PREFIX = "vars.";

/** The names that stand alone: an agent's inputs, or a function's arguments. */
export interface OwnNames {
  readonly bindings: ReadonlyMap<string, Binding>;
  /** The object whose fields they are. */
  readonly schema: Schema | undefined;
  /** Whether a reported mistake may have lost a name. */
  readonly isIncomplete: boolean;
  unknown(name: string): string;
  /** The hint for an unknown name, where there is a better one than the nearest name. */
  hint?(name: string): string | undefined;
}

/** Makes the scopes of one agent. */
export class AgentScopes {
  readonly #shared = new Map<string, Binding>([[TODAY, present({ type: "string", format: "date" })]]);
  readonly #context: TreeContext;
  readonly #vars: Vars;
  readonly #reporter: Reporter;
  #varChars = 0;

  constructor(context: TreeContext, vars: Vars, reporter: Reporter) {
    this.#context = context;
    this.#vars = vars;
    this.#reporter = reporter;
    for (const [name, { schema, isRequired }] of context.fields) {
      const isOptional = !isRequired && schema.default === undefined;
      this.#shared.set(CONTEXT_PREFIX + name, context.isIncomplete ? "broken" : { schema, isOptional });
    }
    for (const [name, text] of vars.entries) this.#shared.set(VARS_PREFIX + name, text ? present(STRING) : "broken");
  }

  /** A scope with these names, and behind them the context, the vars and `$today`. */
  over(own: OwnNames): Scope {
    return {
      lookup: (name) => own.bindings.get(name) ?? this.#shared.get(name) ?? this.#unknown(name, own),
      names: () => [...own.bindings.keys(), ...this.#shared.keys()],
      unknown: own.unknown,
      sites: (name) => this.#sites(name, own),
      lower: (name) => (name.startsWith(VARS_PREFIX) ? this.#varText(name.slice(VARS_PREFIX.length)) : undefined),
      // An input may itself be called `context`. Only a declared field then wins over one of the input's own.
      isQualified: (name, field) =>
        this.#shared.has(`${name}.${field}`) || ((name === "context" || name === "vars") && !own.bindings.has(name)),
    };
  }

  /** The text of each of these names that is a var. */
  varsAmong(names: readonly string[]): Map<string, string> {
    const vars = names.filter((name) => name.startsWith(VARS_PREFIX));
    return new Map(vars.map((name) => [name, this.#vars.entries.get(name.slice(VARS_PREFIX.length))?.text ?? ""]));
  }

  #sites(name: string, own: OwnNames): readonly Site[] {
    const key = name.slice(name.indexOf(".") + 1);
    if (name.startsWith(CONTEXT_PREFIX)) return this.#context.fields.get(key)?.sites ?? [];
    if (!name.startsWith(VARS_PREFIX)) return fieldSites(own.schema, name);
    return this.#vars.entries.has(key) ? [site("var", key, this.#vars.place.at(key).key)] : [];
  }

  #unknown(name: string, own: OwnNames): Binding | undefined {
    const refusal = (message: string, hint: Refusal["hint"]): Refusal => ({ code: "unknown-variable", message, hint });
    const under = (prefix: string): string[] => [...this.#shared.keys()].filter((key) => key.startsWith(prefix));
    if (name.startsWith(CONTEXT_PREFIX)) {
      const field = name.slice(CONTEXT_PREFIX.length);
      const hint = (): string =>
        didYouMean(field, this.#context.fields.keys(), (meant) => CONTEXT_PREFIX + meant) ??
        "Declare it under the agent's `context`.";
      return this.#context.isIncomplete ? "broken" : refusal(`This agent declares no ${quote(name)}.`, hint);
    }
    if (name.startsWith(VARS_PREFIX)) {
      const [key, { entries, place }] = [name.slice(VARS_PREFIX.length), this.#vars];
      const hint = (): string => suggest(key, entries.keys(), "Declare it under `vars`.");
      return place.at(key).isDamaged ? "broken" : refusal(`This agent has no var ${quote(key)}.`, hint);
    }
    if (own.isIncomplete) return "broken";
    if (name === "context" || name === "vars") {
      const [example = `${name}.name`] = under(`${name}.`);
      return refusal(`${quote(name)} cannot be read whole.`, `Name one field, as in ${quote(example)}.`);
    }
    const meant = [CONTEXT_PREFIX, VARS_PREFIX, "$"]
      .map((prefix) => prefix + name)
      .find((key) => this.#shared.has(key));
    const hint = meant ? `Did you mean ${quote(meant)}?` : own.hint?.(name);
    return hint === undefined ? undefined : refusal(own.unknown(name), hint);
  }

  #varText(name: string): string {
    this.#vars.used.add(name);
    const text = this.#vars.entries.get(name)?.text ?? "";
    if (this.#varChars > MAX_EXPANDED_CHARS) return "";
    this.#varChars += text.length;
    if (this.#varChars <= MAX_EXPANDED_CHARS) return text;
    const message = "With its vars put in, this agent is larger than 10 MB.";
    this.#reporter.report("limit-exceeded", this.#vars.place.at(name).key, message, {
      hint: "Use this one fewer times, or pass large text as an input.",
    });
    return "";
  }
}
