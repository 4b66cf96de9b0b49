// The schemas of agent, module and types files.
import type { JsonSchema } from "../../../runtime/contract/json.js";
import { MAX_TIMEOUT_MS } from "../../../runtime/contract/limits.js";
import {
  anyValue,
  choice,
  choiceOr,
  dictionary,
  file,
  firstOf,
  flag,
  has,
  kinds,
  list,
  listOrMap,
  map,
  names,
  nonEmpty,
  ofType,
  openMap,
  or,
  ref,
  refTo,
  text,
  whole,
} from "./parts.js";
import { forwardTools, stepDefinitions, steps } from "./steps.js";

const APPROVALS = ["required", "conditional"] as const;
const APPROVAL =
  "`required`: a person approves every call. `{ when: 'amount > 100' }`: those for which a condition holds. `conditional`: a predicate from the host decides.";

const inputs = dictionary(
  "Arguments that the host fills and the model never sees.",
  anyValue(
    "An input of this agent, `context.name` or any other expression; a number, a boolean, a list or a map; or `{ $text: 'some text' }`.",
  ),
);

const condition = map(
  "`approval`",
  APPROVAL,
  {
    when: ofType("A condition over the call's arguments and `context.name`, such as `'amount > 100'`.", [
      "string",
      "boolean",
    ]),
  },
  ["when"],
);

const approval = choiceOr(APPROVALS, condition);
const timeoutMs = whole("How long one call may take, in milliseconds.", 1, MAX_TIMEOUT_MS);
const common = {
  namespace: text("Puts the entry in a namespace. Only in a flat list: in a group, the group's namespace holds."),
  inputs,
  approval,
};

/** The key that tells each kind of entry from a host function. */
const KIND_KEYS = {
  agent: text("The name of an agent to call as a tool."),
  function: text("One function of a shared module, as `module.function`."),
  mcp: text("A key of `mcpServers` in agentc.yaml. Its tools come from mcp.lock.json."),
  api: text("A key of `apis` in agentc.yaml. Its operations come from its OpenAPI document."),
  tool: text("An AI SDK tool, as `./file.ts#name`. Its own description, schema and validation are used."),
  runtime: choice("Lets the model run code in a sandbox, through the tool `runJavaScript`.", ["javascript"]),
};

const moduleKey = text("The namespace of a group in a *.module.yaml file.");

/** Keys that only an entry has, and keys that make a map with no `name` a group. */
const ENTRY_KEYS = [...Object.keys(KIND_KEYS), "signature", "handler"];
const HEADING_KEYS = ["namespace", "title"];

/** Whether an item of `functions` is a group or a module, and not a flat entry. */
export function isGroup(item: object): boolean {
  const holds = (key: string): boolean => key in item;
  if (holds("module")) return true;
  return (holds("functions") || (!holds("name") && HEADING_KEYS.some(holds))) && !ENTRY_KEYS.some(holds);
}

/** `isGroup` as a schema. */
export const groupCondition: JsonSchema = {
  type: "object",
  anyOf: [
    has("module"),
    { not: has(...ENTRY_KEYS), anyOf: [has("functions"), { ...has(...HEADING_KEYS), not: has("name") }] },
  ],
};

/** Whether an item of `functions` takes its namespace from a module. A list of only such items is not mixed. */
export function isFromModule(item: object): boolean {
  return "module" in item || ("function" in item && !("namespace" in item));
}

/** A list whose items all pass `isFromModule`. */
export const moduleListCondition: JsonSchema = {
  items: { anyOf: [has("module"), { ...has("function"), not: has("namespace") }] },
};

const functionKeys = {
  name: text("The function's name."),
  description: text("What the function does. The model reads this."),
  signature: text("Arguments and results, such as `'topic:string -> policies:Policy[]'`."),
  handler: text(
    "The export that implements it, as `./file.ts#name`. Its types and doc comment stand in for a missing `signature` or `description`. Without one, the host passes the function.",
  ),
  idempotent: flag("Whether a call is safe to repeat after a crash or a timeout."),
  timeoutMs,
  ...common,
};

