import type { JsonSchema } from "../../../runtime/contract/json.js";
import { MAX_TIMEOUT_MS } from "../../../runtime/contract/limits.js";
import { choice, firstOf, flag, has, type Keys, map, names, ref, text, textMap, whole } from "./parts.js";

const APPROVALS = ["required", "conditional"];
const APPROVAL = "`required`: a person approves every call. `conditional`: a predicate from the host decides.";

export const inputs = textMap(
  "Arguments that the host fills and the model never sees. Each value is an input of this agent, or `context.name`.",
);

export const forwardTools: JsonSchema = {
  ...names("Which of the child's tool events reach the caller: `true`, `false` (default) or a list of its functions."),
  type: ["boolean", "array"],
};

const approval = choice(APPROVAL, APPROVALS);
const timeoutMs = whole("How long one call may take, in milliseconds.", 1, MAX_TIMEOUT_MS);
const common: Keys = {
  namespace: text("Puts the entry in a namespace. Only in a flat list: in a group, the group's namespace holds."),
  inputs,
  approval,
};

/** The key that tells each kind of entry from a host function. */
const KIND_KEYS = {
  agent: text("The name of an agent to call as a tool."),
  function: text("One function of a shared module, as `module.function`."),
  mcp: text("A key of `mcpServers` in agentc.yaml. Its tools come from mcp.lock.json."),
  runtime: choice("Lets the model run code in a sandbox, through the tool `runJavaScript`.", ["javascript"]),
};

const moduleKey = text("The namespace of a group in a *.module.yaml file.");

export const groupKeys: Keys = {
  namespace: text("The prefix of the group's functions: people see `kb.find`, and the model `kb__find`."),
  title: text("A short heading for the group."),
  description: text("What the group's functions are for."),
  selectionCriteria: text("When the model should pick this group."),
  alwaysInclude: flag("Keeps these functions in the tool list when discovery is on."),
  functions: { description: "The group's entries.", type: "array", minItems: 1, items: ref("groupedEntry") },
};

/** Keep in step with `isGroup` in declarations.ts. */
export const isGroup: JsonSchema = {
  type: "object",
  anyOf: [
    has("module"),
    {
      not: has(...Object.keys(KIND_KEYS), "signature", "handler"),
      anyOf: [has("functions"), { ...has("namespace", "title"), not: has("name") }],
    },
  ],
};

const functionKeys: Keys = {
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

export const entryDefinitions: Keys = {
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
    only: { ...names("The tools to offer, by their names on the server. Default: all."), minItems: 1 },
    idempotent: {
      ...names("Whether calls are safe to repeat, or the tools whose calls are."),
      type: ["boolean", "array"],
    },
    timeoutMs,
    ...common,
    approval: {
      ...names(`${APPROVAL} A list names the tools that always need approval.`),
      type: ["string", "array"],
      ...firstOf([[{ type: "string" }, { enum: APPROVALS }]], {}),
    },
  }),
  codeRuntime: map("a `runtime` entry", "A sandbox for the model's code.", { runtime: KIND_KEYS.runtime, approval }),
  entry: {
    type: "object",
    ...firstOf(
      [
        [has("agent"), ref("childAgent")],
        [has("function"), ref("sharedFunction")],
        [has("mcp"), ref("mcpTools")],
        [has("runtime"), ref("codeRuntime")],
        [has("handler"), ref("handlerFunction")],
      ],
      ref("hostFunction"),
    ),
  },
  groupedEntry: firstOf([[isGroup, { title: "a nested group", not: {}, errorMessage: "Groups do not nest." }]], {
    allOf: [ref("entry"), { properties: { namespace: false } }],
  }),
};

export const groupDefinitions: Keys = {
  group: map("a group", "Functions that share a namespace.", groupKeys, ["namespace", "functions"]),
  moduleReference: map("a `module` reference", "A group that several agents share.", {
    module: moduleKey,
    only: { ...names("The module's functions to offer. Default: all."), minItems: 1 },
  }),
};

export const functionList: JsonSchema = {
  description: "What the model can call: either a flat list of entries, or a list of groups and modules.",
  type: "array",
  items: firstOf([[isGroup, firstOf([[has("module"), ref("moduleReference")]], ref("group"))]], ref("entry")),
  allOf: [
    {
      title: "a mixed list",
      not: { type: "array", allOf: [{ contains: isGroup }, { contains: { type: "object", not: isGroup } }] },
      errorMessage: "A list holds either groups or flat entries, never both.",
    },
  ],
};
