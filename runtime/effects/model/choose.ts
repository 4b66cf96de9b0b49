import { AgentError } from "../../api/errors.js";
import type { ConfiguredModel } from "../../api/models.js";
import type { Limits } from "../../api/options.js";
import type { ModelPreset } from "../../contract/definition.js";
import type { JsonObject } from "../../contract/json.js";
import { modelCandidates } from "../../contract/tiers.js";
import { propertiesOf } from "../../support/unknown.js";
import { type AgentBindings, type BoundAgent, member } from "../bindings.js";

export interface ChosenModel extends ConfiguredModel {
  readonly settings?: JsonObject | undefined;
  readonly stream?: boolean | undefined;
  /** The provider's package, if a preset made the model. */
  readonly package?: string;
  /** Values from the environment, which a provider's error may echo. */
  readonly secrets?: readonly string[];
  /** In a list of models: its index, and whether another follows. */
  readonly place?: number;
  readonly hasNext?: boolean;
}

/** A host's model, or a preset that has yet to be loaded. */
export type ModelSource = ChosenModel | ModelPreset;

export function idOf({ model }: ModelSource): string {
  return typeof model === "string" ? model : model.modelId;
}

/** The host's models under a name. One that is the same model as `preset`, or a script in its place, has its price and window. */
function givenModels(bindings: AgentBindings, name: string, preset?: ModelPreset): ChosenModel[] | undefined {
  const given = member(bindings.options.models, name);
  if (given === undefined) return undefined;
  // An empty list is refused as a missing model is.
  return (Array.isArray(given) && given.length > 0 ? given : [given]).map((entry: unknown) => {
    const chosen = (
      propertiesOf(entry).specificationVersion ? { model: entry } : { ...propertiesOf(entry) }
    ) as ChosenModel;
    const { specificationVersion, provider, modelId } = propertiesOf(chosen.model);
    if (specificationVersion === "v3" || specificationVersion === "v4")
      return modelId === preset?.model || provider === "scripted"
        ? { price: preset?.price, contextWindow: preset?.contextWindow, ...chosen }
        : chosen;
    const message = `models.${name} must be an AI SDK language model of specification v3 or v4, such as anthropic("claude-sonnet-4-5").`;
    throw new AgentError("invalid-options", message);
  });
}

/** The models that an agent runs on, in the order to try them. `bindings` are those of the agent object whose run this is. */
export function findModels(
  bindings: AgentBindings,
  agent: BoundAgent,
  isRoot: boolean,
  wanted = agent.definition.model,
): ModelSource[] {
  const { name, presets } = agent.definition;
  const names = modelCandidates(wanted ?? (isRoot ? "main" : "subagent"));
  const presetOf = (key: string): ModelPreset | undefined => member(presets, key) as ModelPreset | undefined;
  const replaced = names.map(presetOf).find(Boolean);
  // An agent from `requestAgents` was created with options of its own, which come first.
  for (const candidate of agent.bindings === bindings ? [] : names) {
    const found = givenModels(agent.bindings, candidate, replaced);
    if (found) return found;
  }
  const fallbackNamed = (key: string): ModelSource | ModelSource[] =>
    givenModels(agent.bindings, key, presetOf(key)) ?? givenModels(bindings, key, presetOf(key)) ?? presetOf(key) ?? [];
  for (const candidate of names) {
    const preset = presetOf(candidate);
    const found =
      givenModels(bindings, candidate, replaced) ??
      (preset && [preset, ...(preset.fallback ?? []).flatMap(fallbackNamed)]);
    if (found) return found;
  }
  const message = `The agent ${name} has no model. Pass models.${names.at(-1)} in the options, or add a preset to agentc.yaml.`;
  throw new AgentError("missing-model", message);
}

/** Refuses a cost limit that some of these models' calls would not count against. */
export function checkPriced(limits: Partial<Limits> | undefined, sources: readonly ModelSource[]): void {
  const unpriced = limits?.cost !== undefined && sources.find(({ price }) => !price);
  if (!unpriced) return;
  const message = `limits.cost needs a price for ${idOf(unpriced)}. Set price in its preset, or pass { model, price } in models.`;
  throw new AgentError("invalid-options", message);
}

export function loadPreset(bindings: AgentBindings, preset: ModelPreset): Promise<ChosenModel> {
  // The contract knows neither bindings nor models, but generated code holds `connectPreset` itself.
  return (preset.connect as (bindings: AgentBindings, preset: ModelPreset) => Promise<ChosenModel>)(bindings, preset);
}