const entryKinds = {
  hostFunction: map("a function", "A function that the host implements.", functionKeys, [
    "name",
    "description",
    "signature",
  ]),
  handlerFunction: map("a function", "A function that an export implements.", functionKeys, ["name"]),
  sharedFunction: map("a shared function", "One function of a module.", { function: KIND_KEYS.function, ...common }),
  childAgent: map("a child agent", "An agent that is called as a tool.", {
    agent: KIND_KEYS.agent,
    forwardTools,
    ...common,
  }),
  mcpTools: map("an `mcp` entry", "The tools of an MCP server.", {
    mcp: KIND_KEYS.mcp,
    only: nonEmpty(names("The tools to offer, by their names on the server. Default: all.")),
    idempotent: or("boolean", names("Whether calls are safe to repeat, or the tools whose calls are.")),
    timeoutMs,
    ...common,
    approval: choiceOr(
      APPROVALS,
      listOrMap(names(`${APPROVAL} A list names the tools that always need approval.`), condition),
    ),
  }),
  apiOperations: map("an `api` entry", "The operations of an API.", {
    api: KIND_KEYS.api,
    only: nonEmpty(names("The operations to offer, by `operationId`. Default: all, or those of `tags`.")),
    tags: nonEmpty(names("Offers the operations that have any of these tags, beside those of `only`.")),
    without: names("The operations to leave out."),
    idempotent: or(
      "boolean",
      names("Whether calls are safe to repeat, or the operations that are, beside GET and HEAD."),
    ),
    timeoutMs,
    ...common,
    approval: or(
      "boolean",
      choiceOr(
        APPROVALS,
        listOrMap(
          names(
            `Default: every method but GET and HEAD needs it. \`false\`: none does. A list names those that do. ${APPROVAL}`,
          ),
          condition,
        ),
      ),
    ),
  }),
  aiSdkTool: map(
    "a `tool` entry",
    "An AI SDK tool that a file exports.",
    {
      name: functionKeys.name,
      tool: KIND_KEYS.tool,
      description: text("Replaces the tool's own description."),
      idempotent: functionKeys.idempotent,
      timeoutMs,
      ...common,
    },
    ["name"],
  ),
  codeRuntime: map("a `runtime` entry", "A sandbox for the model's code.", { runtime: KIND_KEYS.runtime, approval }),
};

const entry = kinds(
  [
    [has("agent"), refTo(entryKinds, "childAgent")],
    [has("function"), refTo(entryKinds, "sharedFunction")],
    [has("mcp"), refTo(entryKinds, "mcpTools")],
    [has("api"), refTo(entryKinds, "apiOperations")],
    [has("tool"), refTo(entryKinds, "aiSdkTool")],
    [has("runtime"), refTo(entryKinds, "codeRuntime")],
    [has("handler"), refTo(entryKinds, "handlerFunction")],
  ],
  refTo(entryKinds, "hostFunction"),
);

const groupedEntry: typeof entry = firstOf(
  [[groupCondition, { title: "a nested group", not: {}, errorMessage: "Groups do not nest." }]],
  { allOf: [ref("entry"), { properties: { namespace: false } }] },
);

const entryDefinitions = { ...entryKinds, entry: { type: "object" as const, ...entry }, groupedEntry };

const groupKeys = {
  namespace: text("The prefix of the group's functions: people see `kb.find`, and the model `kb__find`."),
  title: text("A short heading for the group."),
  description: text("What the group's functions are for."),
  selectionCriteria: text("When the model should pick this group."),
  alwaysInclude: flag("Keeps these functions in the tool list when discovery is on."),
  functions: nonEmpty(list("The group's entries.", refTo(entryDefinitions, "groupedEntry"))),
};

const groupDefinitions = {
  group: map("a group", "Functions that share a namespace.", groupKeys, ["namespace", "functions"]),
  moduleReference: map("a `module` reference", "A group that several agents share.", {
    module: moduleKey,
    only: nonEmpty(names("The module's functions to offer. Default: all.")),
    without: names("The module's functions to leave out."),
    approval: choiceOr(["required"], names("The functions whose every call a person approves, or `required` for all.")),
  }),
};

const group = kinds([[has("module"), refTo(groupDefinitions, "moduleReference")]], refTo(groupDefinitions, "group"));

const functionList = {
  ...list(
    "What the model can call: either a flat list of entries, or a list of groups and modules.",
    kinds([[groupCondition, group]], refTo(entryDefinitions, "entry")),
  ),
  allOf: [
    {
      title: "a mixed list",
      not: {
        type: "array",
        allOf: [{ contains: groupCondition }, { contains: { type: "object", not: groupCondition } }],
        not: moduleListCondition,
      },
      errorMessage: "A list holds either groups or flat entries, never both.",
    },
  ],
};

