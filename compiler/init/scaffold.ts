// What `agentc init` adds around the agents. Nothing here touches the disk.
import { CONFIG_FILE } from "../paths.js";
import type { Folders } from "../syntax/parse-project.js";
import { schemaAssociations } from "./editor-settings.js";
import { modeline } from "./example.js";

export interface ScaffoldFile {
  readonly path: string;
  readonly text: string;
  /** Another name under which the user may have this file already. */
  readonly otherPath?: string;
  /** What to add by hand to the user's own file, unless it has that already. */
  readonly advice?: (existing: string) => string | undefined;
}

/** The newest major of the example's provider that runs on Node 20. */
export const EXAMPLE_PROVIDER = { package: "@ai-sdk/anthropic", major: 3, key: "ANTHROPIC_API_KEY" };

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

const unlessMentioned =
  (word: string, advice: string) =>
  (existing: string): string | undefined =>
    existing.includes(word) ? undefined : advice;

export function scaffoldFiles(folders: Folders, version: string): ScaffoldFile[] {
  const { out } = folders;
  const editorSettings = json({ "yaml.schemas": schemaAssociations(folders) });
  const notOutput = `!${literalPattern(out)}`;
  return [
    { path: CONFIG_FILE, text: config(out) },
    { path: "package.json", text: manifest(version) },
    { path: "tsconfig.json", text: TSCONFIG },
    {
      path: ".vscode/settings.json",
      text: editorSettings,
      advice: unlessMentioned(`${out}/schemas/agent.schema.json`, `add this setting:\n${editorSettings.slice(2, -3)}`),
    },
    {
      path: ".vscode/extensions.json",
      text: '{ "recommendations": ["redhat.vscode-yaml"] }\n',
      advice: unlessMentioned("redhat.vscode-yaml", 'add "redhat.vscode-yaml" to "recommendations".'),
    },
    {
      path: "biome.json",
      otherPath: "biome.jsonc",
      text: `{ "files": { "includes": ["**", ${JSON.stringify(notOutput)}] } }\n`,
      advice: unlessMentioned(
        notOutput,
        `add ${JSON.stringify(notOutput)} after "**" in "files.includes", or formatting will fail \`agentc build --check\`.`,
      ),
    },
    { path: ".github/workflows/agentc.yml", text: WORKFLOW },
  ];
}

/** The lines that each ignore file needs. */
export function ignoreLines({ out }: Folders): Map<string, string[]> {
  return new Map([
    [".gitignore", ["node_modules/", ".agentc/"]],
    [".prettierignore", [`${literalPattern(out)}/`]],
  ]);
}

/** What to append to an ignore file so that it has these lines, in its own line ends. Empty if it has them all. */
export function ignoreAddition(existing: string, lines: readonly string[]): string {
  const bare = (line: string): string => line.trim().replace(/^(\*\*)?\/|\/(\*\*?)?$/g, "");
  const present = new Set(existing.split("\n").map(bare));
  const lineEnd = existing.includes("\r\n") ? "\r\n" : "\n";
  const missing = lines.filter((line) => !present.has(bare(line))).map((line) => line + lineEnd);
  return missing.length > 0 && /[^\n]$/.test(existing) ? lineEnd + missing.join("") : missing.join("");
}

/** A folder's name as a pattern that matches only itself, in a glob or an ignore file. */
function literalPattern(folder: string): string {
  return folder.replace(/[*?[\]{}()]|^[!#]/g, "\\$&");
}

function config(out: string): string {
  return `${modeline(".", out, "config")}models:
  # Reads ${EXAMPLE_PROVIDER.key} when an agent runs.
  main: { provider: anthropic, model: claude-sonnet-4-5, maxOutputTokens: 4096 }
  # For a local server, install @ai-sdk/openai-compatible@2 and use this instead:
  # main: { provider: openai-compatible, model: qwen3, baseURL: "http://127.0.0.1:8080/v1" }
`;
}

function manifest(version: string): string {
  return json({
    private: true,
    type: "module",
    scripts: { build: "agentc build", test: "agentc test" },
    dependencies: { "@agentc/core": `^${version}` },
  });
}

const TSCONFIG = json({
  compilerOptions: { target: "es2022", module: "nodenext", strict: true, skipLibCheck: true, noEmit: true },
});

// Without --no-install, npx would fetch an unrelated package of the same name when this one is missing.
const WORKFLOW = `name: agentc
on: [push, pull_request]
permissions:
  contents: read
jobs:
  agents:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - run: npm ci
      - run: npx --no-install agentc build --check --format github
      - run: npx --no-install agentc test
`;
