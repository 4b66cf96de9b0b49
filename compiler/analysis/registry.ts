import type { Reporter } from "../diagnostics/reporter.js";
import { quote, suggest } from "../diagnostics/wording.js";
import { MAX_NAME_LENGTH } from "../model/limits.js";
import type { Place } from "../syntax/place.js";

const NAME = /^[a-zA-Z][a-zA-Z0-9_-]*$/;
export const NAME_RULE = "A name starts with an ASCII letter, and goes on with letters, digits, `-` and `_`.";

export function isName(text: string): boolean {
  return NAME.test(text);
}

/** The project's agents, or its modules, by name. Each becomes a file, so names differ by more than case. */
export class Registry<Item> {
  readonly #items = new Map<string, { item: Item; place: Place }>();
  readonly #byLowerCase = new Map<string, string>();
  #nameless: Place[] = [];
  readonly #kind: "agent" | "module";
  readonly #reporter: Reporter;

  /** The item of a name. The memo tracks each look-up, so a cached result depends only on the names that it asked for. */
  readonly get: (name: string) => Item | undefined;
  readonly all: () => Item[];
  readonly #mayBeNameless: (name: string) => boolean;
  readonly #namesOutside: (path: string) => string[];

  constructor(kind: "agent" | "module", reporter: Reporter) {
    const { memo } = reporter;
    this.#kind = kind;
    this.#reporter = reporter;
    this.get = memo.tracked((name) => this.#items.get(name)?.item);
    this.all = memo.tracked(() => Array.from(this.#items.values(), ({ item }) => item));
    this.#mayBeNameless = memo.tracked((name) =>
      this.#nameless.some(({ source }) => source.text.includes(name) || source.path.includes(name)),
    );
    this.#namesOutside = memo.tracked((path) => {
      const names: string[] = [];
      for (const [name, { place }] of this.#items) if (place.source.path !== path) names.push(name);
      return names;
    });
  }

  /** Forgets the items of one run, before the next. */
  clear(): void {
    this.#items.clear();
    this.#byLowerCase.clear();
    this.#nameless = [];
  }

  /** Registers an item, and returns whether its name is valid and free. `place` is where the name belongs. */
  add(name: string | undefined, place: Place, item: Item): boolean {
    if (name === undefined) {
      this.#nameless.push(place);
      return false;
    }
    const otherName = this.#byLowerCase.get(name.toLowerCase());
    const other = otherName === undefined ? undefined : this.#items.get(otherName);
    const isValid = isName(name) && name.length <= MAX_NAME_LENGTH;
    if (!isValid) {
      this.#reporter.report(
        "invalid-name",
        place,
        `${quote(name)} cannot be ${this.#kind === "agent" ? "the name of an agent" : "a namespace"}.`,
        {
          hint: isName(name) ? `Use at most ${MAX_NAME_LENGTH} characters.` : NAME_RULE,
        },
      );
    } else if (other) {
      const message =
        otherName === name
          ? `There are two ${this.#kind}s named ${quote(name)}.`
          : `The ${this.#kind}s ${quote(name)} and ${quote(otherName ?? "")} differ only in case, so they would share a file.`;
      this.#reporter.report(this.#kind === "agent" ? "name-collision" : "namespace-collision", place, message, {
        hint: "Rename one.",
        related: [[other.place, "the other one"]],
      });
    } else this.#byLowerCase.set(name.toLowerCase(), name);
    if (!this.#items.has(name)) this.#items.set(name, { item, place });
    return isValid && !other;
  }

  /** Reports a reference that does not resolve, unless it may mean a file whose name could not be read. */
  resolve(name: string, reference: Place): Item | undefined {
    const found = this.get(name);
    if (found !== undefined) return found;
    if (this.#mayBeNameless(name)) return undefined;
    const how = this.#kind === "agent" ? "an agent's `name`" : "the `namespace` of a *.module.yaml file";
    this.#reporter.report(`unknown-${this.#kind}`, reference, `There is no ${this.#kind} ${quote(name)}.`, {
      hint: () => suggest(name, this.#namesOutside(reference.source.path), `A reference gives ${how}.`),
    });
    return undefined;
  }
}
