// Turns a round of a stored session into a case of a test file, for `run --record` and the console.

import fs from "node:fs";
import path from "node:path";
import { spellings } from "../../../../runtime/contract/credentials.js";
import type { AgentDefinition } from "../../../../runtime/contract/definition.js";
import type { JsonObject, JsonValue } from "../../../../runtime/contract/json.js";
import { dottedName } from "../../../../runtime/contract/names.js";
import { canonical } from "../../../../runtime/schema/structure.js";
import type { SessionKey, SessionStore } from "../../../../runtime/stores/store.js";
import { clip } from "../../../../runtime/support/text.js";
import { type Diagnostic, hasErrors } from "../../../diagnostics/reporter.js";
import { secretsInValue } from "../../../diagnostics/secrets.js";
import { oneLine } from "../../../diagnostics/terminal-text.js";
import { quote } from "../../../diagnostics/wording.js";
import { append, groupedBy } from "../../../model/groups.js";
import { type Agent, agentNames, type Project, treeOf } from "../../../model/ir.js";
import { defined, unlessEmpty } from "../../../model/objects.js";
import { agentOfFile } from "../../../model/paths.js";
import { parseFile } from "../../../syntax/parse.js";
import { TESTABLE_ERRORS } from "../../../syntax/schemas/tests.js";
import { updateFile } from "../../project/disk.js";
import { loadCode } from "../../project/execution/bundle.js";
import { loadSessionReader } from "../../project/execution/runtime.js";
import { namedAgent } from "../../project/load.js";
import { Problem } from "../../terminal/report.js";
import { readTestFile } from "../read-cases.js";
import { projectSecrets, redacted } from "../redaction.js";
import { type CaseOutcome, runCase } from "../run-case.js";
import { wasRefused } from "../run-log.js";
import { listedSupplies } from "../supplies.js";
import { readsToday } from "../today.js";
import { type Finding, findings } from "../verdict.js";
import { withCase } from "./case-text.js";
import { Replay } from "./replay.js";
import { type StoredRound, storedRound } from "./stored-round.js";

const TIMEOUT_MS = 120_000;
const NAME_CHARS = 60;

export interface Recording {
  readonly root: string;
  readonly project: Project;
  readonly store: SessionStore;
  readonly key: SessionKey;
  /** Default: the latest. */
  readonly round?: number | undefined;
  /** The absolute path of a test file, which is created if need be. */
  readonly file: string;
  /** Default: the start of the longest input. */
  readonly name?: string | undefined;
}

export interface RecordedCase {
  readonly name: string;
  /** Why the new case fails, as when the run relied on a hook or on an earlier round. Empty if it passes. */
  readonly findings: readonly Finding[];
}

function mistakes(file: string, what: string, diagnostics: readonly Diagnostic[]): Problem {
  const lines = diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => `\n  ${message}`);
  return new Problem("invalid-options", `${path.basename(file)} ${what}:${lines.slice(0, 5).join("")}`);
}

/** The text and the cases' names of a file that can take a case of this agent. Throws a `Problem` if it cannot. */
export function openTestFile(file: string, project: Project, agent: string): { text: string; names: string[] } {
  if (!/\.test\.ya?ml$/i.test(file)) {
    throw new Problem("invalid-options", `The name of a test file ends in .test.yaml, such as ${agent}.test.yaml.`);
  }
  const content = fs.existsSync(file) ? fs.readFileSync(file) : "";
  const text = content.toString();
  const { cases, diagnostics, isBlank } = readTestFile(file, content, project);
  if (isBlank) return { text, names: [] };
  // Asked first, since the cases of an agent that was not loaded cannot be checked.
  const tested = parseFile("test", path.basename(file), content).data.agent ?? agentOfFile(path.basename(file));
  if (tested !== agent && agentNames(project).includes(tested)) {
    throw new Problem("invalid-options", `${path.basename(file)} tests ${quote(tested)}, and not ${quote(agent)}.`);
  }
  if (hasErrors(diagnostics)) throw mistakes(file, "has mistakes. Mend them first", diagnostics);
  return { text, names: cases.map(({ name }) => name) };
}

/** Appends the round to the file, and runs the new case. Throws a `Problem`, and writes nothing, if it cannot be a case. */
export async function recordSession(recording: Recording): Promise<RecordedCase> {
  const { root, project, file } = recording;
  const reader = await loadSessionReader();
  const state = await reader.wholeState(recording.store, recording.key);
  if (!state) throw new Problem("session-not-found", `There is no session ${quote(recording.key.id)}.`);
  const stored = storedRound(state, reader, recording.round);
  const agent = namedAgent(project, stored.agent);
  const round = redactedRound(stored, agent, project);
  const ending = expectedEnding(round);
  const [definition] = (await loadCode(root, project, [agent.name])).definitions as [AgentDefinition];
  const tree = treeOf(project, agent);
  const replay = new Replay(round, tree);
  const today = readsToday(definition) ? round.today : undefined;
  const given = { input: round.input, context: round.context, today, error: ending.error };
  const outcome = await runCase(given, definition, TIMEOUT_MS, replay);
  if (replay.cutOff !== undefined) {
    const why = `a call of ${quote(replay.cutOff)} was cut off, and a case needs its result`;
    throw new Problem("invalid-options", `${path.basename(file)} is unchanged, as ${why}.`);
  }

  const { text, names } = openTestFile(file, project, agent.name);
  const name = freeName(recording.name ?? nameFrom(round.input), names);
  const expect = { ...ending, ...expectedLists(outcome, round, replay) };
  const updated = withCase(text, agent.name, { name, ...givenBy({ ...round, today }, replay, tree), expect });
  const { cases, diagnostics } = readTestFile(file, updated, project);
  const added = cases.at(-1);
  if (!added || hasErrors(diagnostics))
    throw mistakes(file, "is unchanged, as the run does not fit a case", diagnostics);
  if (cases.length !== names.length + 1) {
    const fix = "Write `cases` as a list in place, with no alias or merge.";
    throw new Problem("invalid-options", `${path.basename(file)} is unchanged, as it would lose cases. ${fix}`);
  }
  updateFile(file, updated);
  return { name, findings: findings(added, await runCase(added, definition, TIMEOUT_MS, listedSupplies(added))) };
}

