import type { JsonSchema } from "../../../runtime/contract/json.js";
import { choice, file, map, ref, text } from "./parts.js";

/** The errors that a scripted run can end with. */
export const TESTABLE_ERRORS = [
  "input-required",
  "invalid-input",
  "invalid-output",
  "max-turns",
  "limit-exceeded",
] as const;

const fields = (description: string): JsonSchema => ({ description, type: "object" });

/** A list for the agent under test, or lists by agent or instance. */
function byAgent(description: string, item: JsonSchema): JsonSchema {
  const own: JsonSchema = {
    description: "The list of one agent, or of one named persistent child.",
    type: "array",
    items: item,
  };
  return { description, type: ["array", "object"], items: item, additionalProperties: own };
}

const callArguments: JsonSchema = {
  description: "The arguments of a call of this function.",
  type: ["object", "null"],
};

const reply: JsonSchema = {
  description: "One reply: text, `function: arguments`, `finish: output`, or a list of calls that are made together.",
  type: ["string", "object", "array"],
  properties: { finish: fields("Ends the agent's work with this output.") },
  additionalProperties: callArguments,
  items: { description: "Calls, as `function: arguments`.", type: "object", additionalProperties: callArguments },
};

const call: JsonSchema = {
  description: "A function's name, or `function: arguments`. Only the arguments that are named are compared.",
  type: ["string", "object"],
  properties: {
    $result: { description: "What the call returned. Only the fields that are named are compared." },
    $error: text("The call failed, with this text somewhere in its error."),
  },
  additionalProperties: callArguments,
};

const stubs: JsonSchema = {
  description: "Results by function name. `agent/function` stubs one agent's function only.",
  type: "object",
  additionalProperties: {
    description: "The result of every call, or a list with one result for each call.",
    properties: { $error: text("Makes the call fail with this message.") },
  },
};

const context = fields("The values that the host passes as `context`.");

const testCase = map(
  "a test case",
  "One run of the agent on scripted replies.",
  {
    name: text("What the case shows. `agentc test <filter>` matches it."),
    input: fields("The agent's input."),
    context,
    replies: byAgent("What the model replies, in order: one list, or lists by agent or instance.", ref("reply")),
    stubs,
    answers: {
      description: "The answers to the agents' questions, in order.",
      type: "array",
      items: { type: ["string", "number", "boolean", "array"], items: { type: "string" } },
    },
    decisions: {
      description: "Decisions on approvals and unknown outcomes, by function name.",
      type: "object",
      additionalProperties: {
        description:
          "`true`, `false` or `{ approved, reason }`; for an unknown outcome `retry`, `{ result }` or `{ error }`. " +
          "A list gives one decision for each request.",
        type: ["boolean", "string", "object", "array"],
      },
    },
    expect: map("`expect`", "How the run must go.", {
      output: fields("The output. Only the fields that are named are compared; `null` means absent."),
      error: choice("The code of the error that the run ends with.", TESTABLE_ERRORS),
      calls: byAgent(
        "Every call of a function or child, in order: one list, or lists by agent or instance.",
        ref("call"),
      ),
    }),
  },
  ["name", "expect"],
);

export const testSchema: JsonSchema = file(
  map(
    "a test file",
    "Cases that `agentc test` runs offline.",
    {
      agent: text("The agent under test. Default: this file's name before `.test.yaml`."),
      context: { ...context, description: "The `context` of every case that has none of its own." },
      stubs,
      cases: { description: "The cases. Each starts from nothing.", type: "array", minItems: 1, items: testCase },
    },
    ["cases"],
  ),
  { reply, call },
);
