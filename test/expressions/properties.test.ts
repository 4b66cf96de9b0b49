import fc from "fast-check";
import { expect, test } from "vitest";
import { ExpressionError } from "../../runtime/features/expressions/evaluate.js";
import { validate } from "../../runtime/schema/validate.js";
import { expression, template, yaml } from "./support.js";

const runs = (count: number) => ({ seed: 20260214, numRuns: count * Number(process.env.PROPERTY_SCALE ?? 1) });
const pick = (words: string) => fc.constantFrom(...words.split(" "));

/** Text from a tagged template whose holes are arbitraries. */
const form = (parts: TemplateStringsArray, ...holes: fc.Arbitrary<string>[]) =>
  fc.tuple(...holes).map((values) => String.raw({ raw: parts }, ...values));

// Roughly typed, so that many pass the checker, with leaves that are sound only after the right test. `⟦` is an index.
const { any } = fc.letrec<Record<string, string>>((tie) => {
  const [text, number, flag, words, guard] = ["text", "number", "flag", "words", "guard"].map(tie);
  const oneOf = (...options: fc.Arbitrary<string>[]) =>
    fc.oneof({ maxDepth: 3, depthIdentifier: "expression" }, ...options);
  const risky = pick("maybe nullable action.to first.name first.note words⟦0] words⟦1] items⟦0].note nullable?.trim()");
  const riskyNumber = pick("action.minutes first.price scores.a scores⟦s] maybe.length items⟦i].price");
  return {
    guard: oneOf(
      form`${fc.oneof(risky, riskyNumber, pick("first flag data.a"))} ${pick("== !=")} null`,
      form`nullable ${pick("=== !==")} null`,
      form`action.kind ${pick("== !=")} ${pick('"mail" "call"')}`,
      form`${pick("level maybe first.note")} ${pick("== !=")} ${pick('"low" "mid"')}`,
      form`${pick("words items")}.length ${pick("> >= < <= == !=")} ${pick("0 1 2")}`,
      form`${pick("0 1 2")} ${pick("> >= < <=")} words.length`,
      form`["low", "high"].includes(${pick("level maybe")})`,
      form`(flag ?? false)`,
      form`!(${guard})`,
      form`(${guard} ${pick("&& ||")} ${guard})`,
    ),
    text: oneOf(
      pick('s level "" "a" "É😀"'),
      form`(${risky} ?? ${text})`,
      form`(${guard} ? ${risky} : ${text})`,
      form`(${guard} ? ${text} : ${risky})`,
      form`(${text} + ${text})`,
      form`${text}.${pick("trim toUpperCase toLowerCase slice")}()`,
      form`${text}.slice(${number}, ${number})`,
      form`${text}.concat(${text}, ${text})`,
      form`${words}.join(${fc.oneof(text, fc.constant(""))})`,
    ),
    number: oneOf(
      pick("n i 0 1 2 0.5 (-3)"),
      form`(${riskyNumber} ?? ${number})`,
      form`(${guard} ? ${riskyNumber} : ${number})`,
      form`(${number} ${pick("+ - * / % **")} ${number})`,
      form`(-${number})`,
      form`${fc.oneof(text, words)}.length`,
    ),
    flag: oneOf(
      pick("ok true false"),
      guard,
      form`(${guard} ${pick("&& ||")} ${riskyNumber} > 1)`,
      form`(${flag} ${pick("&& || == !=")} ${flag})`,
      form`(${number} ${pick("< <= > >= == !==")} ${number})`,
      form`(${text} ${pick("< >= === !=")} ${fc.oneof(text, risky)})`,
      form`${text}.${pick("includes startsWith endsWith")}(${text}, ${number})`,
      form`${words}.includes(${text}, ${number})`,
      form`${words}.${pick("some every")}((s, i) => ${flag})`,
    ),
    words: oneOf(
      pick("words []"),
      form`[${text}, ${text}]`,
      form`${words}.slice(${number})`,
      form`${words}.concat(${words}, ${text})`,
      form`${words}.map((s, i) => ${text})`,
      form`${words}.filter(maybe => ${flag})`,
      form`items.flatMap(first => ${fc.oneof(words, text)})`,
      form`items.filter(first => ${guard}).map(first => first.note)`,
      form`actions.filter(action => ${guard}).map(action => action.to)`,
    ),
    any: fc.oneof(
      text,
      number,
      flag,
      words,
      form`({ a: ${risky}, b: [${number}, ${text}] })`,
      form`(${guard} ? ${pick("first action scores words level flag data")} : ${pick("null first action level")})`,
      form`actions.find(action => ${guard})`,
    ),
  };
});

