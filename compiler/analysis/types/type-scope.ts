import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote } from "../../diagnostics/wording.js";
import { append } from "../../model/groups.js";
import { MAX_EXPANDED_CHARS, MAX_NESTING, MAX_RECURSIVE_TYPES } from "../../model/limits.js";
import { pascalCase } from "../../model/naming.js";
import { compareText } from "../../model/paths.js";
import { referenceTo } from "../../model/references.js";
import { type NamedType, REFERENCE, type Schema, TYPE_TAG } from "../../model/schemas.js";
import { misplacedHint } from "../../syntax/key-hints.js";
import type { Place } from "../../syntax/place.js";
import { type DeclarationNode, parseDeclaration } from "../../syntax/signature.js";
import { BUILT_IN_TYPES } from "./built-in-types.js";
import { writtenDefaults } from "./defaults.js";
import { circularUnion, cyclicGroups, endlessCycle, typeNamesIn } from "./recursion.js";
import { Lowering, type ResolvedType, type TypeLookup } from "./type-lowering.js";

interface Declared {
  readonly text: string;
  readonly place: Place;
  readonly lowering: Lowering;
  /** Undefined when its name or its text breaks the rules. */
  readonly node: DeclarationNode | undefined;
  /** Its schema is set once its text has been lowered. */
  readonly type: { readonly name: string; schema: Schema };
  /** For a recursive type: itself, and the others that it both uses and is used by. */
  group?: readonly Declared[];
  state: "new" | "lowering" | "lowered";
  /** Set once it has been checked, with all its group. */
  resolved?: ResolvedType | "broken";
  /** What it resolved to before its file was edited elsewhere. */
  readonly kept?: ResolvedType;
}

/** The named types of the project, or of one file with the project's behind them. */
export class TypeScope implements TypeLookup {
  readonly #declared = new Map<string, Declared>();
  readonly #maps: Place[] = [];
  readonly #reporter: Reporter;
  readonly #outer: TypeScope | undefined;
  /** The groups of recursive types that are being lowered. */
  readonly #openGroups = new Set<readonly Declared[]>();
  /** How many declarations are being lowered, one for the sake of another. */
  #nesting = 0;
  #hasGroups = false;
  #usedChars = 0;
  #charsBeforeFunctions: number | undefined;

  constructor(reporter: Reporter, outer?: TypeScope) {
    this.#reporter = reporter;
    this.#outer = outer;
  }

