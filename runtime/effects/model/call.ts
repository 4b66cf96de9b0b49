import type { ModelRequest, ModelResponse } from "../../api/models.js";
import { CALLING_AGENT, type CallingAgent } from "../../contract/calling-agent.js";
import { withoutFields } from "../../contract/model-view.js";
import { setupOf } from "../../core/state.js";
import { retry } from "../../support/async.js";
import { type EffectContext, middlewaresFor, runContext, throughLayers } from "../context.js";
import type { Toolbox } from "../tools/toolbox.js";
import type { ChosenModel } from "./choose.js";
import { promptOf } from "./prompt.js";
import { modelFailure, retryDelay } from "./provider-errors.js";
import { collectStream, type StreamPart } from "./stream.js";

const DEFAULT_RETRIES = 3;

interface CallableModel {
  doGenerate(request: ModelRequest): PromiseLike<ModelResponse>;
  doStream(request: ModelRequest): PromiseLike<{ stream: ReadableStream<StreamPart> }>;
}

/** One model call, through the agent's middleware, with retries inside it. */
export async function callModel(context: EffectContext, toolbox: Toolbox, chosen: ChosenModel): Promise<ModelResponse> {
  const { bindings, state, thread, signal } = context;
  const { agent, name, path } = thread;
  const model = chosen.model as CallableModel;
  const attempt = async (request: ModelRequest): Promise<ModelResponse> => {
    // A child's deltas reach nobody.
    if (!context.listening || thread.kind !== "root") return model.doGenerate(request);
    const { output, internal } = toolbox.definition;
    return collectStream(context, (await model.doStream(request)).stream, withoutFields(output, internal));
  };
  const delayFor = (error: unknown, count: number): number | undefined => {
    const delayMs = count > (bindings.options.maxRetries ?? DEFAULT_RETRIES) ? undefined : retryDelay(error, count);
    if (delayMs === undefined) return undefined;
    const { message } = modelFailure(error, bindings.env, chosen.secrets);
    context.emit({ type: "retry", attempt: count, delayMs, error: message });
    return delayMs;
  };
  const call = throughLayers<ModelRequest, ModelResponse>(
    middlewaresFor(context, toolbox.agent, "wrapModelCall"),
    (layer, request, next) =>
      layer.wrapModelCall?.(request, next, runContext(context, `${thread.id}.${thread.messageCount}`)),
    (request) => retry(() => attempt(request), delayFor, signal),
  );
  const request = {
    ...chosen.settings,
    prompt: promptOf(state, thread, chosen.model.specificationVersion),
    tools: setupOf(state, thread).tools,
    toolChoice: { type: "auto" },
    abortSignal: signal,
    [CALLING_AGENT]: { agent, name, path } satisfies CallingAgent,
  };
  try {
    return await call(request);
  } catch (error) {
    throw modelFailure(error, bindings.env, chosen.secrets);
  }
}
