import type { JsonSchema } from "../../../runtime/contract/json.js";
import { entryDefinitions, forwardTools, functionList, groupDefinitions, groupKeys, inputs } from "./functions.js";
import { choice, file, flag, map, names, text, whole } from "./parts.js";

const namedType = text("A field list such as `'id:string, title:string'`, or `'class \"a, b\"'`.");

const types: JsonSchema = {
  description: "Named types. Each name starts with a capital letter.",
  type: "object",
  additionalProperties: namedType,
};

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

export const agentSchema: JsonSchema = file(
  map(
    "an agent",
    "One agent.",
    {
      name: text("The agent's name: a letter, then letters, digits, `-` and `_`."),
      description: text("What the agent does. Needed when it is another agent's child."),
      signature: text("Inputs and outputs, such as `'question:string -> answer:string'`. Keep it in single quotes."),
      model: text("A tier or a preset. Default: `main` as the root, `subagent` as a child."),
      systemPrompt: {
        ...map(
          "`systemPrompt`",
          "The prompt, or `{ file: ./prompt.md }`. `{{field}}` inserts an input, and `\\{{` is a literal.",
          { file: text("A text file, relative to this one.") },
          ["file"],
        ),
        type: ["string", "object"],
      },
      maxTurns: whole("Model calls in one round. Default 25.", 1),
      clarification: flag("Whether the model may ask a person a question. Default true."),
      context: text("Typed values from the host that no model sees, such as `'tenantId:string'`."),
      historyRounds: whole("How many earlier rounds of a session are sent. Default: all.", 0),
      types,
      functions: functionList,
      persistentAgents: {
        description: "Children that keep their history. Declaring any adds the `companion__` tools.",
        type: "array",
        items: persistentAgent,
      },
      functionDiscovery: flag("Whether the model finds functions through `discover`. Unset: `autoUpgrade` decides."),
      autoUpgrade: {
        ...map("`autoUpgrade`", "Whether large tool lists and large inputs stay out of the prompt. Default true.", {
          functionDocChars: whole("Discovery turns on above this many characters of tool docs. Default 10,000.", 0),
          inputChars: whole("An input above this many characters stays out of the prompt. Default 8,000.", 0),
        }),
        type: ["boolean", "object"],
      },
      contextFields: names("Inputs that always stay out of the prompt. The model reads them through tools."),
      agentIdentity: map("`agentIdentity`", "How a parent sees this agent.", {
        name: text("Its name as a tool."),
        description: text("Its description as a tool."),
        namespace: text("Its namespace, unless the parent gives one."),
      }),
    },
    ["name", "signature"],
  ),
  { ...entryDefinitions, ...groupDefinitions },
);

export const moduleSchema: JsonSchema = file(
  map("a module", "One group that several agents share.", { ...groupKeys, types }, ["namespace", "functions"]),
  entryDefinitions,
);

export const typesSchema: JsonSchema = file({
  title: "a types file",
  description: "Named types for the whole project, at the top level or under `types`.",
  type: "object",
  properties: { types },
  additionalProperties: namedType,
});
