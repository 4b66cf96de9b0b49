// The schema of a flow's `steps`.
import { MAX_CALLS } from "../../../runtime/contract/limits.js";
import { MAX_RETRIES } from "../../model/limits.js";
import {
  anyValue,
  choice,
  dictionary,
  has,
  type Keys,
  kinds,
  type List,
  list,
  map,
  names,
  nonEmpty,
  or,
  ref,
  refTo,
  type Typed,
  text,
  whole,
} from "./parts.js";

/** A type cannot be inferred from a schema that contains itself, so the steps inside a step are plain objects here. */
export const steps = (description: string): Typed<List<object>> => list<object>(description, ref("step"));

export const forwardTools = or(
  "boolean",
  names("Which of the child's tool events reach the caller: `true`, `false` (default) or a list of its functions."),
);

const condition = (description: string): Typed<string | boolean> => or("boolean", text(description));

/** The key that says what a step does. */
const KIND_KEYS = {
  agent: text("The name of an agent to run. The step's value is its output."),
  function: text("One of the flow's `functions`, or a shared `module.function`. The step's value is its result."),
  value: anyValue("A value to name: an expression, a constant, or a list or map of them."),
  ask: text("A question for a person, as a template. The step's value is the answer."),
  say: text("A template, sent to the caller as a `message` event."),
  if: condition("A condition. The step's value is that of the last step of the branch taken."),
  switch: text("An expression whose label picks one of `cases`."),
  loop: nonEmpty(steps("Steps to repeat until a `break` holds.")),
  break: condition("Leaves the loop if this condition holds."),
  each: or("string", list("A list. `do` runs once for each of its items.", anyValue("An item."))),
  parallel: nonEmpty(steps("Steps that run at once, and cannot see each other.")),
  return: anyValue("Ends the round with this value, which has the signature's outputs."),
  fail: text("Ends the round with `flow-failed` and this template's text."),
};

export type StepKind = keyof typeof KIND_KEYS;
export const STEP_KINDS = Object.keys(KIND_KEYS) as readonly StepKind[];

/** Whether a schema is that of a key which says what a step does. */
export function isKindSchema({ description }: { readonly description?: unknown }): boolean {
  return Object.values(KIND_KEYS).some((key) => key.description === description);
}

const id = text("A name for the step, by which later steps read its value.");

const callKeys = {
  inputs: dictionary(
    "A value for each input. One that is left out takes the flow's input of that name.",
    anyValue("An expression, a constant, or `{ $text: … }` for a template."),
  ),
  retries: whole("How often to try again after a failure. A function must be `idempotent`.", 0, MAX_RETRIES),
  onError: steps("Steps that run if this one fails. They can read `error.code` and `error.message`."),
};

const QUESTION_TYPES = ["text", "string", "number", "date", "boolean", "single_choice", "multiple_choice"] as const;

const OTHER_KEYS = {
  agent: {
    ...callKeys,
    thread: text("Keeps the agent's history under this name, across steps, passes and rounds."),
    forwardTools,
  },
  function: callKeys,
  value: { type: text("Its type, as in a signature. The run checks it. Needed when it reads itself.") },
  ask: {
    type: choice("The kind of answer. Default: `single_choice` with `choices`, and otherwise `text`.", QUESTION_TYPES),
    choices: or(
      "string",
      nonEmpty(list("The labels to choose from, or an expression that lists them.", text("A label."))),
    ),
  },
  if: {
    then: steps("The steps for when the condition holds."),
    else: steps("The steps for when it does not."),
  },
  switch: {
    cases: dictionary("The steps for each label.", steps("The steps for this label.")),
    default: steps("The steps for any other value."),
  },
  loop: {
    max: whole("The most passes that the loop makes.", 1),
    else: steps("The steps for when `max` passes end without a `break`. Without them the round fails."),
  },
  each: {
    as: text("The name of the item. Default `item`."),
    do: nonEmpty(steps("The steps for one item. The value of `each` lists the value of the last one.")),
    concurrency: whole("How many items are worked on at once. Default 8.", 1, MAX_CALLS),
  },
};

/** The kinds of step that take a key. */
export function kindsWithKey(key: string): string[] {
  return Object.entries(OTHER_KEYS).flatMap(([kind, keys]) => (Object.hasOwn(keys, key) ? [kind] : []));
}

function stepOf<Kind extends StepKind, Others extends Keys>(
  kind: Kind,
  others: Others,
  required: (keyof Others & string)[] = [],
): ReturnType<typeof map<{ id: typeof id } & Pick<typeof KIND_KEYS, Kind> & Others>> {
  const own = { [kind]: KIND_KEYS[kind] } as Pick<typeof KIND_KEYS, Kind>;
  const title = `${/^[aei]/.test(kind) ? "an" : "a"} \`${kind}\` step`;
  return map(title, KIND_KEYS[kind].description ?? "", { id, ...own, ...others }, required);
}

const stepKinds = {
  agentStep: stepOf("agent", OTHER_KEYS.agent),
  functionStep: stepOf("function", OTHER_KEYS.function),
  valueStep: stepOf("value", OTHER_KEYS.value),
  askStep: stepOf("ask", OTHER_KEYS.ask),
  sayStep: stepOf("say", {}),
  ifStep: stepOf("if", OTHER_KEYS.if, ["then"]),
  switchStep: stepOf("switch", OTHER_KEYS.switch, ["cases"]),
  loopStep: stepOf("loop", OTHER_KEYS.loop, ["max"]),
  breakStep: stepOf("break", {}),
  eachStep: stepOf("each", OTHER_KEYS.each, ["do"]),
  parallelStep: stepOf("parallel", {}),
  returnStep: stepOf("return", {}),
  failStep: stepOf("fail", {}),
};

/** A step that does not yet say what it does. It may have any step's keys, so that only the missing one is reported. */
const kindless = map("a step", "One step of a flow.", { id, ...KIND_KEYS });
const otherKeys = [...new Set(Object.values(OTHER_KEYS).flatMap(Object.keys))];
const anyStep: typeof kindless = {
  ...kindless,
  patternProperties: { [`^(${otherKeys.join("|")})$`]: {} },
};

export const step = kinds(
  [
    // These come first, so that `if` beside `agent` is what gets reported.
    [has("agent"), refTo(stepKinds, "agentStep")],
    [has("function"), refTo(stepKinds, "functionStep")],
    [has("ask"), refTo(stepKinds, "askStep")],
    [has("say"), refTo(stepKinds, "sayStep")],
    [has("return"), refTo(stepKinds, "returnStep")],
    [has("fail"), refTo(stepKinds, "failStep")],
    [has("loop"), refTo(stepKinds, "loopStep")],
    [has("each"), refTo(stepKinds, "eachStep")],
    [has("switch"), refTo(stepKinds, "switchStep")],
    [has("parallel"), refTo(stepKinds, "parallelStep")],
    [has("break"), refTo(stepKinds, "breakStep")],
    [has("value"), refTo(stepKinds, "valueStep")],
    [has("if"), refTo(stepKinds, "ifStep")],
  ],
  anyStep,
);

export const stepDefinitions: Keys = {
  ...stepKinds,
  step: {
    description: "A step starts with a key such as `agent:`, `if:` or `return:`.",
    type: "object" as const,
    ...step,
  },
};
