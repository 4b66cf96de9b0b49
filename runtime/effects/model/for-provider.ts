// The last changes to a request, made after the host's middleware and never stored.

import type { LanguageModel, ModelRequest, ModelResponse } from "../../api/models.js";
import { featuresOf } from "../../features/registry.js";
import type { EffectContext } from "../context.js";
import type { Toolbox } from "../tools/toolbox.js";
import { withFilesPlaced } from "./result-files.js";

/** Sends a request with each AI SDK tool's own settings, which may hold a credential, and with its results' files. */
export function forProvider(
  context: EffectContext,
  { definition, tools: own }: Toolbox,
  model: LanguageModel,
  given: ModelRequest,
  send: (request: ModelRequest) => Promise<ModelResponse>,
): Promise<ModelResponse> {
  const tools = given.tools.map((spec) => own.get(spec.name)?.offer?.(spec) ?? spec) as ModelRequest["tools"];
  const request = tools.some((spec, index) => spec !== given.tools[index]) ? { ...given, tools } : given;
  const { sendFiles } = featuresOf(definition).find((feature) => feature.sendFiles) ?? {};
  return (
    sendFiles?.(context, model, request, send) ?? send({ ...request, prompt: withFilesPlaced(request.prompt, model) })
  );
}
