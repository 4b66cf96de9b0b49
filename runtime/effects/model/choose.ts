import { AgentError } from "../../api/errors.js";
import type { LanguageModel } from "../../api/models.js";
import type { ModelPreset } from "../../contract/definition.js";
import type { JsonObject } from "../../contract/json.js";
import { modelCandidates } from "../../contract/tiers.js";
import { type AgentBindings, type BoundAgent, member } from "../bindings.js";

export interface ChosenModel {
  readonly model: LanguageModel;
  readonly settings?: JsonObject | undefined;
  readonly stream?: boolean | undefined;
  /** Values from the environment, which a provider's error may echo. */
  readonly secrets?: readonly string[];
}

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

export function loadPreset(bindings: AgentBindings, preset: ModelPreset): Promise<ChosenModel> {
  // The contract knows neither bindings nor models, but generated code holds `connectPreset` itself.
  return (preset.connect as (bindings: AgentBindings, preset: ModelPreset) => Promise<ChosenModel>)(bindings, preset);
}
