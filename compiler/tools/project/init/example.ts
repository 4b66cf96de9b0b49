import { posix } from "node:path";
import type { Folders } from "../../../syntax/parse-project.js";

/** The line that gives a file its schema in any editor, with no settings. */
export function modeline(folder: string, out: string, kind: string): string {
  const schema = posix.relative(`/${folder}`, `/${out}/schemas/${kind}.schema.json`);
  return `# yaml-language-server: $schema=${encodeURI(schema.startsWith("../") ? schema : `./${schema}`)}\n`;
}

export const EXAMPLE_INPUT = '{"question": "How many days are there from 2030-01-01 to 2030-03-01?"}';

/** An agent, its handler and its test, by path. */
export function exampleFiles(name: string, { agents, out }: Folders): Map<string, string> {
  const agent = `${modeline(agents, out, "agent")}name: ${name}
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
  const test = `${modeline(agents, out, "test")}# The model's replies are scripted here, and the handler runs for real.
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
  return new Map([
    [posix.join(agents, `${name}.yaml`), agent],
    [posix.join(agents, `${name}.handlers.ts`), handlers],
    [posix.join(agents, `${name}.test.yaml`), test],
  ]);
}
