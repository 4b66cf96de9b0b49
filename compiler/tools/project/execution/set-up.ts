import type {
  AgentDefinition,
  Environment,
  FunctionDefinition,
  ModelPreset,
} from "../../../../runtime/contract/definition.js";
import { expandEnvironment } from "../../../../runtime/contract/environment.js";
import type { Step } from "../../../../runtime/contract/flow.js";
import { programOf } from "../../../../runtime/contract/flow-program.js";
import { dottedName } from "../../../../runtime/contract/names.js";
import { modelCandidates } from "../../../../runtime/contract/tiers.js";
import { describeError } from "../../../../runtime/support/unknown.js";
import { listOf, quote } from "../../../diagnostics/wording.js";
import { type Agent, type Project, treeOf } from "../../../model/ir.js";
import { camelCase } from "../../../model/naming.js";
import { CONFIG_FILE } from "../../../model/paths.js";
import { providerToInstall } from "../../../model/providers.js";
import { Problem } from "../../terminal/report.js";
import type { HostOptions } from "./host-options.js";

/** What takes the place of each function of a tree, and of each flow's steps. */
export interface Replacements {
  entry(entry: FunctionDefinition, owner: AgentDefinition): FunctionDefinition;
  steps(steps: readonly Step[]): readonly Step[];
}

const UNCHANGED: Replacements = { entry: (entry) => entry, steps: (steps) => steps };

export interface Adaptation {
  /** Without a predicate from here, a `conditional` approval always asks. */
  readonly host?: Pick<HostOptions, "hasPredicate"> | undefined;
  /** Whether every child's calls reach the caller, whatever `forwardTools` says. No model sees a difference. */
  readonly forwardsAll: boolean;
  readonly replace?: Replacements | undefined;
}

/** A tree as the command line runs it. */
export function forCommandLine(root: AgentDefinition, adaptation: Adaptation): AgentDefinition {
  const { host, forwardsAll, replace = UNCHANGED } = adaptation;
  const adapted = new Map<AgentDefinition, AgentDefinition>();
  const forwarding = forwardsAll && { forwardTools: true };
  const adaptEntry = (declared: FunctionDefinition, owner: AgentDefinition): FunctionDefinition => {
    const isUndecided = declared.approval === "conditional" && !host?.hasPredicate(owner.name, declared);
    const entry = replace.entry(isUndecided ? { ...declared, approval: "required" } : declared, owner);
    return entry.kind === "agent" ? { ...entry, agent: adapt(entry.agent), ...forwarding } : entry;
  };
  const adapt = (agent: AgentDefinition): AgentDefinition => {
    const { steps, functions = [], persistentAgents = [] } = agent;
    const result = adapted.get(agent) ?? {
      ...agent,
      functions: functions.map((entry) => adaptEntry(entry, agent)),
      ...(steps && { steps: forwardsAll ? forwardingAll(replace.steps(steps)) : replace.steps(steps) }),
      persistentAgents: persistentAgents.map((entry) => ({ ...entry, agent: adapt(entry.agent), ...forwarding })),
    };
    adapted.set(agent, result);
    return result;
  };
  return adapt(root);
}

/** Steps without their own `forwardTools`, which would replace that of the entry. */
function forwardingAll(steps: readonly Step[]): readonly Step[] {
  const copies = structuredClone(steps);
  for (const { step } of programOf(copies).nodes) Reflect.deleteProperty(step, "forwardTools");
  return copies;
}

