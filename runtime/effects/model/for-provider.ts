// The last changes to a request, made after the host's middleware and never stored.

import type { LanguageModel, ModelRequest, ModelResponse, PromptMessage } from "../../api/models.js";
import { featuresOf } from "../../features/registry.js";
import { memoised } from "../../support/memo.js";
import { propertiesOf } from "../../support/unknown.js";
import type { EffectContext } from "../context.js";
import type { Toolbox } from "../tools/toolbox.js";
import { losesKeywords } from "./model-rules.js";

function hasFiles(message: PromptMessage): boolean {
  return message.role === "tool" && message.content.some(({ files }) => files);
}

const hasOffers = memoised((tools: Toolbox["tools"]) => [...tools.values()].some(({ offer }) => offer));

/** Sends a request with each AI SDK tool's own settings, which may hold a credential, and with its results' files. */
export function forProvider(
  context: EffectContext,
  { definition, tools: own }: Toolbox,
  model: LanguageModel,
  given: ModelRequest,
  sendAsItIs: (request: ModelRequest) => Promise<ModelResponse>,
): Promise<ModelResponse> {
  const send = losesKeywords(model)
    ? async (final: ModelRequest): Promise<ModelResponse> =>
        sendAsItIs({ ...final, tools: final.tools.map((await context.loadAiSdkPart()).toolForGemini) })
    : sendAsItIs;
  let tools: readonly object[] = given.tools;
  if (hasOffers(own)) tools = given.tools.map((spec) => own.get(spec.name)?.offer?.(spec) ?? spec);
  // Bedrock is not strict unless told to be, and some of its models refuse the field itself.
  if (model.provider === "amazon-bedrock")
    tools = tools.map((spec) => ({ ...spec, strict: propertiesOf(spec).strict || undefined }));
  const request = tools === given.tools ? given : { ...given, tools: tools as ModelRequest["tools"] };
  const { sendFiles } = featuresOf(definition).find((feature) => feature.sendFiles) ?? {};
  if (sendFiles) return sendFiles(context, model, request, send);
  if (!request.prompt.some(hasFiles)) return send(request);
  return context
    .loadAiSdkPart()
    .then(({ withFilesPlaced }) => send({ ...request, prompt: withFilesPlaced(request.prompt, model) }));
}
