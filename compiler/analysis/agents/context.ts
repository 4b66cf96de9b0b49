import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote } from "../../diagnostics/wording.js";
import { fieldsOf, type Schema } from "../../model/ir.js";
import { fits, typeName } from "../types/assignability.js";
import type { Header } from "./header.js";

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

/** One value serves the whole tree, so a field that is declared twice takes the narrower type. */
export function treeContext({ context, file }: Header, below: readonly TreeContext[], reporter: Reporter): TreeContext {
  const isBroken = context ? context.isBroken : file.data.context !== undefined || file.place.at("context").isDamaged;
  const isIncomplete = isBroken || below.some((child) => child.isIncomplete);
  const fields = new Map<string, ContextField>();
  for (const { name, schema, isRequired } of fieldsOf(context?.schema)) {
    const token = context?.fields.find((field) => field.name.text === name)?.name;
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
