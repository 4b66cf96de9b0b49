import type { JsonSchema } from "../../../runtime/contract/json.js";
import { PROVIDERS } from "../../model/providers.js";
import { choice, file, firstOf, has, map, names, text, textMap, whole } from "./parts.js";

const number = (description: string): JsonSchema => ({ description, type: "number" });

const preset = map(
  "a model preset",
  "A provider, a model and its call settings. `${NAME}` is read from the environment when the agent runs.",
  {
    provider: choice("The AI SDK provider. Install its package yourself.", Object.keys(PROVIDERS)),
    model: text("The provider's id of the model."),
    baseURL: text("Where the provider's API is. Needed for `openai-compatible`."),
    apiKey: text("A reference such as `${MY_KEY}`, never the key itself. Default: the provider's usual variable."),
    maxOutputTokens: whole("The most tokens in one reply.", 1),
    temperature: { ...number("Sampling temperature."), minimum: 0 },
    topP: { ...number("Nucleus sampling."), minimum: 0, maximum: 1 },
    topK: whole("Samples from this many of the likeliest tokens.", 0),
    presencePenalty: number("Discourages tokens that have appeared."),
    frequencyPenalty: number("Discourages tokens by how often they have appeared."),
    stopSequences: names("Texts that end a reply."),
    seed: whole("The seed for sampling.", Number.MIN_SAFE_INTEGER),
    headers: textMap("Extra HTTP headers for each model call."),
    providerOptions: {
      description: "Options that the provider package reads, under its name.",
      type: "object",
      additionalProperties: { type: "object" },
    },
  },
  ["provider", "model"],
);

const server = firstOf(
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

export const configSchema: JsonSchema = file(
  map("agentc.yaml", "A project's settings. This file marks the project's root.", {
    agents: text("The source folder. Default `agents`."),
    out: text("The output folder. Default `generated`."),
    package: map(
      "`package`",
      "Also emits a package.json, so that the output is a workspace package.",
      { name: text("The package's name."), version: text("Its version. Default 0.0.0.") },
      ["name"],
    ),
    models: {
      description: "Model presets by name. `main`, `subagent` and `utility` are the tiers.",
      type: "object",
      additionalProperties: preset,
    },
    mcpServers: { description: "MCP servers by key.", type: "object", additionalProperties: server },
  }),
);

const lockedTool: JsonSchema = {
  title: "a locked tool",
  type: "object",
  properties: {
    name: { description: "The tool's name on the server.", type: "string" },
    description: { description: "What the server says that the tool does.", type: "string" },
    inputSchema: { description: "The schema of its arguments.", type: "object" },
    outputSchema: { description: "The schema of its structured result.", type: "object" },
  },
  required: ["name", "inputSchema"],
};

export const lockSchema: JsonSchema = file(
  map(
    "mcp.lock.json",
    "The tools of each MCP server, as `agentc mcp sync` found them.",
    {
      format: { description: "The version of this file's layout.", enum: [1] },
      servers: {
        description: "The servers, by their key in agentc.yaml.",
        type: "object",
        additionalProperties: map(
          "a locked server",
          "One server.",
          { tools: { description: "Its tools.", type: "array", items: lockedTool } },
          ["tools"],
        ),
      },
    },
    ["format", "servers"],
  ),
);