const namedType = text(
  "A field list such as `'id:string, title:string'`, or a type such as `'class \"a, b\"'`, `'Mail | Call'` or `'map<string, number>'`.",
);

const types = dictionary("Named types. Each name starts with a capital letter.", namedType);

const persistentAgent = map(
  "an entry of `persistentAgents`",
  "An agent that this one can spawn, message and consult again.",
  {
    agent: text("The agent's name."),
    mode: choice("`blocking` (default): a spawn returns the output. `non-blocking`: it returns at once.", [
      "blocking",
      "non-blocking",
    ]),
    awaitable: flag("Lets the model wait for a non-blocking child."),
    inputs,
    forwardTools,
  },
  ["agent"],
);

const textFile = { file: text("A text file, relative to this one.") };

const signature = text("Inputs and outputs, such as `'question:string -> answer:string'`. Keep it in single quotes.");

/** An agent that extends another may inherit its signature. */
const signatureUnlessInherited = firstOf([[has("extends"), {}]], {
  title: "an agent",
  properties: { signature: { description: signature.description ?? "" } },
  required: ["signature"],
});

const agent = map(
  "an agent",
  "One agent.",
  {
    name: text("The agent's name: a letter, then letters, digits, `-` and `_`."),
    description: text("What the agent does. Needed when it is another agent's child."),
    extends: text(
      "The name of an agent to start from. `vars` and `types` merge, `functions` are added, and any other key replaces.",
    ),
    without: names("Inherited functions to leave out, such as `files.write`, or whole namespaces."),
    signature,
    model: text("A tier or a preset. Default: `main` as the root, `subagent` as a child."),
    systemPrompt: or(
      "string",
      map(
        "`systemPrompt`",
        "The prompt, or `{ file: ./prompt.md }`. `{{name}}` inserts an input or any expression, `{{#if}}` picks a branch, and `\\{{` is a literal.",
        textFile,
        ["file"],
      ),
    ),
    vars: dictionary(
      "Text that the build puts in for `{{vars.name}}`.",
      or("string", map("an entry of `vars`", "Text, or `{ file: ./role.md }`.", textFile, ["file"])),
    ),
    maxTurns: whole("Model calls in one round. Default 25.", 1),
    clarification: flag("Whether the model may ask a person a question. Default true."),
    context: text(
      "Typed values from the host, such as `'tenantId:string'`. A model sees only those that its prompt names.",
    ),
    historyRounds: whole("How many earlier rounds of a session are sent. Default: all.", 0),
    compaction: or(
      "boolean",
      map("`compaction`", "Whether older history becomes a summary near the model's context window. Default true.", {
        model: text("The tier or preset that writes summaries. Default `utility`."),
        instructions: text("What a summary must keep, beside the usual."),
      }),
    ),
    types,
    functions: functionList,
    steps: nonEmpty(steps("Makes this agent a flow: these steps run in order, in place of a model.")),
    persistentAgents: list(
      "Children that keep their history. Declaring any adds the `companion__` tools.",
      persistentAgent,
    ),
    skills: names("Agent Skills: folders that have a SKILL.md, or folders of those, relative to this file."),
    functionDiscovery: flag("Whether the model finds functions through `discover`. Unset: `autoUpgrade` decides."),
    autoUpgrade: or(
      "boolean",
      map("`autoUpgrade`", "Whether large tool lists, inputs and results stay out of the prompt. Default true.", {
        functionDocChars: whole("Discovery turns on above this many characters of tool docs. Default 10,000.", 0),
        inputChars: whole("An input above this many characters stays out of the prompt. Default 100,000.", 0),
        resultChars: whole("A result above this many characters stays out of the prompt. Default 50,000.", 1),
      }),
    ),
    contextFields: names("Inputs that always stay out of the prompt. The model reads them through tools."),
    agentIdentity: map("`agentIdentity`", "How a parent sees this agent.", {
      name: text("Its name as a tool."),
      description: text("Its description as a tool."),
      namespace: text("Its namespace, unless the parent gives one."),
    }),
  },
  ["name"],
);

export const agentSchema: typeof agent = file(
  { ...agent, ...signatureUnlessInherited },
  { ...entryDefinitions, ...groupDefinitions, ...stepDefinitions },
);

export const moduleSchema = file(
  map("a module", "One group that several agents share.", { ...groupKeys, types }, ["namespace", "functions"]),
  entryDefinitions,
);

export const typesSchema = file({
  ...openMap("a types file", "Named types for the whole project, at the top level or under `types`.", { types }),
  additionalProperties: namedType,
});
