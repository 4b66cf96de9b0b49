import type { JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { hasType } from "../../../runtime/schema/keywords.js";
import { isRecord, labelOf, tagsOf } from "../../../runtime/schema/structure.js";
import { type Issue, validate } from "../../../runtime/schema/validate.js";
import { propertiesOf } from "../../../runtime/support/unknown.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { listOf, quote, suggest } from "../../diagnostics/wording.js";
import { elementOf, fieldsOf, keysOfMap, membersOf, valueOfMap } from "../../model/schemas.js";
import type { Place } from "../../syntax/place.js";

/** A part of a value in a test file. `schema` is empty below a union whose member cannot be told. */
interface Part {
  readonly schema: JsonSchema;
  readonly value: unknown;
  readonly place: Place;
}

/** Checks the values in a test file with the runtime's own validator, and reports each issue at its place. */
export class ValueChecker {
  readonly #reporter: Reporter;

  constructor(reporter: Reporter) {
    this.#reporter = reporter;
  }

  /** `subject` reads well after "in". */
  whole(schema: JsonSchema, value: JsonValue, place: Place, subject: string): void {
    this.#check({ schema, value, place }, subject, true);
  }

  /** An expectation, which may leave fields out. */
  part(schema: JsonSchema, value: JsonValue, place: Place, subject: string): void {
    this.#check({ schema, value, place }, subject, false);
  }

  #check(root: Part, subject: string, isWhole: boolean): void {
    const checked = validate(root.schema, root.value, "caller", Number.POSITIVE_INFINITY);
    if (checked.ok) return;
    /** The issues with fields, by the path of the map that has or lacks them. */
    const maps = new Map<string, { map: Part; missing: string[]; hasUnknown: boolean }>();
    for (const { path, message } of checked.issues) {
      const part = partAt(root, path);
      const isUnknown = message.startsWith("is not a known field");
      if (!isUnknown && !message.startsWith("is required")) {
        // A map with fields left out may fit no member of its union, yet match a value that does.
        const mayBePartial = !isWhole && isRecord(part.value) && message.startsWith("fits no");
        if (!mayBePartial) this.#reportMismatch(part, message, subject);
        continue;
      }
      const above = path.slice(0, -1);
      const key = JSON.stringify(above);
      const fields = maps.get(key) ?? { map: partAt(root, above), missing: [], hasUnknown: false };
      maps.set(key, fields);
      fields.hasUnknown ||= isUnknown;
      if (isUnknown) this.#reportUnknown(fields.map, String(path.at(-1)), subject);
      else fields.missing.push(String(path.at(-1)));
    }
    for (const { map, missing, hasUnknown } of maps.values()) {
      // Beside an unknown field, a missing one is most likely the same typo.
      if (!isWhole || hasUnknown || map.place.isDamaged) continue;
      const [verb, them] = missing.length > 1 ? ["are", "them"] : ["is", "it"];
      this.#reporter.report("missing-key", map.place, `${listOf(missing)} ${verb} missing from ${subject}.`, {
        hint: `Add ${them}.`,
      });
    }
  }

  #reportUnknown({ schema, place }: Part, name: string, subject: string): void {
    const known = keysOfMap(schema) ?? fieldsOf(schema).map((field) => field.name);
    this.#reporter.report("unknown-key", place.at(name).key, `There is no field ${quote(name)} in ${subject}.`, {
      hint: suggest(name, known, schema.properties ? "It has no fields." : "Remove it."),
    });
  }

  #reportMismatch({ schema, value, place }: Part, message: string, subject: string): void {
    const name = typeof place.segment === "number" ? "this item" : quote(place.segment);
    const needsQuotes = schema.type === "string" && (typeof value === "number" || typeof value === "boolean");
    this.#reporter.report("type-mismatch", place, `In ${subject}, ${name} ${message}.`, {
      hint: needsQuotes ? "Put it in quotes to make it text." : "Change the value, or its type.",
    });
  }
}

function partAt(root: Part, path: Issue["path"]): Part {
  return path.reduce(
    ({ schema, value, place }: Part, segment) => {
      const inner = propertiesOf(value)[segment];
      const declared =
        typeof segment === "number"
          ? elementOf(schema)
          : (fieldsOf(schema).find(({ name }) => name === segment)?.schema ?? valueOfMap(schema) ?? {});
      return { schema: memberFor(declared, inner), value: inner, place: place.at(segment) };
    },
    { ...root, schema: memberFor(root.schema, root.value) },
  );
}

/** The member of a union that a value's type and tags choose. */
function memberFor(schema: JsonSchema, value: unknown): JsonSchema {
  const members = membersOf(schema);
  const likely = members.length > 1 ? members.filter((member) => hasType(member, value)) : members;
  const tags = likely.length > 1 ? tagsOf(likely) : [];
  const [only = {}, other] = likely.filter((member) =>
    tags.every((key) => labelOf(member, key) === propertiesOf(value)[key]),
  );
  return other ? {} : only;
}
