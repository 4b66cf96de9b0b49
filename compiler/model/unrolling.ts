// Several providers refuse a recursive `$ref`, so a model gets a recursive type written out a few levels deep.

import { UNROLLED } from "../../runtime/contract/model-view.js";
import { mapSubschemas } from "../../runtime/schema/structure.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import { MAX_UNROLLED_CHARS } from "./limits.js";
import { selfContained } from "./references.js";
import { membersOf, type NamedType, REFERENCE, type Schema, TYPE_TAG } from "./schemas.js";

/** How often one type may be open at once, tried in order until the result fits the budget. */
const REPEATS = [3, 2, 1];

/** The most recursive types that may be open at once. */
const MAX_OPEN = 16;

/** A schema that stands alone. If it is recursive, its `$defs` also hold the form of it that providers get. */
export function withUnrolled(schema: Schema): Schema {
  const whole = selfContained(schema);
  if (!whole.$defs) return whole;
  const budget = JSON.stringify(whole).length + MAX_UNROLLED_CHARS;
  const { $defs, ...root } = whole;
  let unrolled: Schema | undefined;
  for (const repeats of REPEATS) unrolled ??= withRepeats(root, repeats, budget);
  return { ...whole, $defs: { ...propertiesOf($defs), [UNROLLED]: unrolled ?? withEachOnce(root) } };
}

/** Undefined when it would be longer than the budget. */
function withRepeats(root: Schema, repeats: number, budget: number): Schema | undefined {
  let chars = 0;
  const unrolled = unroll(root, "the levels above", (type, open) => {
    if (chars > budget || open.filter((other) => other === type).length >= repeats) return undefined;
    chars += JSON.stringify(type.schema).length;
    return type.schema;
  });
  return chars > budget || JSON.stringify(unrolled).length > budget ? undefined : unrolled;
}

/** For many types that all use each other. Each is written out where it first comes up, under its name. */
function withEachOnce(root: Schema): Schema {
  const written = new Set<NamedType>();
  return unroll(root, "the one with that title", (type) => {
    if (written.has(type)) return undefined;
    written.add(type);
    return { title: type.name, ...type.schema };
  });
}

/** Replaces each reference with what `expand` gives, or else with a note that points the model to `example`. */
function unroll(
  root: Schema,
  example: string,
  expand: (type: NamedType, open: readonly NamedType[]) => Schema | undefined,
): Schema {
  const visit = (schema: Schema, open: readonly NamedType[]): Schema => {
    const { $ref: _ref, [TYPE_TAG]: _tag, [REFERENCE]: type, ...own } = schema;
    if (!type) return mapSubschemas(own, (part) => visit(part, open));
    const expanded = open.length < MAX_OPEN && expand(type, open);
    if (expanded) {
      const { default: _default, ...body } = visit(expanded, [...open, type]);
      return { ...body, ...own };
    }
    const [kind, other] = new Set(membersOf(schema).map((member) => member.type));
    const note = `A nested ${type.name}, of the same form as ${example}.`;
    const description = own.description ? `${own.description}\n${note}` : note;
    return {
      ...(kind && !other && { type: kind }),
      ...(kind === "array" && !other && { items: {} }),
      ...own,
      description,
    };
  };
  return visit(root, []);
}
