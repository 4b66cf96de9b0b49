import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { SEVERITIES } from "../../compiler/diagnostics/codes.js";
import { SCHEMAS } from "../../compiler/syntax/schemas/index.js";
import { checkout, createProject } from "../support/project.js";
import { built, CASES, caseFiles, filesIn } from "./support.js";

// `npx vitest run test/compiler/cases.test.ts -u` rewrites the expected files and schemas/.

test.each(Object.entries(SEVERITIES))("%s is rendered as its case expects", async (code, severity) => {
  const project = createProject();
  fs.cpSync(path.join(CASES, code, "input"), project.dir, { recursive: true });
  const before = filesIn(project.dir);
  const { status, stderr } = project.agentc(code === "stale-output" ? ["build", "--check"] : ["build"]);
  await expect(stderr).toMatchFileSnapshot(path.join(CASES, code, "expected.txt"));
  expect(new Set(stderr.match(/^\w+\[[\w-]+\]/gm))).toEqual(new Set([`${severity}[${code}]`]));
  expect(status).toBe(severity === "error" ? 1 : 0);
  if (severity === "error") expect(filesIn(project.dir)).toEqual(before);
});

test("the tour compiles to its expected files", async () => {
  const { output } = built(caseFiles("tour"));
  const text = Object.entries(output)
    .filter(([file]) => !file.includes("/schemas/") && !/\/esm\/(?!index|agents\/writer)/.test(file))
    .map(([file, content]) => `==> ${file}\n${content}`);
  await expect(text.join("\n")).toMatchFileSnapshot(path.join(CASES, "tour/expected.txt"));
});

test.each(Object.entries(SCHEMAS))(
  "schemas/%s.schema.json is what the compiler validates with",
  async (kind, schema) => {
    await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(
      path.join(checkout, `schemas/${kind}.schema.json`),
    );
  },
);

test("docs/diagnostics.md lists exactly the compiler's codes", () => {
  const page = fs.readFileSync(path.join(checkout, "docs/diagnostics.md"), "utf8");
  const table = page.slice(page.indexOf("## Codes"));
  expect(Array.from(table.matchAll(/^\| `([a-z-]+)` \|/gm), (match) => match[1])).toEqual(Object.keys(SEVERITIES));
});
