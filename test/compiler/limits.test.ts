import { expect, test } from "vitest";
import { Composer, Parser, parse } from "yaml";
import { memoryTree } from "../../compiler/model/source-tree.js";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { compact, releaseAsRead } from "../../compiler/syntax/yaml-memory.js";
import { readEvals } from "../../compiler/tools/evals/read-evals.js";
import { createProject } from "../support/project.js";
import { agent, built, caseFiles, codes, compileFiles } from "./support.js";

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const HEAD = "name: a\nsignature: q -> r\n";
const messages = (files) => compileFiles(files).diagnostics.map(({ message }) => message);

test("an anchor can be used 100 times", () => {
  const using = (count) => codes({ "agents/a.yaml": `${HEAD}x-a: &a text\nx-b: [${"*a ,".repeat(count)}]` });
  expect([using(100), using(101)]).toEqual([[], ["limit-exceeded"]]);
});

test("a signature is read no further than its 20,000th field", () => {
  expect(messages(agent({ signature: `${"f,".repeat(1_000_000)} -> r` }))).toEqual([
    "This has more than 20,000 fields.",
  ]);
});

test("a placeholder that is too long is not called unclosed", () => {
  const systemPrompt = `{{[${"q,".repeat(20_000)}]}}`;
  expect(messages(agent({ systemPrompt }))).toEqual(["This `{{` is not closed within 10,000 characters."]);
});

test("saving memory on a large YAML file changes none of its data, wherever the parser has got to", () => {
  const items = ["1", "&x a", "*x ", '"b"', "[c, d]", "{ e: f, g }", "h: i", "? j", "k # note\n  ", "[l] "];
  const list = `[${times(40, (n) => items[n % items.length]).join(",")}]`;
  const text = `a: ${list}\nb:\n${times(40, (n) => `  k${n}:\n    - ${list.replaceAll("\n", "\n    ")}\n    - |\n      text\n`).join("")}`;
  const parser = new Parser();
  const tokens = text.split(/(?<=\n)/).flatMap((line) => {
    parser.stack.forEach(compact);
    return [...parser.parse(line, true)];
  });
  tokens.push(...parser.parse("", false));
  tokens.forEach(releaseAsRead);
  const [document] = new Composer().compose(tokens);
  expect(document.errors).toEqual([]);
  expect(document.toJS()).toEqual(parse(text));
});

test("breaking pairs the members of a large union by their tags", () => {
  const union = (last) =>
    times(3000, (n) => `object{ kind:class "k${n}", n:${n < 2999 ? "number" : last} }`).join(" | ");
  const [before, after] = ["number", "integer"].map(
    (last) => built(agent({ signature: `q:${union(last)} -> r` })).project,
  );
  expect(compareProjects(before, after).map(({ message }) => message)).toEqual([
    "The input `q.n` changed from `number` to `integer`.",
  ]);
});

test.each([
  ["csv", "q\n", "a\n"],
  ["jsonl", "", '{"q":"a"}\n'],
])("a .%s data set of too many rows is refused", (format, headings, row) => {
  const files = {
    "agents/a.eval.yaml": `cases: ./a.${format}`,
    [`agents/a.${format}`]: headings + row.repeat(200_001),
  };
  const { diagnostics } = readEvals(memoryTree(files), built(agent()).project);
  expect(diagnostics.map(({ message }) => message)).toEqual(["This file has more than 200,000 rows."]);
});

test("people are shown the first 1,000 diagnostics", () => {
  const project = createProject({ "agents/a.yaml": HEAD + times(1005, (n) => `key${n}: 1\n`).join("") });
  const { stderr } = project.agentc(["check"]);
  expect(stderr.match(/^error\[/gm)).toHaveLength(1000);
  expect(stderr).toMatch(/\n5 more are not shown\. .*\nFound 1,005 errors\.\n$/);
});

test("a ladder of agents that forward their children's calls is not walked once for each path", () => {
  const rung = (level) => ["a", "b"].map((side) => `${side}${level}`);
  const files = times(40, (level) =>
    rung(level).map((name) => {
      const persistentAgents = level < 39 ? rung(level + 1).map((child) => ({ agent: child, forwardTools: true })) : [];
      return [`agents/${name}.yaml`, { name, description: "D.", signature: "q -> r", persistentAgents }];
    }),
  );
  expect(built(Object.fromEntries(files.flat())).output["generated/agents/a0.ts"]).not.toContain("TypedTools");
});

test("a large tool is a warning only where a model is sent its schema", () => {
  const using = (keys) => codes({ ...caseFiles("large-tool"), ...agent(keys) });
  expect(using({ functions: [{ api: "shop" }] })).toEqual(["large-tool"]);
  expect(using({ functions: [{ api: "shop", inputs: { body: {} } }] })).toEqual([]);
  expect(using({ functions: [{ api: "shop" }], steps: [{ return: { r: "q" } }] })).toEqual([]);
});

test("breaking follows a long path of computed keys into a result", () => {
  const version = (result) => {
    const functions = [{ name: "get", description: "D.", signature: `-> ${result}` }];
    const steps = [{ id: "got", function: "get" }, { say: `{{got.data${"[q]".repeat(40)}}}` }, { return: { r: "q" } }];
    return built(agent({ functions, steps })).project;
  };
  const [change] = compareProjects(version("data:json"), version("data?:json"));
  expect(change.breaks).toEqual(["sessions"]);
});
