import { AgentError } from "../../api/errors.js";
import type { LanguageModel } from "../../api/models.js";
import type { ModelPreset } from "../../contract/definition.js";
import { expandEnvironment } from "../../contract/environment.js";
import type { JsonObject } from "../../contract/json.js";
import { modelCandidates } from "../../contract/tiers.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import { type AgentBindings, type BoundAgent, member } from "../bindings.js";

export interface ChosenModel {
  readonly model: LanguageModel;
  readonly settings?: JsonObject | undefined;
  readonly stream?: boolean | undefined;
  /** Values from the environment, which a provider's error may echo. */
  readonly secrets?: readonly string[];
}

type ProviderFactory = (connection: JsonObject) => { languageModel(id: string): LanguageModel };

function givenModel(bindings: AgentBindings, name: string): ChosenModel | undefined {
  const model = member(bindings.options.models, name) as LanguageModel | undefined;
  if (model === undefined) return undefined;
  if (model?.specificationVersion === "v3" || model?.specificationVersion === "v4") return { model };
  const message = `models.${name} must be an AI SDK language model of specification v3 or v4, such as anthropic("claude-sonnet-4-5").`;
  throw new AgentError("invalid-options", message);
}

/** The host's model or the preset that an agent runs on. `bindings` are those of the agent object whose run this is. */
export function findModel(bindings: AgentBindings, agent: BoundAgent, isRoot: boolean): ChosenModel | ModelPreset {
  const { name, model = isRoot ? "main" : "subagent", presets } = agent.definition;
  const names = modelCandidates(model);
  // An agent from `requestAgents` was created with options of its own, which come first.
  for (const candidate of agent.bindings === bindings ? [] : names) {
    const found = givenModel(agent.bindings, candidate);
    if (found) return found;
  }
  for (const candidate of names) {
    const found = givenModel(bindings, candidate) ?? (member(presets, candidate) as ModelPreset | undefined);
    if (found) return found;
  }
  const message = `The agent ${name} has no model. Pass models.${names.at(-1)} in the options, or add a preset to agentc.yaml.`;
  throw new AgentError("missing-model", message);
}

/**
 * The settings that a provider's package would take from `process.env`, taken from the host's `env`. Credentials come
 * all from one or all from the other, so that a key which the host failed to find is not replaced by the process's.
 */
function settingsFrom({ options, env }: AgentBindings, { variables = {}, credentials = {} }: ModelPreset): JsonObject {
  const found: JsonObject = {};
  if (!options.env) return found;
  const hasCredentials = Object.values(credentials).some((name) => name in env);
  for (const [key, name] of Object.entries({ ...variables, ...credentials })) {
    if (env[name] || (hasCredentials && key in credentials)) found[key] = env[name] ?? "";
  }
  return found;
}

/** Reads the environment now, so that a rotated key takes effect without a restart. */
export async function loadPreset(bindings: AgentBindings, preset: ModelPreset): Promise<ChosenModel> {
  const { connection, model, settings } = preset;
  const { value, missing, secrets } = expandEnvironment({ connection, model, settings }, bindings.env);
  if (missing.length > 0) {
    throw new AgentError(
      "missing-variable",
      `Set ${missing.join(" and ")} in the environment, for the model ${model}.`,
    );
  }
  const exports = await preset.load().catch((cause: unknown) => {
    const message = `Could not load ${preset.package}. Install a version that supports your Node: npm install ${preset.package} (${describeError(cause)})`;
    throw new AgentError("missing-package", message, { cause });
  });
  const provider = (propertiesOf(exports)[preset.factory] as ProviderFactory)({
    ...settingsFrom(bindings, preset),
    ...value.connection,
  });
  // An error that names the model is of no use without its name.
  const shown = expandEnvironment(model, bindings.env).secrets;
  const hidden = secrets.filter((secret) => !shown.includes(secret));
  return {
    model: provider.languageModel(value.model),
    settings: value.settings,
    stream: preset.stream,
    secrets: hidden,
  };
}
