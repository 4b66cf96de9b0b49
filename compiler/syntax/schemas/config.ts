import { IMPORT_EXTENSIONS } from "../../model/paths.js";
import { PROVIDER_NAMES } from "../../model/providers.js";
import {
  choice,
  dictionary,
  file,
  flag,
  has,
  kinds,
  list,
  map,
  names,
  ofType,
  openMap,
  type Typed,
  text,
  textMap,
  whole,
} from "./parts.js";

const number = (description: string): Typed<number> => ofType(description, "number");

const amount = (description: string): Typed<number> => ({ ...number(description), minimum: 0 });

const preset = map(
  "a model preset",
  "A provider, a model and its call settings. `${NAME}` is read from the environment when the agent runs.",
  {
    provider: choice("The AI SDK provider. Install its package yourself.", PROVIDER_NAMES),
    model: text("The provider's id of the model."),
    baseURL: text("Where the provider's API is. Needed for `openai-compatible`."),
    apiKey: text("A reference such as `${MY_KEY}`, never the key itself. Default: the provider's usual variable."),
    stream: flag("Whether replies are streamed from the provider. Default true."),
    api: choice("For `openai` and `azure`: Chat Completions, or the Responses API. Default `responses`.", [
      "chat",
      "responses",
    ]),
    region: text("For `amazon-bedrock`: the AWS region. Default: `AWS_REGION`."),
    apiVersion: text("For `azure`: the `api-version`, such as `preview` or `2024-10-21`."),
    cache: flag("Whether a model that caches only when asked gets cache marks. Default true."),
    fallback: names("The presets that take a call which this one could not serve, in order."),
    maxRetries: whole("How often a passing failure is retried. Default: the `maxRetries` option, or 3.", 0),
    price: map(
      "`price`",
      "What a million tokens cost, for `usage.cost` and `limits.cost`.",
      {
        input: amount("Input that is not cached."),
        output: amount("Output, reasoning included."),
        cacheRead: amount("Input that is read from the cache. Default: as `input`."),
        cacheWrite: amount("Input that is written to the cache. Default: as `input`."),
      },
      ["input", "output"],
    ),
    contextWindow: whole("The most tokens that the model takes. Default 128,000, until it refuses a request.", 1),
    maxOutputTokens: whole("The most tokens in one reply.", 1),
    temperature: { ...number("Sampling temperature."), minimum: 0 },
    topP: { ...number("Nucleus sampling."), minimum: 0, maximum: 1 },
    topK: whole("Samples from this many of the likeliest tokens.", 0),
    presencePenalty: number("Discourages tokens that have appeared."),
    frequencyPenalty: number("Discourages tokens by how often they have appeared."),
    stopSequences: names("Texts that end a reply."),
    seed: whole("The seed for sampling.", Number.MIN_SAFE_INTEGER),
    headers: textMap("Extra HTTP headers for each model call."),
    providerOptions: dictionary(
      "Options that the provider's package reads, under the provider's name.",
      ofType("One provider's options.", "object"),
    ),
  },
  ["provider", "model"],
);

const server = kinds(
  [
    [
      { type: "object", ...has("url", "headers"), not: has("command") },
      map(
        "an HTTP server",
        "An MCP server that is reached over streamable HTTP.",
        {
          url: text("The server's address."),
          headers: textMap("Headers for each request. Use `${NAME}` for secrets."),
        },
        ["url"],
      ),
    ],
  ],
  map(
    "a stdio server",
    "An MCP server that runs as a child process.",
    {
      command: text("The program to start."),
      args: names("Its arguments."),
      env: textMap("Its environment variables. Use `${NAME}` for secrets."),
      cwd: text("Its working directory."),
    },
    ["command"],
  ),
);

const api = map(
  "an API",
  "A REST API that an OpenAPI document describes.",
  {
    spec: text("The OpenAPI 3.0, 3.1 or 3.2 document: a JSON or YAML file in the project."),
    baseURL: text("Where the API is. Default: the document's first server."),
    headers: textMap("Headers for each request. Use `${NAME}` for secrets."),
  },
  ["spec"],
);

export const configSchema = file(
  map("agentc.yaml", "A project's settings. This file marks the project's root.", {
    agents: text("The source folder. Default `agents`."),
    out: text("The output folder. Default `generated`."),
    package: map(
      "`package`",
      "Makes the output an npm package, with JavaScript, declarations and the compiled handlers.",
      {
        name: text("The package's name."),
        version: text("Its version. Default 0.0.0."),
        description: text("What it is for."),
        license: text("Its licence, as an SPDX expression such as `MIT`."),
        private: flag("Whether npm refuses to publish it. Default true."),
      },
      ["name"],
    ),
    importExtension: choice(
      "How the generated TypeScript ends its relative imports. Default: what the root's tsconfig.json suits, or `js`.",
      IMPORT_EXTENSIONS,
    ),
    bindings: text(
      "A module whose default export maps agents' names to their factories' options, for the commands that run agents.",
    ),
    models: dictionary("Model presets by name. `main`, `subagent` and `utility` are the tiers.", preset),
    mcpServers: dictionary("MCP servers by key.", server),
    apis: dictionary("REST APIs by key.", api),
  }),
);

const lockedTool = openMap(
  "a locked tool",
  "One tool, as its server lists it.",
  {
    name: ofType("The tool's name on the server.", "string"),
    description: ofType("What the server says that the tool does.", "string"),
    inputSchema: ofType("The schema of its arguments.", "object"),
    outputSchema: ofType("The schema of its structured result.", "object"),
  },
  ["name", "inputSchema"],
);

export const lockSchema = file(
  map(
    "mcp.lock.json",
    "The tools of each MCP server, as `agentc mcp sync` found them.",
    {
      format: choice("The version of this file's layout.", [1]),
      servers: dictionary(
        "The servers, by their key in agentc.yaml.",
        map("a locked server", "One server.", { tools: list("Its tools.", lockedTool) }, ["tools"]),
      ),
    },
    ["format", "servers"],
  ),
);
