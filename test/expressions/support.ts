import {
  checkExpression,
  checkTemplate,
  checkValue,
  fieldTypes,
  scopeOf,
  textAt,
} from "../../compiler/analysis/expressions/index.js";
import { Reporter } from "../../compiler/diagnostics/reporter.js";
import { Source } from "../../compiler/diagnostics/source.js";
import { Place } from "../../compiler/syntax/place.js";
import { readYaml } from "../../compiler/syntax/yaml.js";
import { evaluate } from "../../runtime/features/expressions/evaluate.js";

export const object = (properties, optional = []) => ({
  type: "object",
  properties,
  required: Object.keys(properties).filter((name) => !optional.includes(name)),
  additionalProperties: false,
});
export const list = (items) => ({ type: "array", items });
export const labels = (...names) => ({ type: "string", enum: names });
export const [string, number, integer, boolean] = ["string", "number", "integer", "boolean"].map((type) => ({ type }));

const action = {
  anyOf: [object({ kind: labels("mail"), to: string }), object({ kind: labels("call"), minutes: number })],
};
const item = object({ name: string, price: number, note: string }, ["note"]);

export const INPUTS = object(
  {
    s: string,
    n: number,
    i: integer,
    ok: boolean,
    level: labels("low", "mid", "high"),
    words: list(string),
    items: list(item),
    action,
    actions: list(action),
    scores: { type: "object", additionalProperties: number },
    nullable: { anyOf: [string, { type: "null" }] },
    data: {},
    class: string,
    maybe: string,
    first: item,
    flag: boolean,
  },
  ["maybe", "first", "flag"],
);

export const VALUES = {
  s: "Hello",
  n: 2.5,
  i: 3,
  ok: true,
  level: "low",
  words: ["a", "b"],
  items: [
    { name: "pen", price: 2, note: "blue" },
    { name: "ink", price: 5 },
  ],
  action: { kind: "mail", to: "ann" },
  actions: [
    { kind: "mail", to: "ann" },
    { kind: "call", minutes: 4 },
  ],
  scores: { a: 1 },
  nullable: null,
  data: { deep: [1] },
  class: "first",
};

export const scope = scopeOf(fieldTypes(INPUTS));

function outcome(checked, reporter) {
  const { diagnostics } = reporter;
  return {
    ...checked,
    diagnostics,
    marks: diagnostics.map(
      ({ code, column, excerpt }) => `${code} ${excerpt.text.slice(column - 1, column - 1 + excerpt.length)}`,
    ),
    // Through JSON, as generated code and stored sessions hold it.
    run: (values = VALUES) => evaluate(JSON.parse(JSON.stringify(checked.expression)), (name) => values[name]),
  };
}

function onText(check) {
  return (text, ...rest) => {
    const [reporter, source] = [new Reporter(), new Source("a.txt", text)];
    return outcome(check({ text, span: (start, end) => source.span(start, end) }, scope, reporter, ...rest), reporter);
  };
}

export const expression = onText(checkExpression);
export const template = onText(checkTemplate);

/** Checks the value of `inputs` in a YAML text, or the template under `say`. */
export function yaml(text, expected = undefined) {
  const [reporter, source] = [new Reporter(), new Source("agents/a.yaml", text)];
  const { inputs, say } = readYaml(source, reporter)?.data ?? {};
  const root = Place.root(source);
  if (say) return outcome(checkTemplate(textAt(say, root.at("say")), scope, reporter), reporter);
  const wanted = expected && { schema: expected, isOptional: false, subject: "the call" };
  return outcome(checkValue(inputs, root.at("inputs"), scope, reporter, wanted), reporter);
}
