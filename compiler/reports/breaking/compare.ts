import { TIERS } from "../../../runtime/contract/tiers.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import type { Agent, Project } from "../../model/ir.js";
import { CONFIG_FILE } from "../../model/paths.js";
import type { Schema } from "../../model/schemas.js";
import { sourceKey, TOOL_SOURCE_KINDS } from "../../model/tool-sources.js";
import { changedChildOperands, changedOperands } from "./approval-operands.js";
import { type Change, differing, type Finding, finding, paired, schemaFinding } from "./change.js";
import { flowChanges } from "./flow-changes.js";
import { lostGuards } from "./flow-guards.js";
import { functionChanges, modelOptions, type Version } from "./function-changes.js";
import { movedFunctions } from "./moved-functions.js";
import { shownContext } from "./safeguards.js";
import { schemaChanges } from "./schema-changes.js";

const NO_CONTEXT: Schema = { type: "object", additionalProperties: false };

/** Settings whose change breaks nothing: a paused round has its own copy, or works with any value. */
const FREE_SETTINGS = [
  "description",
  "identity",
  "systemPrompt",
  "maxTurns",
  "clarification",
  "historyRounds",
  "compaction",
  "contextFields",
  "cache",
  "discovery",
  "inputChars",
  "resultChars",
  "groups",
] as const;

/** The YAML keys behind those settings, where they differ. */
const KEYS: Readonly<Record<string, string>> = {
  identity: "agentIdentity",
  discovery: "functionDiscovery",
  inputChars: "autoUpgrade",
  resultChars: "autoUpgrade",
};

/**
 * Every change between two versions of a project, with whom it breaks. A change that does not break `sessions` must
 * pass the runtime's compatibility check for any state that the old version can store.
 */
export function compareProjects(before: Project | undefined, after: Project): Change[] {
  const agents = paired(before?.agents.values() ?? [], after.agents.values(), ({ name }) => name).flatMap(
    ([agent, old, now]) => {
      const found =
        before && old && now
          ? agentChanges({ agent: old, project: before }, { agent: now, project: after })
          : [
              now
                ? finding("The agent was added.")
                : finding("The agent was removed.", { callers: true, sessions: true }),
            ];
      return found.map((change) => ({ agent, file: (now ?? old)?.file ?? "", ...change }));
    },
  );
  const config = before ? configChanges(before, after) : [];
  return [...config.map((change) => ({ file: CONFIG_FILE, ...change })), ...agents];
}

function configChanges(before: Project, after: Project): Finding[] {
  const found: Finding[] = [];
  if (before.out !== after.out) {
    found.push(finding(`The output moved from ${quote(before.out)} to ${quote(after.out)}.`, { callers: true }));
  }
  if (before.package && before.package.name !== after.package?.name) {
    found.push(finding(`The output is no longer the package ${quote(before.package.name)}.`, { callers: true }));
  }
  for (const [name, old, now] of paired(before.presets, after.presets, (preset) => preset.name)) {
    if (JSON.stringify(old) === JSON.stringify(now)) continue;
    const event = old && now ? "changed" : `was ${old ? "removed" : "added"}`;
    // A host may pass its own model under a preset's name. A tier's name stays valid, and agents report its loss.
    found.push(finding(`The model preset ${quote(name)} ${event}.`, { bindings: !now && !TIERS.includes(name) }));
  }
  for (const [, old, now] of paired(before.sources, after.sources, sourceKey)) {
    if (!old || !now || differing(old, now, ["settings"]).length === 0) continue;
    found.push(finding(`The connection to the ${TOOL_SOURCE_KINDS[now.kind].noun} ${quote(now.name)} changed.`));
  }
  return found;
}

function agentChanges(before: Version, after: Version): Finding[] {
  const [old, now] = [before.agent.settings, after.agent.settings];
  // An input is stored as the arguments of a call to a child, and by a round that has not read it yet.
  const inputs = schemaChanges(old.input, now.input).map((change) =>
    schemaFinding("input", change, { callers: change.narrows, sessions: change.narrows }),
  );
  // A stored context may hold more than is declared, but typed code that gives or reads such a field does not compile.
  const context = schemaChanges(old.context ?? NO_CONTEXT, now.context ?? NO_CONTEXT).map((change) => {
    const { narrows, widens, isRemoval, path } = change;
    const sessions = narrows && !(isRemoval && !path.includes("."));
    return schemaFinding("context field", change, { callers: narrows, bindings: widens, sessions });
  });
  const settings = [...new Set(differing(old, now, FREE_SETTINGS).map((key) => KEYS[key] ?? key))];
  return [
    ...inputs,
    ...outputChanges(before.agent, after.agent),
    ...context,
    ...changedOperands(before, after),
    ...changedChildOperands(before, after),
    ...movedFunctions(before, after),
    ...lostGuards(before, after),
    ...shownContext(before.agent, after.agent),
    ...(before.agent.flow || after.agent.flow
      ? flowChanges(before, after)
      : [...functionChanges(before, after), ...modelChanges(before, after)]),
    ...skillChanges(before.agent, after.agent),
    ...(settings.length > 0 ? [finding(`The agent changed its ${listOf(settings)}.`)] : []),
  ];
}

/**
 * Changes to the visible outputs, and to the `!` ones. Narrowing either breaks paused sessions: one may have stored an
 * output, and its model still writes to the old schema.
 */
function outputChanges(old: Agent, now: Agent): Finding[] {
  const visible = schemaChanges(old.visibleOutput, now.visibleOutput);
  const reported = new Set(visible.map(({ path, text }) => `${path} ${text}`));
  const internal = schemaChanges(old.settings.output, now.settings.output).filter(
    ({ path, text }) => !reported.has(`${path} ${text}`),
  );
  return [
    ...visible.map((change) => {
      const { widens, narrows, path } = change;
      return schemaFinding("output", change, {
        callers: widens,
        sessions: narrows,
        safety: old.settings.internal?.includes(path),
      });
    }),
    ...internal.map((change) => schemaFinding("`!` output", change, { sessions: change.narrows })),
  ];
}

/** The changes to an agent's skills. None breaks: a paused round that asks for a removed one gets an error, and goes on. */
function skillChanges(before: Agent, after: Agent): Finding[] {
  const pairs = paired(before.settings.skills ?? [], after.settings.skills ?? [], ({ name }) => name);
  return pairs.flatMap(([name, old, now]) => {
    if (!old || !now) return finding(`The skill ${quote(name)} was ${old ? "removed" : "added"}.`);
    const parts = differing(old, now, ["description", "instructions", "files"]);
    return parts.length > 0 ? finding(`The skill ${quote(name)} changed its ${listOf(parts)}.`) : [];
  });
}

function modelChanges(before: Version, after: Version): Finding[] {
  const needed = (["main", "subagent"] as const)
    .map((role) => [modelOptions(before, role), modelOptions(after, role)] as const)
    .find(([was, is]) => is.length > 0 && (was.length === 0 || was.some((name) => !is.includes(name))))?.[1];
  const [old = "the default", now = "the default"] = [before, after].map(
    ({ agent: { settings } }) => settings.model && quote(settings.model),
  );
  if (!needed && old === now) return [];
  const event = old === now ? "The agent's model no longer has a preset." : `The model changed from ${old} to ${now}.`;
  const advice = needed
    ? ` Hosts must give ${listOf(
        needed.map((name) => `models.${name}`),
        "or",
      )}.`
    : "";
  return [finding(event + advice, { bindings: needed !== undefined })];
}
