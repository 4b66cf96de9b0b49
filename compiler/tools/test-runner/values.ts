import type { JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { listOf, quote, suggest } from "../../diagnostics/wording.js";
import { elementOf, fieldsOf } from "../../model/ir.js";
import type { Place } from "../../syntax/place.js";
import type { Validate } from "../project/execution/runtime.js";

/** Checks the values in a test file with the runtime's own validator, and points at the innermost part that is wrong. */
export class ValueChecker {
  readonly #validate: Validate;
  readonly #reporter: Reporter;

  constructor(validate: Validate, reporter: Reporter) {
    this.#validate = validate;
    this.#reporter = reporter;
  }

  /** `subject` reads well after "in". */
  whole(schema: JsonSchema, value: JsonValue, place: Place, subject: string): void {
    if (this.#validate(schema, value, "caller").ok) return;
    // The walk finds places. What it cannot see, such as a rule on a whole list, is reported here.
    if (this.#walk(schema, value, place, subject, true)) this.#leaf(schema, value, place, subject);
  }

  /** An expectation, which may leave fields out. */
  part(schema: JsonSchema, value: JsonValue, place: Place, subject: string): void {
    this.#walk(schema, value, place, subject, false);
  }

  #walk(schema: JsonSchema, value: JsonValue, place: Place, subject: string, isWhole: boolean): boolean {
    if (Array.isArray(value) && schema.type === "array") {
      const fits = value.map((item, index) => this.#walk(elementOf(schema), item, place.at(index), subject, isWhole));
      return !fits.includes(false);
    }
    if (!isObject(value)) return this.#leaf(schema, value, place, subject);
    if (!schema.properties) {
      const mayBeMap = schema.type === undefined || schema.type === "object";
      return mayBeMap || this.#leaf(schema, value, place, subject);
    }
    const fields = new Map(fieldsOf(schema).map((field) => [field.name, field]));
    const absent = [...fields.values()].filter(({ name }) => !Object.hasOwn(value, name));
    let hasUnknown = false;
    const fits = Object.entries(value).map(([name, part]) => {
      const field = fields.get(name);
      if (field) {
        return (part === null && !field.isRequired) || this.#walk(field.schema, part, place.at(name), subject, isWhole);
      }
      if (schema.additionalProperties !== false) return true;
      hasUnknown = true;
      this.#reporter.report("unknown-key", place.at(name).key, `There is no field ${quote(name)} in ${subject}.`, {
        hint: suggest(name, fields.keys(), "It has no fields."),
      });
      return false;
    });
    // Beside an unknown field, a missing one is most likely the same slip.
    const missing = isWhole && !hasUnknown ? absent.filter(({ isRequired }) => isRequired) : [];
    if (missing.length > 0 && !place.isDamaged) {
      const names = listOf(missing.map(({ name }) => name));
      const [verb, them] = missing.length > 1 ? ["are", "them"] : ["is", "it"];
      this.#reporter.report("missing-key", place, `${names} ${verb} missing from ${subject}.`, {
        hint: `Add ${them}.`,
      });
    }
    return missing.length === 0 && !fits.includes(false);
  }

  #leaf(schema: JsonSchema, value: JsonValue, place: Place, subject: string): boolean {
    const checked = this.#validate(schema, value, "caller");
    if (checked.ok) return true;
    const name = typeof place.segment === "number" ? "this item" : quote(place.segment);
    const needsQuotes = schema.type === "string" && (typeof value === "number" || typeof value === "boolean");
    this.#reporter.report("type-mismatch", place, `In ${subject}, ${checked.problems.replace(/^the value/, name)}.`, {
      hint: needsQuotes ? "Put it in quotes to make it text." : "Change the value, or the type that the YAML declares.",
    });
    return false;
  }
}
