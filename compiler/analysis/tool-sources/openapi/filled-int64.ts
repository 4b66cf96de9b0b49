// Lets `inputs` fill an `int64` from a string, since no number holds every such value.

import { takesInt64AsText, withInt64AsText } from "../../../../runtime/schema/int64.js";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import { fieldsOf, type Schema } from "../../../model/schemas.js";
import type { EntryDeclaration } from "../../../syntax/declarations.js";

/** The arguments, of which the `filled` ones take text too. One that the entry's condition names stays a number, to be compared. */
export function withFilledInt64(input: Schema, filled: readonly string[], { approval }: EntryDeclaration): Schema {
  const compared = String(propertiesOf(approval).when ?? "").split(/[^\w$]+/);
  const widened = fieldsOf(input)
    .filter(({ name }) => filled.includes(name) && !compared.includes(name))
    .map(({ name, schema }) => [name, withInt64AsText(schema)] as const)
    .filter(([, schema]) => takesInt64AsText(schema));
  return widened.length > 0 ? { ...input, properties: { ...input.properties, ...Object.fromEntries(widened) } } : input;
}