/** Throws one `Problem` that lists every missing handler, model, package and variable, before the run starts. */
export async function checkSetUp(
  project: Project,
  root: Agent,
  { presets = {} }: AgentDefinition,
  host: HostOptions,
  needsHandlers = true,
): Promise<void> {
  const agents = treeOf(project, root);
  const problems = needsHandlers ? missingHandlers(agents, host) : [];
  const used = new Map<string, ModelPreset>();
  for (const agent of agents.filter(({ flow }) => !flow)) {
    const { model = agent === root ? "main" : "subagent" } = agent.settings;
    const isDefined = (candidate: string): boolean => host.hasModel(candidate) || Object.hasOwn(presets, candidate);
    const name = modelCandidates(model).find(isDefined) ?? "main";
    if (host.hasModel(name)) continue;
    const preset = presets[name];
    if (preset) used.set(name, preset);
    else problems.push(NO_MODEL);
    // An outage is a bad time to find that a fallback has no key.
    for (const next of preset?.fallback ?? []) {
      const fallback = presets[next];
      if (fallback && !host.hasModel(next)) used.set(next, fallback);
    }
  }
  for (const [name, preset] of used) problems.push(...(await presetProblems(name, preset, host.env)));
  const [first] = problems;
  if (first) throw new Problem(first.code, [...new Set(problems.map(({ message }) => message))].join("\n"));
}

const NO_MODEL = new Problem(
  "missing-model",
  `There is no model to run on. Add a preset to ${CONFIG_FILE}, such as:\n` +
    "  models:\n    main: { provider: anthropic, model: claude-sonnet-4-5 }",
);

function missingHandlers(agents: readonly Agent[], host: HostOptions): Problem[] {
  const byFile = new Map<string, Set<string>>();
  for (const agent of agents) {
    for (const callable of agent.functions) {
      const { target } = callable;
      if (target.kind !== "host" || target.declared.handler) continue;
      if (host.hasHandler(agent.name, { ...callable, module: target.declared.module })) continue;
      const { file } = target.declared;
      byFile.set(file, (byFile.get(file) ?? new Set<string>()).add(dottedName(callable)));
    }
  }
  return Array.from(byFile, ([file, names]) => {
    const [first = ""] = names;
    const example = `handler: ./handlers.ts#${camelCase(first.slice(first.lastIndexOf(".") + 1))}`;
    const fix = `Add a line such as ${quote(example)}; \`agentc stubs\` then writes the export.`;
    return new Problem("missing-handler", `${file} names no handler for ${listOf([...names])}. ${fix} ${host.advice}`);
  });
}

async function presetProblems(name: string, preset: ModelPreset, env: Environment): Promise<Problem[]> {
  const { connection, model, settings } = preset;
  const problems: Problem[] = [];
  const subject = `The preset ${quote(name)}`;
  await preset.load().catch((error: unknown) => {
    const isAbsent = describeError(error).includes(`Cannot find package '${preset.package}'`);
    const lack = isAbsent ? `needs ${preset.package}` : `cannot load ${preset.package} (${describeError(error)})`;
    problems.push(
      new Problem(
        "missing-package",
        `${subject} ${lack}. Install it: npm install ${providerToInstall(preset.package)}`,
      ),
    );
  });
  const { missing } = expandEnvironment({ connection, model, settings }, env);
  for (const variable of [...missing, ...missingDefaultKey(preset, env)]) {
    problems.push(new Problem("missing-variable", `${subject} needs ${variable}. Set it: export ${variable}=…`));
  }
  return problems;
}

/** A provider with several ways to sign in says what it lacks itself, at its first call. */
function missingDefaultKey({ credentials = {} }: ModelPreset, env: Environment): string[] {
  const names = Object.values(credentials);
  // The gateway also signs in with Vercel's own token.
  if (names.includes("AI_GATEWAY_API_KEY") && process.env.VERCEL_OIDC_TOKEN) return [];
  return names.length === 1 ? names.filter((name) => !env[name] && !process.env[name]) : [];
}

/** An agent's definition and those of all the agents below it, by name. */
export function definitionsIn(root: AgentDefinition): Map<string, AgentDefinition> {
  const byName = new Map([[root.name, root]]);
  // A map's iterator also visits what is added on the way.
  for (const { functions = [], persistentAgents = [] } of byName.values()) {
    for (const entry of [...functions, ...persistentAgents])
      if ("agent" in entry) byName.set(entry.agent.name, entry.agent);
  }
  return byName;
}
