// Lets `inputs` fill a field of a request's body, as in `body.customer`. The field becomes an argument of that name, which
// is then hidden, checked and shown like any other that the host fills. The runtime puts it back into the body.

import { BODY_ARGUMENT, BODY_FIELD_PREFIX } from "../../../../runtime/contract/http-operation.js";
import { withoutFields } from "../../../../runtime/contract/model-view.js";
import { applicable, ofDeclaredKey, ofItems } from "../../../../runtime/schema/applicable.js";
import type { Keywords } from "../../../../runtime/schema/structure.js";
import { fieldsOf, type Schema } from "../../../model/schemas.js";

function bodyOf(input: Schema): Schema | undefined {
  const body = fieldsOf(input).find(({ name }) => name === BODY_ARGUMENT)?.schema;
  // The forms of a union may declare the same fields again.
  return body?.anyOf ? undefined : body;
}

/** The fields of an operation's body, by the names that `inputs` gives them. A parameter of such a name comes first. */
export function bodyFields(input: Schema): Map<string, Schema> {
  const named = fieldsOf(bodyOf(input)).map(({ name, schema }) => [BODY_FIELD_PREFIX + name, schema] as const);
  return new Map(named.filter(([name]) => !Object.hasOwn(input.properties ?? {}, name)));
}

/**
 * The arguments with the `filled` fields beside the body. Each is required, so that an absent value never leaves it to the
 * model. The body is closed where the document does not say otherwise, so that a call which names one is refused.
 */
export function withBodyFieldsOut(input: Schema, filled: readonly string[]): Schema {
  const moved = [...bodyFields(input)].filter(([name]) => filled.includes(name));
  const body = bodyOf(input);
  if (!body || moved.length === 0) return input;
  const names = moved.map(([name]) => name);
  const rest = withoutFields(
    { additionalProperties: false, ...body },
    names.map((name) => name.slice(BODY_FIELD_PREFIX.length)),
  );
  const others = (input.required ?? []).filter((name) => name !== BODY_ARGUMENT);
  return {
    ...input,
    properties: { ...input.properties, [BODY_ARGUMENT]: rest as Schema, ...Object.fromEntries(moved) },
    required: [...others, ...(rest.required?.length ? [BODY_ARGUMENT] : []), ...names],
  };
}

/**
 * Whether a model can write a field that `inputs` cannot fill: `surely` in a body that is a union or a list, and `maybe` in one
 * that takes any field.
 */
export function leavesToModel(input: Schema, field: string): "surely" | "maybe" | undefined {
  const bodies = applicable(ofDeclaredKey([input], BODY_ARGUMENT), input);
  const forms = [...bodies, ...applicable(ofItems(bodies), input)];
  if (ofDeclaredKey(forms, field).length > 0) return "surely";
  const isOpen = ({ type, properties, additionalProperties }: Keywords): unknown =>
    additionalProperties ?? (type === "object" && !properties);
  return forms.some(isOpen) ? "maybe" : undefined;
}
