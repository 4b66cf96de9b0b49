// Projects that look like people's own, in teams of ten agents: long prompts, comments, shared types and unions, a module,
// children, persistent agents, `extends`, a flow, MCP tools, OpenAPI operations, skills, tests and an eval.
// `node test/bench/realistic.mjs FOLDER [small|usual|large|COUNT]` writes one. The same size always gives the same bytes.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { CHECKOUT, link } from "./installed.mjs";
import { teamFiles, teamName } from "./realistic-team.mjs";

export const SIZES = { small: 10, usual: 100, large: 1000 };

const SETTINGS = `# Every address is on loopback. Nothing listens on port 1, so a run needs MODEL_URL.
bindings: ./host.ts
models:
  main: &local
    provider: openai-compatible
    model: large
    baseURL: "\${MODEL_URL:-http://127.0.0.1:1/v1}"
    maxOutputTokens: 4096
    price: { input: 3, output: 15 }
  subagent: { <<: *local, model: medium }
  utility: { <<: *local, model: small, temperature: 0 }
mcpServers:
  wiki: { command: node, args: [wiki-server.mjs] }
apis:
  erp:
    spec: ./specs/erp.yaml
    baseURL: "\${ERP_URL:-http://127.0.0.1:1}"
`;

const COMMON_TYPES = `# Types that every team uses.
Money: 'amount:number(min 0), currency:class "EUR, GBP, USD"'
Address: 'street, city, postcode:string(max 12), country:string(pattern "^[A-Z]{2}$" "An ISO code")'
Customer: >
  id:string "As in the CRM", name, email:string(format email), tier:class "free, plus, gold",
  address?:Address, tags:string(default [])[]
Priority: 'class "low, normal, high"(low "Can wait a week", high "Someone cannot work")'
Source: 'title, url:url, quote?:string(max 400)'
Outline: 'heading, points:string[], sections?:Outline[]'
`;

const COMMON_MODULE = `namespace: notify
title: Notifications
description: Reaches customers and colleagues.
functions:
  - name: sendEmail
    description: Sends one email. It cannot be taken back.
    signature: 'to:string(format email), subject:string(max 120), body -> messageId'
    handler: ./notify.ts#sendEmail
    approval: required
  - name: postMessage
    description: Posts a message in a team's channel.
    signature: 'channel, text, priority?:Priority -> posted:boolean'
    handler: ./notify.ts#postMessage
`;

const COMMON_HANDLERS = `export async function sendEmail({ to }: { to: string }) {
  return { messageId: \`m-\${to.length}\` };
}

export async function postMessage() {
  return { posted: true };
}
`;

/** An MCP server on standard input and output, which offers the tools of the lock file. */
const WIKI_SERVER = `import fs from "node:fs";
import readline from "node:readline";

const { tools } = JSON.parse(fs.readFileSync("mcp.lock.json", "utf8")).servers.wiki;
const serverInfo = { name: "wiki", version: "1.0.0" };
for await (const line of readline.createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools },
    "tools/call": { content: [{ type: "text", text: "Nothing was found." }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: result ?? {} }));
}
`;

const text = (description) => ({ type: "string", description });

