// Reads *.test.yaml, and checks each case against the agents' types. Evals read their stubs and decisions here too.

import { basename } from "node:path";
import type { JsonObject, JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import type { Fix } from "../../diagnostics/fixes.js";
import { type Diagnostic, Reporter } from "../../diagnostics/reporter.js";
import { wholeFile } from "../../diagnostics/source.js";
import { nearest, quote, suggest } from "../../diagnostics/wording.js";
import { type Agent, agentNames, type Project } from "../../model/ir.js";
import { Memo } from "../../model/memo.js";
import { agentOfFile } from "../../model/paths.js";
import type { FileContent, SourceTree } from "../../model/source-tree.js";
import { contentText } from "../../model/source-tree.js";
import { type CaseDeclaration, itemsOf } from "../../syntax/declarations.js";
import { type ParsedFile, parseFile } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import { type Supply, stubOutcome, type TestCase, testFiles, typedResult } from "./cases.js";
import { readExpectedMessages, readExpectedSteps } from "./flow-cases.js";
import { type Checking, readExpectedCalls, readReplies, Scope, spawnedInstances } from "./scripts.js";
import { ValueChecker } from "./values.js";

/** Reads *.test.yaml files of a sound project, by default all, and checks them against the agents' types. */
export function readCases(
  tree: SourceTree,
  project: Project,
  files: readonly string[] = testFiles(tree),
): { cases: TestCase[]; diagnostics: Diagnostic[] } {
  const reporter = new Reporter();
  const cases = files.flatMap((path) => casesIn(parseFile("test", path, tree.read(path) ?? ""), project, reporter));
  return { cases, diagnostics: reporter.diagnostics };
}

/** The same for one file. `isBlank` says that it holds nothing, or only comments. */
export function readTestFile(
  path: string,
  content: FileContent,
  project: Project,
): { cases: TestCase[]; diagnostics: Diagnostic[]; isBlank: boolean } {
  const reporter = new Reporter();
  const cases = casesIn(parseFile("test", basename(path), content), project, reporter);
  return { cases, diagnostics: reporter.diagnostics, isBlank: !/^\s*[^\s#]/m.test(contentText(content)) };
}

/**
 * Gives the diagnostics of one kind of file for a project that is being edited. The file of an agent that is not `isSound`
 * gets only those of its own YAML, since the agent's types are not known.
 */
export type FileChecker = (project: Project, isSound?: (agent: string) => boolean) => readonly Diagnostic[];

/** Checks a file again only when it changes, or something that `read` took from the project or the tree. */
export function fileChecker<Kind extends "test" | "eval">(
  files: SourceTree,
  kind: Kind,
  read: (file: ParsedFile<Kind>, project: Project, reporter: Reporter, tree: SourceTree) => unknown,
): FileChecker {
  const memo = new Memo(true);
  const reporter = new Reporter(memo);
  let now: Project;
  const agents = memo.latest(() => now.agents);
  const [tree, project] = [memo.latest(() => files), memo.latest(() => ({ ...now, agents }))];
  const parse = memo.cached((path: string) => parseFile(kind, path, tree.read(path) ?? ""));
  const check = memo.cached((path: string) => void read(parse(path), project, reporter, tree));
  const checkAlone = memo.cached((path: string) => {
    for (const found of parse(path).diagnostics) reporter.add(found);
  });
  return (checked, isSound = () => true) => {
    now = checked;
    reporter.clear();
    memo.run(() => {
      for (const path of testFiles(files, kind))
        (isSound(parse(path).data.agent ?? agentOfFile(path)) ? check : checkAlone)(path);
    });
    return reporter.diagnostics;
  };
}

export const testChecker = (files: SourceTree): FileChecker => fileChecker(files, "test", casesIn);

function casesIn(file: ParsedFile<"test">, project: Project, reporter: Reporter): TestCase[] {
  for (const found of file.diagnostics) reporter.add(found);
  const agent = testedAgent(file, project, reporter);
  if (!agent) return [];
  return readCasesOf(
    { scope: new Scope(project, agent, reporter), values: new ValueChecker(reporter), reporter },
    file,
  );
}

/** The agent that a test or eval file is about. */
export function testedAgent(
  { path, data, place }: ParsedFile<"test" | "eval">,
  project: Project,
  reporter: Reporter,
): Agent | undefined {
  const name = data.agent ?? agentOfFile(path);
  const agent = project.agents.get(name);
  if (agent || place.at("agent").isDamaged) return agent;
  const hint = suggest(name, agentNames(project), "");
  const isNamed = data.agent !== undefined;
  reporter.report("unknown-agent", isNamed ? place.at("agent") : wholeFile(path), `There is no agent ${quote(name)}.`, {
    hint: isNamed ? hint : `The name comes from this file's name, unless you set \`agent\`. ${hint}`,
    fixes: isNamed ? [] : agentKeyFixes(nearest(name, agentNames(project)), place, Object.keys(data)[0]),
  });
  return undefined;
}

/** Adds `agent` above a key that starts its line. It is not certain, since the file's name may be what to change. */
function agentKeyFixes(agent: string | undefined, root: Place, key: string | undefined): Fix[] {
  const { file, line, column } = root.at(key ?? "").key.locate();
  if (agent === undefined || key === undefined || column !== 1) return [];
  const edit = { file, line, column, endLine: line, endColumn: column, text: `agent: ${agent}\n` };
  return [{ title: `Add ${quote(`agent: ${agent}`)}`, isCertain: false, edits: [edit] }];
}

const DATE: JsonSchema = { type: "string", format: "date" };

function readCasesOf(checking: Checking, file: ParsedFile<"test">): TestCase[] {
  const sharedStubs = readStubs(checking, file.data.stubs, file.place.at("stubs"));
  return itemsOf(file.data.cases, file.place.at("cases")).map(([declared, place]) => {
    const { name = "", input = {}, context = file.data.context ?? {}, today, answers = [], expect = {} } = declared;
    const spawned = spawnedInstances(declared.replies, place.at("replies"));
    checkEnding(checking, declared, place.at("expect"));
    if (expect.error !== "invalid-input")
      checkInput(checking, { input, context }, place, !declared.context && file.data.context ? file.place : place);
    if (today !== undefined) checking.values.whole(DATE, today, place.at("today"), "a test case");
    return {
      name,
      file: file.path,
      place: place.at("name"),
      agent: checking.scope.root.name,
      input,
      context,
      today,
      replies: readReplies(checking, declared.replies, place.at("replies"), spawned),
      stubs: new Map([...sharedStubs, ...readStubs(checking, declared.stubs, place.at("stubs"))]),
      answers: answers.filter((answer) => answer !== undefined),
      decisions: readDecisions(checking, declared.decisions, place.at("decisions")),
      output: expect.output,
      error: expect.error,
      errorMessage: expect.errorMessage,
      steps: readExpectedSteps(checking, expect.steps, place.at("expect").at("steps"), spawned),
      messages: readExpectedMessages(checking, expect.messages, place.at("expect").at("messages"), spawned),
      calls: readExpectedCalls(checking, expect.calls, place.at("expect").at("calls"), spawned),
    };
  });
}

/** Checks a case's input and context. `contextOwner` is the case, or the file if only that has a context. */
export function checkInput(
  { scope, values }: Checking,
  { input, context }: Pick<TestCase, "input" | "context">,
  place: Place,
  contextOwner: Place,
): void {
  const { name, settings } = scope.root;
  values.whole(settings.input, input, place.at("input"), `the input of ${quote(name)}`);
  // A handler may read more than the tree declares.
  const declaredContext = { ...settings.context, additionalProperties: true };
  values.whole(declaredContext, context, contextOwner.at("context"), `the context of ${quote(name)}`);
}

function checkEnding({ scope, values, reporter }: Checking, { expect }: CaseDeclaration, place: Place): void {
  const { name, visibleOutput, flow } = scope.root;
  if (!flow && (expect?.error === "flow-failed" || expect?.error === "step-failed")) {
    const message = `${quote(name)} is not a flow, so it cannot end with ${quote(expect.error)}.`;
    reporter.report("invalid-value", place.at("error"), message, {
      hint: "For a flow below it that fails, expect that call's `$error`.",
    });
  }
  if (expect?.errorMessage !== undefined && expect.error === undefined && !place.at("error").isDamaged) {
    reporter.report("missing-key", place.at("errorMessage").key, "`errorMessage` needs `error` beside it.", {
      hint: "Add the error's code, as in `error: flow-failed`.",
    });
  }
  if (!expect?.output) return;
  values.part(visibleOutput, expect.output, place.at("output"), `the output of ${quote(name)}`);
  if (expect.error === undefined) return;
  reporter.report("invalid-value", place.at("error").key, "A run ends with an output or with an error, never both.", {
    hint: "Remove one of the two.",
  });
}

function suppliedValues(supply: Supply, place: Place): [JsonValue, Place][] {
  return Array.isArray(supply) ? itemsOf(supply, place) : [[supply, place]];
}

/** Whether a stub of a function that returns a list was meant as that list. */
function isOneList(supply: JsonValue): boolean {
  const isResult = (item: JsonValue): boolean => {
    const outcome = stubOutcome(item);
    return "error" in outcome || outcome.result !== item || Array.isArray(item);
  };
  return Array.isArray(supply) && !supply.some(isResult);
}

export function readStubs(
  { scope, values, reporter }: Checking,
  declared: JsonObject = {},
  place: Place,
): TestCase["stubs"] {
  const functions = scope.functions.filter(({ callable }) => callable.target.kind !== "sandbox");
  const stubs = new Map<string, { supply: Supply }>();
  for (const [key, supply] of Object.entries(declared)) {
    const isQualified = key.includes("/");
    const keys = functions.map(({ owner, name }) => (isQualified ? `${owner}/${name}` : name));
    const targets = functions.filter((_, index) => keys[index] === key);
    if (targets.length === 0) {
      scope.unknownFunction(key, keys, place.at(key).key, `in the tree of ${quote(scope.root.name)}`);
    }
    const stub = { supply };
    for (const { owner, name, callable } of targets) {
      if (!isQualified && `${owner}/${name}` in declared) continue;
      stubs.set(`${owner}/${name}`, stub);
      const type = scope.resultOf(callable);
      if (type.type === "array" && isOneList(supply)) {
        reporter.report("type-mismatch", place.at(key), `A list gives one result for each call of ${quote(name)}.`, {
          hint: "To return this list, put it inside another, as in `[[a, b]]`, or under `$result`.",
        });
        continue;
      }
      for (const [written, at] of suppliedValues(supply, place.at(key))) {
        const outcome = stubOutcome(written);
        if ("error" in outcome) continue;
        const resultPlace = outcome.result === written ? at : at.at("$result");
        values.whole(type, typedResult(outcome.result, type), resultPlace, `the result of ${quote(name)}`);
      }
    }
  }
  return stubs;
}

const closed = (properties: Record<string, JsonSchema>, required: string): JsonSchema => ({
  type: "object",
  properties,
  required: [required],
  additionalProperties: false,
});

function decisionSchema(decision: JsonValue, result: JsonSchema): JsonSchema {
  if (!isObject(decision)) return { enum: [true, false, "retry"] };
  if ("result" in decision) return closed({ result }, "result");
  if ("error" in decision) return closed({ error: { type: "string" } }, "error");
  return closed({ approved: { type: "boolean" }, reason: { type: "string" } }, "approved");
}

export function readDecisions(
  { scope, values }: Checking,
  declared: JsonObject = {},
  place: Place,
): Map<string, Supply> {
  for (const [name, supply] of Object.entries(declared)) {
    const target = scope.functions.find((candidate) => candidate.name === name);
    if (!target) {
      const known = scope.functions.map((candidate) => candidate.name);
      scope.unknownFunction(name, known, place.at(name).key, `in the tree of ${quote(scope.root.name)}`);
      continue;
    }
    for (const [decision, at] of suppliedValues(supply, place.at(name))) {
      values.whole(decisionSchema(decision, scope.resultOf(target.callable)), decision, at, "a decision");
    }
  }
  return new Map(Object.entries(declared));
}
