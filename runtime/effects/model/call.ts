import type { ModelRequest, ModelResponse } from "../../api/models.js";
import { withoutFields } from "../../contract/built-in-tools.js";
import { CALLING_AGENT, type CallingAgent } from "../../contract/calling-agent.js";
import { setupOf } from "../../core/state.js";
import { sleep } from "../../support/async.js";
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
export async function callModel(site: EffectContext, toolbox: Toolbox, chosen: ChosenModel): Promise<ModelResponse> {
  const { host, state, thread, signal } = site;
  const { agent, name, path } = thread;
  const model = chosen.model as CallableModel;
  const attempt = async (request: ModelRequest): Promise<ModelResponse> => {
    // A child's deltas reach nobody.
    if (!site.listening || thread.kind !== "root") return model.doGenerate(request);
    const { output, internal } = toolbox.definition;
    return collectStream(site, (await model.doStream(request)).stream, withoutFields(output, internal));
  };
  const withRetries = async (request: ModelRequest): Promise<ModelResponse> => {
    for (let count = 1; ; count++) {
      signal.throwIfAborted();
      try {
        return await attempt(request);
      } catch (error) {
        const delayMs = count > (host.options.maxRetries ?? DEFAULT_RETRIES) ? undefined : retryDelay(error, count);
        if (delayMs === undefined || signal.aborted) throw error;
        site.emit({
          type: "retry",
          attempt: count,
          delayMs,
          error: modelFailure(error, host.env, chosen.secrets).message,
        });
        await sleep(delayMs, signal);
      }
    }
  };
  const call = throughLayers<ModelRequest, ModelResponse>(
    middlewaresFor(site, toolbox.agent, "wrapModelCall"),
    (layer, request, next) =>
      layer.wrapModelCall?.(request, next, runContext(site, `${thread.id}.${thread.messageCount}`)),
    withRetries,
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
    throw modelFailure(error, host.env, chosen.secrets);
  }
}
