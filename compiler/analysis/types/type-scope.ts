import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote } from "../../diagnostics/wording.js";
import type { NamedType } from "../../model/ir.js";
import { MAX_EXPANDED_CHARS, MAX_NESTING } from "../../model/limits.js";
import { pascalCase } from "../../model/naming.js";
import { compareText } from "../../model/paths.js";
import { misplacedHint } from "../../syntax/key-hints.js";
import type { Place } from "../../syntax/place.js";
import { parseDeclaration } from "../../syntax/signature.js";
import { BUILT_IN_TYPES, Lowering, type ResolvedType, type TypeLookup } from "./lowering.js";

interface Declared {
  readonly text: string;
  readonly place: Place;
  resolved?: ResolvedType | "broken";
}

/** The named types of the project, or of one file with the project's behind them. */
export class TypeScope implements TypeLookup {
  readonly #declared = new Map<string, Declared>();
  readonly #maps: Place[] = [];
  readonly #resolving: string[] = [];
  readonly #reporter: Reporter;
  readonly #outer: TypeScope | undefined;
  #usedChars = 0;

  constructor(reporter: Reporter, outer?: TypeScope) {
    this.#reporter = reporter;
    this.#outer = outer;
  }

  /** Adds the entries of one YAML map. */
  declare(types: { readonly [name: string]: unknown } | undefined, map: Place): this {
    this.#maps.push(map);
    for (const [name, text] of Object.entries(types ?? {})) {
      if (typeof text !== "string") continue;
      const place = map.at(name);
      const earlier = this.placeOf(name);
      if (earlier) {
        this.#reporter.report("name-collision", place.key, `There are two types named ${quote(name)}.`, {
          hint: "Rename or remove one.",
          related: [[earlier.key, "the other one"]],
        });
        continue;
      }
      if (!/^[A-Z]\w*$/.test(name)) {
        const rule = `A type's name is a capital letter, then letters, digits and \`_\`, such as ${quote(pascalCase(name).replace(/^\d*$|^\d/, "Type$&"))}.`;
        this.#reporter.report("invalid-name", place.key, `${quote(name)} cannot be a type's name.`, {
          hint: misplacedHint(name, place.source) ?? rule,
        });
        this.#declared.set(name, { text, place, resolved: "broken" });
      } else this.#declared.set(name, { text, place });
    }
    return this;
  }

  placeOf(name: string): Place | undefined {
    return this.#declared.get(name)?.place ?? this.#outer?.placeOf(name);
  }

  names(): string[] {
    return [...this.#declared.keys(), ...(this.#outer?.names() ?? [])];
  }

  /** Checks every type of this scope, used or not. */
  resolveAll(): NamedType[] {
    return [...this.#declared.keys()].sort(compareText).flatMap((name) => {
      const found = this.find(name);
      return typeof found === "object" && "type" in found ? [found.type] : [];
    });
  }

  find(name: string): ReturnType<TypeLookup["find"]> {
    const declared = this.#declared.get(name);
    if (!declared) return this.#outer?.find(name) ?? (this.#mayHaveLost(name) ? "broken" : undefined);
    if (declared.resolved) return declared.resolved;
    const start = this.#resolving.indexOf(name);
    if (start >= 0) return { cycle: [...this.#resolving.slice(start), name] };
    this.#resolving.push(name);
    declared.resolved = this.#resolve(name, declared);
    this.#resolving.pop();
    return declared.resolved;
  }

  countUse({ chars }: ResolvedType, at: Locatable): boolean {
    // A declaration only refers to other types. They are written out where a signature uses it.
    if (this.#resolving.length > 0) return true;
    if (this.#usedChars > MAX_EXPANDED_CHARS) return false;
    this.#usedChars += chars;
    if (this.#usedChars <= MAX_EXPANDED_CHARS) return true;
    this.#reporter.report("limit-exceeded", at, "With its types written out, this file is larger than 10 MB.", {
      hint: "Every use of a named type is written out for the model. Use `json` for a part of it.",
    });
    return false;
  }

  #resolve(name: string, { text, place }: Declared): ResolvedType | "broken" {
    if (this.#resolving.length > MAX_NESTING) {
      const message = `This type is nested in more than ${MAX_NESTING} others.`;
      this.#reporter.report("limit-exceeded", place.key, message, { hint: "Flatten them." });
      return "broken";
    }
    const lowering = new Lowering(place, this, this.#reporter);
    const node = lowering.parse(text, parseDeclaration);
    const schema = node && lowering.type(node.type, "nested", node.description, 0);
    if (!schema || lowering.isBroken) return "broken";
    if (BUILT_IN_TYPES.has(text.trim())) {
      const message = `${quote(name)} is an object with one field, named ${quote(text.trim())}.`;
      this.#reporter.report("suspicious-text", place, message, {
        hint: `A named type cannot stand for a built-in one. If you meant the field, write ${quote(`${text.trim()}:string`)}.`,
      });
    }
    const { fieldCount, depth, typeChars } = lowering;
    return { type: { name, schema }, fieldCount, depth, chars: text.length + typeChars };
  }

  #mayHaveLost(name: string): boolean {
    return (
      /^[A-Z]/.test(name) &&
      this.#maps.some((map) => map.at(name).isDamaged && map.at(name).source.text.includes(`${name}:`))
    );
  }
}
