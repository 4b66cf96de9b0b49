// A preset's model. Generated code imports this, so a project without presets does not bundle it.

import { AgentError } from "../../api/errors.js";
import type { LanguageModel } from "../../api/models.js";
import { importWithRetries } from "../../api/on-demand.js";
import type { ModelPreset } from "../../contract/definition.js";
import { expandEnvironment } from "../../contract/environment.js";
import { isObject, type JsonObject } from "../../contract/json.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import type { AgentBindings } from "../bindings.js";
import { azureVersion } from "./azure.js";
import type { ChosenModel } from "./choose.js";

type ProviderFactory = (
  connection: object,
) => Record<"languageModel" | "chat" | "responses", (id: string) => LanguageModel>;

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
export async function connectPreset(bindings: AgentBindings, preset: ModelPreset): Promise<ChosenModel> {
  const { connection, model, settings } = preset;
  const { value, missing, secrets } = expandEnvironment({ connection, model, settings }, bindings.env);
  if (missing.length > 0) {
    throw new AgentError(
      "missing-variable",
      `Set ${missing.join(" and ")} in the environment, for the model ${model}.`,
    );
  }
  const exports = await importWithRetries(preset.load).catch((cause: unknown) => {
    const message = `Could not load ${preset.package} (${describeError(cause)}). If it is missing, or too new for your Node: npm install ${preset.package}`;
    throw new AgentError("missing-package", message, { cause });
  });
  const azure = azureVersion(value.connection);
  const provider = (propertiesOf(exports)[preset.factory] as ProviderFactory)({
    ...settingsFrom(bindings, preset),
    ...value.connection,
    ...azure.settings,
  });
  // An error that names the model is of no use without its name.
  const shown = expandEnvironment(model, bindings.env).secrets;
  const hidden = secrets.filter((secret) => !shown.includes(secret));
  const made = provider[preset.api ?? azure.api ?? "languageModel"](value.model);
  // Azure's chat model is OpenAI's, and reads its options under that name.
  const options = made.provider === "azure.chat" && value.settings?.providerOptions;
  if (isObject(options) && options.azure) options.openai = options.azure;
  return {
    model: made,
    package: preset.package,
    settings: value.settings,
    stream: preset.stream,
    cache: preset.cache,
    price: preset.price,
    maxRetries: preset.maxRetries,
    secrets: hidden,
  };
}
