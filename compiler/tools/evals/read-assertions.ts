// Checks an eval's assertions against the agent's types and the cases.

import { TIERS } from "../../../runtime/contract/tiers.js";
import { assertionScope } from "../../analysis/assertions.js";
import { checkCondition, fieldTypes, type Scope, textAt } from "../../analysis/expressions/index.js";
import { itemSchema, labelsIn } from "../../analysis/expressions/value-types.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { listOf, quote, suggest } from "../../diagnostics/wording.js";
import { type Agent, type Project, treeOf } from "../../model/ir.js";
import { type Declarations, itemsOf } from "../../syntax/declarations.js";
import type { Place } from "../../syntax/place.js";
import type { Row } from "./data/columns.js";
import type { Assertion } from "./evals.js";

interface Subject {
  readonly project: Project;
  readonly agent: Agent;
  /** Undefined when the data has a mistake. */
  readonly rows: readonly Row[] | undefined;
  readonly reporter: Reporter;
}

export function readAssertions(declared: Declarations["eval"]["assert"], place: Place, subject: Subject): Assertion[] {
  const { project, agent, rows, reporter } = subject;
  if (declared === undefined) {
    const empty = place.isDamaged ? undefined : rows?.find(({ expected }) => Object.keys(expected).length === 0);
    if (empty) {
      const columns = fieldTypes(agent.visibleOutput).map(([name]) => `expected.${name}`);
      reporter.report("missing-key", empty.at, `Nothing is expected in ${empty.label}, so any output would pass.`, {
        hint: `Give it ${listOf(columns, "or")}, or add \`assert\` to ${place.source.path}.`,
      });
    }
    return [{ kind: "match", text: "output matches expected" }];
  }
  const scope = assertionScope(agent, {
    tree: treeOf(project, agent),
    // A hook in the bindings may add functions of any name.
    otherNames: project.bindings === undefined ? [] : namesToCompare(declared, agent),
    mayLack: (key) => rows?.some(({ expected }) => !Object.hasOwn(expected, key)) ?? false,
  });
  return itemsOf(declared, place).map(([item, at]) => {
    if (typeof item === "string") return readExpression(item, at, scope, subject);
    const { judge = "", model = "utility" } = item;
    const known = [...new Set([...TIERS, ...project.presets.map(({ name }) => name)])];
    if (!known.includes(model)) {
      const hint = suggest(model, known, "");
      reporter.report("unknown-model", at.at("model"), `There is no tier or preset ${quote(model)}.`, { hint });
    }
    const placeholder = /\{\{\s*(?:input|expected|output|calls)\b[^{}]*\}\}/.exec(judge)?.[0];
    if (placeholder) {
      reporter.report(
        "unused-value",
        at.at("judge"),
        `A judge's statement is no template, so ${quote(placeholder)} stays as it is.`,
        {
          hint: 'The judge sees the input, what is expected, the output and the calls. Name them in words, as in "the expected reply".',
        },
      );
    }
    return { kind: "judge", text: judge.trim(), model };
  });
}

/** Every text that a condition could compare a call's name with: its own literals, and the signature's labels. */
function namesToCompare(declared: readonly unknown[], { settings, visibleOutput }: Agent): string[] {
  const texts = declared.filter((item) => typeof item === "string");
  const literals = texts.flatMap((text) => Array.from(text.matchAll(/(?<=["'])[\w.-]*(?=["'])/g), ([name]) => name));
  const fields = [...fieldTypes(settings.input), ...fieldTypes(visibleOutput)];
  return [
    "",
    ...literals,
    ...fields.flatMap(([, { schema }]) => [...labelsIn(schema), ...labelsIn(itemSchema(schema))]),
  ];
}

/** Starts with three plain words, which no expression does. */
const SENTENCE = /^\s*\p{L}+ +\p{L}+ +\p{L}/u;

function readExpression(text: string, place: Place, scope: Scope, { agent, rows = [], reporter }: Subject): Assertion {
  if (SENTENCE.test(text)) {
    reporter.report("invalid-expression", place, "This assertion is a sentence, and not a condition.", {
      hint: "To have a model decide it, put `judge: ` before it.",
    });
    return { kind: "expression", text, expression: false, reads: [] };
  }
  const { expression, type, reads } = checkCondition(textAt(text, place), scope, reporter);
  const outputs = new Map(fieldTypes(agent.visibleOutput));
  const handlesAbsence = /\bnull\b|\?\?/.test(text);
  for (const { name, keys, at } of type ? reads : []) {
    const key = String(keys[0]);
    const output = name === "expected" ? outputs.get(key) : undefined;
    const lacking = output ? rows.filter(({ expected }) => !Object.hasOwn(expected, key)) : [];
    const [first] = lacking;
    const column = quote(`expected.${key}`);
    if (first && lacking.length === rows.length && !output?.isOptional) {
      reporter.report("missing-key", at, `No case has ${column}.`, { hint: "Add it to the cases." });
    } else if (first && !output?.isOptional && !handlesAbsence) {
      reporter.report(
        "missing-key",
        first.at,
        `In ${first.label}, ${column} has no value, but an assertion reads it.`,
        {
          hint: `Fill it in, or start the assertion with ${quote(`expected.${key} == null ||`)}.`,
          related: [[at, "It is read here."]],
        },
      );
    }
  }
  return { kind: "expression", text: text.trim(), expression, reads: reads.map(({ name, keys }) => [name, ...keys]) };
}
