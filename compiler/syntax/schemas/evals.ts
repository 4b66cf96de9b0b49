import { file, list, map, names, nonEmpty, ofType, or, text, whole } from "./parts.js";
import { answers, context, decisions, fields, stubs } from "./tests.js";

const expected = fields("The right output, or a part of it. Assertions read it as `expected`.");

const evalCase = map("an eval's case", "One input, with what is expected of it.", {
  name: text("What reports call the case. Default: the start of its input."),
  input: fields("The agent's input."),
  context,
  expected,
  expect: map("`expect`", "The same as `expected`, as a test file writes it.", { output: expected }),
  stubs,
  answers,
  decisions,
});

const assertion = or(
  "string",
  map(
    "a judge",
    "A condition over `input`, `expected`, `output`, `calls` and `usage`, or a statement that a model judges.",
    {
      judge: text(
        "A statement that must be true of the output. The judge sees the input, `expected` and the calls too.",
      ),
      model: text("The tier or preset that judges. Default `utility`."),
    },
    ["judge"],
  ),
);

export const evalSchema = file(
  map(
    "an eval file",
    "Cases that `agentc eval` runs on real models.",
    {
      agent: text("The agent to evaluate. Default: this file's name before `.eval.yaml`."),
      cases: or("string", nonEmpty(list("The path of a CSV or JSONL file, or a list of cases.", evalCase))),
      context: { ...context, description: "The `context` of every case. A case's own fields go over it." },
      stubs,
      live: names("The functions that may run for real, though they are not `idempotent`."),
      answers,
      decisions,
      assert: nonEmpty(list("What a trial must meet. Default: the output matches `expected`.", assertion)),
      trials: whole("How often each case runs. Default 1.", 1, 1000),
      threshold: {
        ...ofType("The share of trials that must pass, from 0 to 1. Default 1.", "number"),
        minimum: 0,
        maximum: 1,
      },
    },
    ["cases"],
  ),
);
