// What `agentc init` adds around the agents. Nothing here touches the disk.

import { posix } from "node:path";
import { CONFIG_FILE, SUFFIXED_KINDS } from "../../model/paths.js";
import { providerToInstall } from "../../model/providers.js";
import type { Folders } from "../../syntax/parse.js";

export interface ScaffoldFile {
  readonly path: string;
  readonly text: string;
  /** Another name under which the user may have this file already. */
  readonly otherPath?: string;
  /** What to add by hand to the user's own file, unless it has that already. */
  readonly advice?: (existing: string) => string | undefined;
}

export const EXAMPLE_PROVIDER = { package: "@ai-sdk/anthropic", key: "ANTHROPIC_API_KEY" };

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

const unlessMentioned =
  (word: string, advice: string) =>
  (existing: string): string | undefined =>
    existing.includes(word) ? undefined : advice;

export function scaffoldFiles(folders: Folders): ScaffoldFile[] {
  const { out } = folders;
  const editorSettings = json({ "yaml.schemas": schemaAssociations(folders) });
  const notOutput = `!${literalPattern(out)}`;
  return [
    { path: CONFIG_FILE, text: CONFIG },
    { path: "package.json", text: MANIFEST, advice: manifestAdvice },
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

const CONFIG = `models:
  # Reads ${EXAMPLE_PROVIDER.key} when an agent runs.
  main: { provider: anthropic, model: claude-sonnet-4-5, maxOutputTokens: 4096 }
  # For a local server, install ${providerToInstall("@ai-sdk/openai-compatible")} and use this instead:
  # main: { provider: openai-compatible, model: qwen3, baseURL: "http://127.0.0.1:8080/v1" }
`;

// It names no version of this package, which is not on npm: every later `npm install` would fail on it.
const MANIFEST = json({ private: true, type: "module", scripts: { build: "agentc build", test: "agentc test" } });

function manifestAdvice(existing: string): string | undefined {
  const advice: string[] = [];
  // All that `npm install` writes into an empty folder is the dependency.
  if (existing.includes('"dependencies"') && !/"(name|type|scripts)"\s*:/.test(existing)) {
    advice.push("run `npm pkg set type=module`, or your code is CommonJS and has no top-level await.");
  }
  const outside = /"@agentc\/core"\s*:\s*"file:((?:\.\.|\/|[A-Za-z]:)[^"]*\.tgz)"/.exec(existing)?.[1];
  if (outside !== undefined) {
    advice.push(`CI needs ${outside}. Unless it is in this repository, copy it here and install the copy.`);
  }
  return advice.length > 0 ? advice.join("\n  Also, ") : undefined;
}

const TSCONFIG = json({
  compilerOptions: { target: "es2022", module: "nodenext", strict: true, skipLibCheck: true, noEmit: true },
  // TypeScript 6 and later load no types unasked, and `types: ["node"]` would fail until those are installed.
  include: ["**/*", "node_modules/@types/node/index.d.ts"],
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

/** yaml-language-server's `yaml.schemas` setting: which files each of the project's schemas is for. */
export function schemaAssociations({ agents, out }: Folders): { [schema: string]: string[] } {
  // Patterns are matched against a URI, in which editors differ on what they percent-encode.
  const folder = agents.replace(/[^\w./-]+/g, "*");
  const sources = (suffix: string): string => posix.join(folder, `**/*${suffix}.{yaml,yml}`);
  const schema = (kind: string): string => `./${out}/schemas/${kind}.schema.json`;
  return {
    // The server matches a pattern at any depth, so the project's own folder may be the `agents` in it.
    [schema("agent")]: [sources(""), `!*.{${SUFFIXED_KINDS.join(",")}}.{yaml,yml}`, `!${CONFIG_FILE}`],
    ...Object.fromEntries(SUFFIXED_KINDS.map((kind) => [schema(kind), [sources(`.${kind}`)]])),
    [schema("config")]: [CONFIG_FILE],
  };
}

export const EXAMPLE_INPUT = '{"question": "How many days are there from 2030-01-01 to 2030-03-01?"}';

/** An agent, its handler, its test and its eval, by path. */
export function exampleFiles(name: string, { agents }: Folders): Map<string, string> {
  const agent = `name: ${name}
description: Answers questions about dates.
signature: 'question:string -> answer:string'
systemPrompt: |
  You answer questions about dates, in one sentence. Never count days yourself: call daysBetween.
functions:
  - name: daysBetween
    description: Counts the days from one date to another.
    signature: 'from:date, to:date -> days:integer'
    handler: ./${name}.handlers.ts#daysBetween
    idempotent: true
`;
  const handlers = `const MS_PER_DAY = 86_400_000;

// The generated code checks this function against the signature in ${name}.yaml.
export function daysBetween({ from, to }: { from: string; to: string }): { days: number } {
  return { days: (Date.parse(to) - Date.parse(from)) / MS_PER_DAY };
}
`;
  const test = `# The model's replies are scripted here, and the handler runs for real.
agent: ${name}
cases:
  - name: counts days with its function
    input:
      question: How many days are there from 2030-01-01 to 2030-03-01?
    replies:
      - daysBetween: { from: "2030-01-01", to: "2030-03-01" }
      - finish: { answer: There are 59 days. }
    expect:
      output: { answer: There are 59 days. }
      calls:
        - daysBetween: { from: "2030-01-01", to: "2030-03-01" }
          $result: { days: 59 }
`;
  const evaluation = `# \`agentc eval\` runs these cases on the real model. They can also come from a CSV file.
agent: ${name}
cases:
  - input: { question: How many days are there from 2030-01-01 to 2030-03-01? }
    expected: { answer: "59" }
  - input: { question: How many days are there from 2032-01-01 to 2032-03-01? }
    expected: { answer: "60" }
assert:
  - output.answer.includes(expected.answer)
  - calls.some(call => call.name == "daysBetween")
  - judge: The answer is one sentence.
trials: 2
threshold: 0.75
`;
  return new Map([
    [posix.join(agents, `${name}.yaml`), agent],
    [posix.join(agents, `${name}.handlers.ts`), handlers],
    [posix.join(agents, `${name}.test.yaml`), test],
    [posix.join(agents, `${name}.eval.yaml`), evaluation],
  ]);
}