/** Each secret is replaced wherever it stands, so that the parts of the case still agree. */
function redactedRound(round: StoredRound, { settings }: Agent, project: Project): StoredRound {
  // Only handlers read a context that no agent declares, and they are stubbed.
  const declared = Object.entries(round.context).filter(([key]) =>
    Object.hasOwn(settings.context?.properties ?? {}, key),
  );
  const secrets = [...projectSecrets(project), ...secretsInValue(round).flatMap(spellings)];
  return redacted({ ...round, context: Object.fromEntries(declared) }, [...new Set(secrets)]);
}

function expectedEnding({ status, output = {}, error }: StoredRound): { output?: JsonObject; error?: string } {
  if (status === "completed") return { output };
  if (status === "paused") return { error: "input-required" };
  if (error !== undefined && (TESTABLE_ERRORS as readonly string[]).includes(error)) return { error };
  const how = error === undefined ? "has not ended" : `ended with ${quote(error)}, which a case cannot expect`;
  throw new Problem("invalid-options", `The run ${how}.`);
}

function nameFrom(input: JsonObject): string {
  const texts = Object.values(input).flatMap((value) =>
    typeof value === "string" ? value.replace(/\s+/g, " ").trim() : [],
  );
  const [longest = ""] = texts.sort((a, b) => b.length - a.length);
  return clip(oneLine(longest), NAME_CHARS).trimEnd() || "a recorded run";
}

function freeName(wanted: string, taken: readonly string[]): string {
  let name = wanted;
  for (let count = 2; taken.includes(name); count++) name = `${wanted} (${count})`;
  return name;
}

/** One list if only the agent under test has any, and otherwise lists by agent or instance. */
function byAgent(lists: ReadonlyMap<string, JsonValue[]>, root: string): JsonValue | undefined {
  return lists.size > 1 || !lists.has(root) ? unlessEmpty(Object.fromEntries(lists)) : lists.get(root);
}

function givenBy({ input, context, today }: StoredRound, replay: Replay, tree: readonly Agent[]): JsonObject {
  const allNames = tree.flatMap(({ functions }) => functions.map(dottedName));
  const stubs = Array.from(replay.stubs, ([key, results]) => {
    const name = key.slice(key.indexOf("/") + 1);
    const [first = null] = results;
    const isConstant = !Array.isArray(first) && results.every((result) => canonical(result) === canonical(first));
    return [allNames.indexOf(name) === allNames.lastIndexOf(name) ? name : key, isConstant ? first : results];
  });
  return defined({
    input,
    context: unlessEmpty(context),
    today,
    replies: byAgent(replay.replies, tree[0]?.name ?? ""),
    stubs: unlessEmpty(Object.fromEntries(stubs)),
    answers: unlessEmpty(replay.answers),
    // As lists, since a bare decision would answer any number of requests.
    decisions: unlessEmpty(Object.fromEntries(replay.decisions)),
  });
}

/** The steps of each flow in which one was refused. No call stands for that, and a case fails unless it expects it. */
function stepsToList({ steps }: CaseOutcome, replay: Replay): Map<string, JsonValue[]> {
  const lists = groupedBy(steps, ({ agent, instance }) => [replay.listKey(agent, instance)]);
  return new Map(
    [...lists].flatMap(([key, all]) => {
      const refused = new Set(all.filter(wasRefused).map(({ name }) => name));
      const items = all
        .filter(({ name }) => refused.has(name) || !name.startsWith("steps["))
        .map((step) =>
          wasRefused(step) ? { [step.name]: null, $error: step.error?.split("\n", 1)[0] ?? "" } : step.name,
        );
      return refused.size > 0 ? [[key, items]] : [];
    }),
  );
}

function expectedLists(outcome: CaseOutcome, { agent: root, calls: stored }: StoredRound, replay: Replay): JsonObject {
  const { calls, messages } = outcome;
  const [made, said] = [new Map<string, JsonValue[]>(), new Map<string, JsonValue[]>()];
  for (const { agent, instance, name, arguments: args = {}, error } of calls) {
    // Where only the replay fails, as over a redacted argument, the case must fail too, and say why.
    const real = stored.filter((call) => call.name === name);
    const hadWorked = real.length > 0 && real.every(({ result }) => result !== undefined);
    const failure = error === undefined || hadWorked ? {} : { $error: error.split("\n", 1)[0] || error };
    append(made, replay.listKey(agent, instance), { [name]: args, ...failure });
  }
  for (const { agent, instance, text } of messages) append(said, replay.listKey(agent, instance), text);
  return defined({
    calls: byAgent(made, root) ?? [],
    steps: byAgent(stepsToList(outcome, replay), root),
    messages: byAgent(said, root),
  });
}