const word = fc.constantFrom("", "a", "low", "mid", " Éa😀 ");
const amount = fc.constantFrom(0, 1, -2, 2.5, 1e200);
const item = fc.record({ name: word, price: amount, note: word }, { requiredKeys: ["name", "price"] });
const action = fc.oneof(
  fc.record({ kind: fc.constant("mail"), to: word }),
  fc.record({ kind: fc.constant("call"), minutes: amount }),
);
const few = (element) => fc.array(element, { maxLength: 3 });
const maybe = (value) => fc.option(value, { nil: undefined, freq: 2 });
const values = fc.record({
  s: word,
  n: amount,
  i: fc.integer({ min: -1, max: 3 }),
  ok: fc.boolean(),
  level: pick("low mid high"),
  words: few(word),
  items: few(item),
  action,
  actions: few(action),
  scores: fc.dictionary(word, amount),
  nullable: fc.option(word, { freq: 2 }),
  data: fc.constantFrom(null, 1, { a: null }, { a: [] }),
  maybe: maybe(word),
  first: maybe(item),
  flag: maybe(fc.boolean()),
});

/** The same expression with the language's differences spelt out: paths go on past absence, and `==` is strict. */
function inJavaScript(text: string, scope: object) {
  const source = text
    .replace(/\??\.(?=[a-z])/g, "?.")
    .replaceAll("⟦", "?.[")
    .replace(/ ([=!])= (?!null\b)/g, " $1== ");
  return new Function(...Object.keys(scope), `return ${source};`)(...Object.values(scope));
}

const asJson = (value) => (value === undefined ? undefined : JSON.parse(JSON.stringify(value)));

test("a checked expression agrees with JavaScript, and its value fits its type", () => {
  const counts = { refused: 0, compared: 0 };
  const check = (text, scopes) => {
    const { type, run } = expression(text.replaceAll("⟦", "["));
    if (!type) return void counts.refused++;
    for (const scope of scopes) {
      let value: unknown;
      try {
        value = run(scope);
      } catch (error) {
        expect(error).toBeInstanceOf(ExpressionError);
        expect(error.message).toMatch(/division by zero|JSON can hold/);
        continue;
      }
      counts.compared++;
      expect(asJson(value)).toEqual(asJson(inJavaScript(text, scope)));
      if (value === undefined) expect(type.isOptional).toBe(true);
      // The validator refuses integers past 2^53, which arithmetic can reach.
      else expect(validate(type.schema, value, "caller").problems ?? "").toMatch(/^$|too large|exactly/);
    }
  };
  fc.assert(fc.property(any, fc.array(values, { minLength: 4, maxLength: 4 }), check), runs(2500));
  expect(counts.refused).toBeGreaterThan(200);
  expect(counts.compared).toBeGreaterThan(3000);
});

test("any text gives a result or a diagnostic", () => {
  const token = fc.oneof(
    pick(
      "s n words items first action data x map filter length kind includes null true 1 1e999 0x 01 1n 😀 \\u0061 #a",
    ),
    pick(". ?. ( ) [ ] { } , : ? ?? => = == ! && | + - ** / < ... ' \" ` ${ \\ // /* <!-- ; @ new async"),
    pick("{{ }} \\{{ {{#if {{else}} {{/if}} $text:"),
    fc.constantFrom(" ", "\n", ": "),
  );
  const soup = fc.array(token, { maxLength: 12, size: "max" }).map((parts) => parts.join(""));
  const damaged = fc.tuple(any, fc.nat(), token).map(([text, at, extra]) => {
    const cut = at % (text.length + 1);
    return text.slice(0, cut) + extra + text.slice(cut + 1);
  });
  const check = (text) => {
    const results = [expression(text), template(text), template(`{{${text}}}`)];
    for (const { type, diagnostics } of [...results, yaml(`inputs: { a: ${text} }`), yaml(`inputs:\n  a: ${text}`)]) {
      if (!type) expect(diagnostics).not.toEqual([]);
      for (const { message, hint, column, excerpt } of diagnostics) {
        expect(hint).toBeTruthy();
        expect(message + hint).not.toMatch(/undefined|\[object /);
        expect(column).toBeLessThanOrEqual(excerpt.text.length + 1);
      }
    }
    for (const { type, diagnostics } of results) expect(diagnostics.length === 0).toBe(type !== undefined);
  };
  fc.assert(fc.property(fc.oneof(soup, damaged, fc.string({ unit: "binary" })), check), runs(1500));
});
