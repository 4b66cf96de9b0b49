import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Reporter } from "../../compiler/diagnostics/reporter.js";
import { Source } from "../../compiler/diagnostics/source.js";
import { readPlainYaml } from "../../compiler/syntax/plain-yaml.js";
import { readAnyYaml } from "../../compiler/syntax/yaml.js";
import { checkout } from "../support/project.js";

const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);

const cases = path.join(checkout, "test/cases");
const WRITTEN = fs
  .readdirSync(cases, { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".yaml"))
  .sort()
  .map((file) => fs.readFileSync(path.join(cases, file), "utf8"))
  .filter((text) => text.length < 3000);

const STYLES = [
  "a:\n  b: [\n    c, # one\n    'd'\n    # two\n  ]\n  e: { f: [g]\n  }\n",
  "# top\na: | # why\n  x # y\n# z\nb:\n  # c\n  - d # e\n\n  # f\n  - 'g'\n",
  "description: one\n  two\n\n  three\nb: 'it''s\n  here'\n",
  'a: "x\\n\\u00e9\\\n  y \n\n  z"\nb: -1.5\nc: ~\n',
  "a: |\n  one\n\n   two\nb: >-\n  one\n  two\n\n   more\n  end\nc: |+\n  x\n\n",
  "a:\n  - |2\n     x\n    y\n  - >\n\n    z\n# note\n",
  "steps:\n- { say: hi, inputs: { a: [b, c], d: 'e' } }\n- if: a > 1 # why\n  then: [x]\n",
  'inputs: {\n  "a": [1, true,\n    null],\n  b: { c: d },\n}\n',
  '---\n{ "a": [{ "b": "c" }], d: e }\n',
  "a:\n  - - b\n    - c\n  -\n    d: e\n? f\n: g\n",
];

const SLIPS = [
  ...`'"{}[],:?-#&*!|>%@\`\\.~+(0e9_ \n\t\u00a0\u0085\u2028😀`,
  ...["  ", ": ", "- ", " #", " # ", ", ", "? ", "\n ", "\n  ", "\n\n", " \n", "\n    ", "\n#", "---", "\n...", "<<"],
  ...["|-", ">+", "|1", "\\\n", "\\ ", "\\x4", "0x1F", "0o7", "1e3", ".inf", "null", "True", "no", "toString"],
];

test("whatever is read as plain YAML has the same data for the yaml package, which reports nothing of it", {
  timeout: 60_000 * SCALE,
}, () => {
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...SLIPS), fc.nat(3));
  const start = fc.oneof(fc.constantFrom(...WRITTEN), { arbitrary: fc.constantFrom(...STYLES), weight: 5 });
  const texts = fc
    .sample(fc.noBias(fc.tuple(start, fc.array(edit, { maxLength: 4 }))), { seed: 17, numRuns: 10_000 * SCALE })
    .map(([first, edits]) =>
      edits.reduce((text, [place, removed, slip, kind]) => {
        // Half of the edits move a line sideways, or join it to the one above.
        const offset = place % (text.length + 1);
        const at = kind < 2 ? offset : text.indexOf("\n", offset) + 1 - (kind % 2);
        const added = kind < 2 ? slip : " ".repeat(place % 5);
        return text.slice(0, at) + added + text.slice(at + removed);
      }, first),
    );
  const plain = [...new Set(["", ...WRITTEN, ...texts])].filter(readPlainYaml);
  const differing = plain.filter((text) => {
    const reporter = new Reporter();
    const [read, own] = [readAnyYaml(new Source("agents/a.yaml", text), reporter, 100, text), readPlainYaml(text)];
    return (
      reporter.diagnostics.length > 0 || !isDeepStrictEqual(read, own) || JSON.stringify(read) !== JSON.stringify(own)
    );
  });
  expect(differing).toEqual([]);
  expect(plain.length).toBeGreaterThan(texts.length / 10);
});