  /** Adds the entries of one YAML map. */
  declare(types: { readonly [name: string]: unknown } | undefined, map: Place): this {
    this.#maps.push(map);
    this.#hasGroups = false;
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
      const hasName = /^[A-Z]\w*$/.test(name);
      if (!hasName) {
        const rule = `A type's name is a capital letter, then letters, digits and \`_\`, such as ${quote(pascalCase(name).replace(/^\d*$|^\d/, "Type$&"))}.`;
        this.#reporter.report("invalid-name", place.key, `${quote(name)} cannot be a type's name.`, {
          hint: misplacedHint(name, place.source) ?? rule,
        });
      }
      const lowering = new Lowering(place, this, this.#reporter);
      const node = hasName ? lowering.parse(text, parseDeclaration) : undefined;
      this.#declared.set(name, { text, place, lowering, node, type: { name, schema: {} }, state: "new" });
    }
    return this;
  }

  /**
   * Takes over from an earlier scope each type that is written as before and in the same place, as are all that it uses.
   * They are checked again, but stay the same objects, so that a workspace does not analyse their users again.
   */
  keeping(earlier: TypeScope | undefined): this {
    if (!earlier) return this;
    const users = new Map<string, string[]>();
    const changed = new Set([...earlier.#declared.keys()].filter((name) => !this.#declared.has(name)));
    for (const [name, { node, place, text }] of this.#declared) {
      const old = earlier.#declared.get(name);
      if (typeof old?.resolved !== "object" || old.text !== text || !isSamePlace(old.place, place)) changed.add(name);
      for (const used of node ? typeNamesIn(node.type) : []) append(users, used.text, name);
    }
    for (const name of changed) for (const user of users.get(name) ?? []) changed.add(user);
    for (const [name, declared] of this.#declared) {
      const old = changed.has(name) ? undefined : earlier.#declared.get(name);
      if (typeof old?.resolved === "object")
        this.#declared.set(name, { ...declared, place: old.place, type: old.type, kept: old.resolved });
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
    return [...this.#declared]
      .sort(([a], [b]) => compareText(a, b))
      .flatMap(([name, { type }]) => (this.find(name) === "broken" ? [] : [type]));
  }

  find(name: string): ResolvedType | "broken" | undefined {
    const declared = this.#declared.get(name);
    if (!declared) return this.#outer?.find(name) ?? (this.#mayHaveLost(name) ? "broken" : undefined);
    if (!declared.resolved) {
      this.#findGroups();
      const { group } = declared;
      // Inside its own group it is only a reference, and the group is measured as a whole.
      if (group && this.#openGroups.has(group)) {
        return { schema: referenceFor(declared), fieldCount: 0, depth: 0, chars: 0, isRecursive: true };
      }
      this.#resolve(declared);
    }
    return declared.resolved;
  }

  expand(name: string): ResolvedType | "broken" | "cycle" | undefined {
    const aliases = new Set<Declared>();
    for (let next = name; ; ) {
      const declared = this.#declared.get(next);
      if (!declared) return this.#outer?.expand(next) ?? this.find(next);
      const found = this.find(next);
      if (typeof found !== "object") return found;
      if (declared.state === "lowering" || aliases.has(declared)) return "cycle";
      if (!this.#lower(declared)) return "broken";
      const { schema } = declared.type;
      const target = schema[REFERENCE];
      if (!target) return declared.resolved ? { ...found, schema } : { ...sizeOf([declared]), schema };
      aliases.add(declared);
      next = target.name;
    }
  }

  /** Call it before a file's functions are lowered. A workspace may lower them many times, and each use counts once. */
  recounting(): this {
    this.#charsBeforeFunctions ??= this.#usedChars;
    this.#usedChars = this.#charsBeforeFunctions;
    return this;
  }

  countUse({ chars }: ResolvedType, at: Locatable): boolean {
    // A declaration only refers to other types. They are written out where a signature uses it.
    if (this.#nesting > 0) return true;
    if (this.#usedChars > MAX_EXPANDED_CHARS) return false;
    this.#usedChars += chars;
    if (this.#usedChars <= MAX_EXPANDED_CHARS) return true;
    this.#reporter.report("limit-exceeded", at, "With its types written out, this file is larger than 10 MB.", {
      hint: "Every use of a named type is written out for the model. Use `json` for a part of it.",
    });
    return false;
  }

  #findGroups(): void {
    if (this.#hasGroups) return;
    this.#hasGroups = true;
    const uses = ({ node }: Declared): Declared[] =>
      node ? typeNamesIn(node.type).flatMap(({ text }) => this.#declared.get(text) ?? []) : [];
    for (const group of cyclicGroups(new Map(Array.from(this.#declared.values(), (one) => [one, uses(one)])))) {
      group.sort((a, b) => compareText(a.type.name, b.type.name));
      for (const member of group) member.group = group;
    }
  }

  /** Lowers and checks a type with its group. A mistake in one of them breaks them all. */
  #resolve(declared: Declared): void {
    const group = declared.group ?? [declared];
    let isSound = group.length <= MAX_RECURSIVE_TYPES;
    if (isSound) {
      this.#openGroups.add(group);
      isSound = group.map((member) => this.#lower(member)).every(Boolean);
      this.#openGroups.delete(group);
    } else {
      const message = `More than ${MAX_RECURSIVE_TYPES} types are recursive through each other.`;
      this.#reporter.report("limit-exceeded", declared.place.key, message, { hint: "Use `json` for some of them." });
    }
    isSound &&= !declared.group || this.#checkRecursion(group);
    for (const { lowering } of group) {
      if (isSound) lowering.checkDefaults();
      isSound &&= !lowering.isBroken;
    }
    const size = sizeOf(group);
    for (const member of group) {
      const schema = member.group ? referenceFor(member) : { ...member.type.schema, [TYPE_TAG]: member.type };
      member.resolved = isSound ? (member.kept ?? { ...size, schema }) : "broken";
    }
  }

  /** Lowers one declaration, once. False when it has a mistake, which has been reported. */
  #lower(declared: Declared): boolean {
    const { text, place, lowering, node, type, state } = declared;
    if (!node) return false;
    if (state !== "new") return !lowering.isBroken;
    declared.state = "lowering";
    if (++this.#nesting > MAX_NESTING) {
      const message = `This type is nested in more than ${MAX_NESTING} others.`;
      this.#reporter.report("limit-exceeded", place.key, message, { hint: "Flatten them." });
      lowering.isBroken = true;
    } else {
      const schema = lowering.declaration(node);
      if (!declared.kept) type.schema = schema;
    }
    this.#nesting--;
    declared.state = "lowered";
    const word = text.trim();
    if (BUILT_IN_TYPES.has(word)) {
      const message = `${quote(type.name)} is an object with one field, named ${quote(word)}.`;
      this.#reporter.report("suspicious-text", place, message, {
        hint: `For another name for that type, write ${quote(`(${word})`)}. If you meant the field, write ${quote(`${word}:string`)}.`,
      });
    }
    return !lowering.isBroken;
  }

  #checkRecursion(group: readonly Declared[]): boolean {
    const types = group.map(({ type }) => type);
    const circular = circularUnion(types);
    const cycle = (circular ?? endlessCycle(types))?.map(({ name }) => name);
    const last = this.#declared.get(cycle?.at(-2) ?? "");
    if (!cycle || !last?.node) return true;
    const use = typeNamesIn(last.node.type).find(({ text }) => text === cycle[0]);
    const [problem, hint] = circular
      ? ["is defined as itself", "A type may come up again only inside a list, a map or a field."]
      : [
          "contains itself, so no value of it could end",
          "Make a field on the way optional, a list or a map, or add `| null`.",
        ];
    const at = use ? last.place.within(use.start, use.end) : last.place;
    this.#reporter.report("recursive-type", at, `This type ${problem}: ${cycle.join(" -> ")}.`, { hint });
    return false;
  }

  #mayHaveLost(name: string): boolean {
    return (
      /^[A-Z]\w*$/.test(name) &&
      this.#maps.some((map) => map.at(name).isDamaged && new RegExp(`${name}(:|$)`, "m").test(map.at(name).source.text))
    );
  }
}

/** Whether two entries take up the same lines of a file, with the same characters. */
function isSamePlace(a: Place, b: Place): boolean {
  const linesOf = (place: Place): string => {
    const { source } = place;
    const [key, value] = [place.key.locate(), place.locate()];
    const [start, end] = [
      source.offsetAt(Math.min(key.line, value.line), 1),
      source.offsetAt(Math.max(key.line, value.endLine) + 1, 1),
    ];
    return `${source.path}:${key.line}:${value.line}:${source.text.slice(start, end)}`;
  };
  return a.source === b.source || linesOf(a) === linesOf(b);
}

/** A use of a recursive type, with what its text says of it as a whole. */
function referenceFor({ type, node }: Declared): Schema {
  const [written] = node ? writtenDefaults(node.type) : [];
  return {
    ...referenceTo(type),
    ...(node?.description && { description: node.description }),
    ...(written && { default: written.literal }),
    [TYPE_TAG]: type,
  };
}

function sizeOf(group: readonly Declared[]): Omit<ResolvedType, "schema"> {
  return {
    fieldCount: group.reduce((sum, { lowering }) => sum + lowering.fieldCount, 0),
    depth: group.reduce((most, { lowering }) => Math.max(most, lowering.depth), 0),
    chars: group.reduce((sum, { text, lowering }) => sum + text.length + lowering.typeChars, 0),
    isRecursive: group.some(({ lowering }) => lowering.isRecursive),
  };
}
