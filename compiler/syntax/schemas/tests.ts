import type { JsonObject } from "../../../runtime/contract/json.js";
import {
  anyText,
  anyValue,
  choice,
  type Dictionary,
  dictionary,
  file,
  type List,
  list,
  listOrMap,
  map,
  nonEmpty,
  ofType,
  or,
  refTo,
  type Typed,
  text,
} from "./parts.js";

/** The errors that a scripted run can end with. */
export const TESTABLE_ERRORS = [
  "input-required",
  "invalid-input",
  "invalid-output",
  "max-turns",
  "limit-exceeded",
  "flow-failed",
  "step-failed",
] as const;

export const fields = (description: string): Typed<JsonObject> => ofType(description, "object");

/** A list for the agent under test, or lists by agent or instance. */
function byAgent<Item>(description: string, item: Typed<Item>): Typed<List<Item> | Dictionary<List<Item>>> {
  const own = list("The list of one agent, or of one named persistent child.", item);
  return listOrMap(list(description, item), dictionary(description, own));
}

const callArguments = ofType("The arguments of a call of this function.", ["object", "null"]);

const calls = dictionary("Calls, as `function: arguments`.", callArguments);

const reply = or(
  "string",
  listOrMap(
    list("One reply: text, `function: arguments`, `finish: output`, or a list of calls that are made together.", calls),
    { ...calls, properties: { finish: fields("Ends the agent's work with this output.") } },
  ),
);

const call = {
  ...ofType("A function's name, or `function: arguments`. Only the arguments that are named are compared.", [
    "string",
    "object",
  ]),
  properties: {
    $result: anyValue("What the call returned. Only the fields that are named are compared."),
    $error: text("The call failed, with this text somewhere in its error."),
  },
  additionalProperties: callArguments,
};

const step = {
  ...ofType("A step's id, or `id: inputs` for one that calls. Only the inputs that are named are compared.", [
    "string",
    "object",
  ]),
  properties: {
    $result: call.properties.$result,
    $error: text("The step failed, with this text somewhere in its error's code or message."),
  },
  additionalProperties: ofType("The inputs that this step passed.", ["object", "null"]),
};

const definitions = { reply, call, step };

export const stubs = dictionary("Results by function name. `agent/function` stubs one agent's function only.", {
  ...anyValue("The result of every call, or a list with one result for each call."),
  properties: {
    $error: text("Makes the call fail with this message."),
    $result: anyValue("A result that has a `$error` key of its own."),
  },
});

export const context = fields("The values that the host passes as `context`.");

export const answers = list("The answers to agents' questions and to `ask` steps, in order.", {
  ...ofType("One answer.", ["string", "number", "boolean", "array"]),
  items: anyText,
});

export const decisions = dictionary(
  "Decisions on approvals and unknown outcomes, by function name.",
  ofType(
    "`true`, `false` or `{ approved, reason }`; for an unknown outcome `retry`, `{ result }` or `{ error }`. " +
      "A list gives one decision for each request.",
    ["boolean", "string", "object", "array"],
  ),
);

const testCase = map(
  "a test case",
  "One run of the agent on scripted replies.",
  {
    name: text("What the case shows. `agentc test <filter>` matches it."),
    input: fields("The agent's input."),
    context,
    today: ofType("The value of `$today`, such as 2030-01-31. Default: the day on which the case runs.", "string"),
    replies: byAgent(
      "What the model replies, in order: one list, or lists by agent or instance.",
      refTo(definitions, "reply"),
    ),
    stubs,
    answers,
    decisions,
    expect: map("`expect`", "How the run must go.", {
      output: fields("The output. Only the fields that are named are compared; `null` means absent."),
      error: choice("The code of the error that the run ends with.", TESTABLE_ERRORS),
      errorMessage: text("A part of that error's message, such as the text of a `fail` step."),
      steps: byAgent(
        "Every step with an `id` that a flow runs, in the order in which they start: one list, or lists by flow.",
        refTo(definitions, "step"),
      ),
      messages: byAgent(
        "The text of every `say` step that a flow runs, in order: one list, or lists by flow.",
        text("The whole text of one message."),
      ),
      calls: byAgent(
        "Every call of a function or child, in order: one list, or lists by agent or instance.",
        refTo(definitions, "call"),
      ),
    }),
  },
  ["name", "expect"],
);

export const testSchema = file(
  map(
    "a test file",
    "Cases that `agentc test` runs offline.",
    {
      agent: text("The agent under test. Default: this file's name before `.test.yaml`."),
      context: { ...context, description: "The `context` of every case that has none of its own." },
      stubs,
      cases: nonEmpty(list("The cases. Each starts from nothing.", testCase)),
    },
    ["cases"],
  ),
  definitions,
);