function wikiTools(teams) {
  const tool = (name, description, properties) => ({
    name,
    description,
    inputSchema: { type: "object", properties, required: Object.keys(properties).slice(0, 1) },
  });
  const limit = { type: "integer", minimum: 1, maximum: 50, description: "The most pages to return." };
  return [
    tool("read_page", "Reads one page of the wiki, as Markdown.", {
      page: text("Its path."),
      section: text("A heading."),
    }),
    tool("write_page", "Replaces a page of the wiki.", { page: text("Its path."), content: text("Markdown.") }),
    ...teams.map((team) =>
      tool(`search_${team}`, `Searches the pages of the ${team} team.`, { query: text("Some words."), limit }),
    ),
  ].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Four operations and two types for each team. */
function erpDocument(teams) {
  const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
  const json = (schema) => ({ content: { "application/json": { schema } } });
  const ok = (schema) => ({ 200: { description: "Done.", ...json(schema) }, 404: { description: "Not found." } });
  const paths = {};
  const schemas = {
    Audit: { type: "object", properties: { by: text("Who."), at: { type: "string", format: "date-time" } } },
  };
  for (const team of teams) {
    const [order, line, tags] = [`${team}Order`, `${team}Line`, [team]];
    schemas[line] = {
      type: "object",
      required: ["sku", "count"],
      properties: { sku: text("The article."), count: { type: "integer", minimum: 1 }, note: text("For the packer.") },
    };
    const fields = {
      id: { type: "string", readOnly: true },
      customer: text("The customer's id."),
      status: { type: "string", enum: ["open", "sent", "cancelled"] },
      lines: { type: "array", items: ref(line) },
    };
    schemas[order] = { allOf: [ref("Audit"), { type: "object", required: ["customer"], properties: fields }] };
    const operation = (verb, summary, rest) => ({ operationId: `${verb}_${team}`, summary, tags, ...rest });
    paths[`/${team}/orders`] = {
      get: operation("list", "Lists a customer's orders, the latest first.", {
        parameters: ["customer", "status", "after"].map((name) => ({ name, in: "query", schema: { type: "string" } })),
        responses: ok({ type: "array", items: ref(order) }),
      }),
      post: operation("create", "Places an order.", { requestBody: json(ref(order)), responses: ok(ref(order)) }),
    };
    paths[`/${team}/orders/{id}`] = {
      parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }],
      get: operation("get", "Reads one order.", { responses: ok(ref(order)) }),
      delete: operation("cancel", "Cancels an order that has not been sent.", { responses: ok(ref(order)) }),
    };
  }
  return { openapi: "3.1.0", info: { title: "ERP", version: "1" }, paths, components: { schemas } };
}

/** The files of a project of about `count` agents, by path. */
export function realisticFiles(count) {
  const numbers = Array.from({ length: Math.ceil(count / 10) }, (_, n) => n);
  const teams = numbers.map(teamName);
  return Object.assign(
    {
      ".gitignore": "node_modules\n",
      "package.json": '{ "name": "realistic", "private": true, "type": "module" }\n',
      "agentc.yaml": SETTINGS,
      "host.ts": `export default { "${teams[0]}-lead": { limits: { modelCalls: 50 } } };\n`,
      "mcp.lock.json": `${JSON.stringify({ format: 1, servers: { wiki: { tools: wikiTools(teams) } } }, null, 2)}\n`,
      "wiki-server.mjs": WIKI_SERVER,
      "specs/erp.yaml": stringify(erpDocument(teams), { aliasDuplicateObjects: false }),
      "agents/common.types.yaml": COMMON_TYPES,
      "agents/notify.module.yaml": COMMON_MODULE,
      "agents/notify.ts": COMMON_HANDLERS,
    },
    ...numbers.map(teamFiles),
  );
}

export function writeFiles(cwd, files) {
  for (const [file, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(cwd, file)), { recursive: true });
    fs.writeFileSync(path.join(cwd, file), content);
  }
}

/** Makes a folder a repository with one commit, for `agentc breaking`. */
export function commitAll(cwd) {
  const author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "core.autocrlf=false"];
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Start"],
  ])
    execFileSync("git", [...author, ...args], { cwd });
}

/** Gives a project the packages that its runs import. */
export function linkPackages(cwd) {
  link(cwd);
  for (const scope of ["@ai-sdk", "@modelcontextprotocol"])
    link(cwd, scope, path.join(CHECKOUT, "node_modules", scope));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [folder, size = "usual"] = process.argv.slice(2);
  writeFiles(folder, realisticFiles(SIZES[size] ?? Number(size)));
  linkPackages(folder);
}
