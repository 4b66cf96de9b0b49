// The last changes to a request, made after the host's middleware and never stored.

import type { LanguageModel, ModelRequest, ModelResponse, PromptMessage } from "../../api/models.js";
import { featuresOf } from "../../features/registry.js";
import type { EffectContext } from "../context.js";
import { aiSdkPart } from "../tools/load-ai-sdk.js";
import type { Toolbox } from "../tools/toolbox.js";

function hasFiles(message: PromptMessage): boolean {
  return message.role === "tool" && message.content.some(({ files }) => files);
}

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
  if (sendFiles) return sendFiles(context, model, request, send);
  if (!request.prompt.some(hasFiles)) return send(request);
  return aiSdkPart
    .load()
    .then(({ withFilesPlaced }) => send({ ...request, prompt: withFilesPlaced(request.prompt, model) }));
}
