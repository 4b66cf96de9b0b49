// One model call: the host's middleware, inside it the retries, and inside those one attempt with its deadline.

import { AgentError } from "../../api/errors.js";
import type { ModelRequest, ModelResponse } from "../../api/models.js";
import { CALLING_AGENT, type CallingAgent } from "../../contract/calling-agent.js";
import { redact, secretsIn, spellings } from "../../contract/credentials.js";
import type { Spent } from "../../core/inputs.js";
import { setupOf } from "../../core/state.js";
import { entryAt, refersToMedia } from "../../core/transcript.js";
import type { LazySignal } from "../../support/async.js";
import { Cancellation, retry, signalOf } from "../../support/async.js";
import { memoised } from "../../support/memo.js";
import { clip } from "../../support/text.js";
import { propertiesOf } from "../../support/unknown.js";
import type { AgentBindings } from "../bindings.js";
import { type EffectContext, middlewaresFor, runContext, throughLayers } from "../context.js";
import type { Toolbox } from "../tools/toolbox.js";
import { withCacheMarks } from "./cache-marks.js";
import type { ChosenModel } from "./choose.js";
import { partListener } from "./deltas.js";
import { forProvider } from "./for-provider.js";
import { cachesOnRequest, markRounded, modelName, withoutStorage, withReasoningField } from "./model-rules.js";
import { promptOf } from "./prompt.js";
import { CutOff, malformedCall, modelFailure, readError, retryDelay, TRANSIENT } from "./provider-errors.js";
import { budgetFailure, dropReturned, spentOn } from "./spent.js";
import { collectStream, type StreamPart } from "./stream.js";

const DEFAULT_RETRIES = 3;
const DEFAULT_TIMEOUT_MS = 300_000;
/** A longer wait for a retry is not worth it while another model could take the call. */
const LONGEST_WAIT_WITH_FALLBACK_MS = 10_000;

/** How a server, or a hand-written model's `doStream`, says that it gives only whole replies. */
const CANNOT_STREAM = /(?<!up)stream|implement|^(un|not )(supported|used)\W*$/i;
/** How Bedrock, or a server that imitates Anthropic, refuses cache marks. */
const CANNOT_CACHE = /cach(ing|e.?(point|control))/i;
/** How a chat API that names `reasoning_content` in a refusal says that it takes none, and not that it needs the field. */
const REFUSES_REASONING = /unsupported|unknown|unrecogni|not (supported|permitted|allowed)/i;
const DROPPED_FILE = /\b(files?|pdf|media|images?|audio)\b|user message/i;
/** Warnings about what the runtime itself sends, which the host could do nothing about. */
const EXPECTED_WARNING = /^strict\b|reasoning (part|metadata)|thoughtSignature/i;

interface CallableModel {
  doGenerate(request: ModelRequest): PromiseLike<ModelResponse>;
  doStream?(request: ModelRequest): PromiseLike<{ stream?: ReadableStream<StreamPart> } | undefined>;
}

/** For each agent object: what refusals have shown of its models, and the warnings that it has given. */
const learntBy = memoised((_bindings: AgentBindings) => new Set<string>());

export function warnOnce(context: EffectContext, message: string): void {
  const known = learntBy(context.bindings);
  if (!known.has(message)) context.emit({ type: "warning", message });
  known.add(message);
}

/**
 * Runs one attempt under a signal of its own, and fails it once `ms` have passed since it began or last called `heard`.
 * It does not wait for a model that ignores its signal.
 */
function untilSilent<Result>(
  ms: number,
  outer: readonly (LazySignal | undefined)[],
  work: (signal: Cancellation, heard: () => void) => Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const controller = new Cancellation();
    let heardAt = performance.now();
    const cleanUp = (): void => {
      clearTimeout(timer);
      for (const signal of outer) signal?.removeEventListener("abort", stop);
    };
    const stop = (): void => {
      const reason = outer.find((signal) => signal?.aborted)?.reason;
      cleanUp();
      reject(reason ?? new CutOff(`The model sent nothing for ${ms} ms (modelTimeoutMs).`));
      controller.abort(reason);
    };
    const check = (): void => {
      const left = heardAt + ms - performance.now();
      if (left > 0) timer = setTimeout(check, left);
      else stop();
    };
    let timer = setTimeout(check, ms);
    for (const signal of outer) signal?.addEventListener("abort", stop);
    const heard = (): void => {
      heardAt = performance.now();
    };
    if (outer.some((signal) => signal?.aborted)) stop();
    else {
      work(controller, heard).then(
        (result) => {
          cleanUp();
          resolve(result);
        },
        (error: unknown) => {
          cleanUp();
          reject(error);
        },
      );
    }
  });
}

/** Resolves to nothing if the model turns out to give only whole replies. */
async function openStream(
  model: CallableModel,
  request: ModelRequest,
): Promise<ReadableStream<StreamPart> | undefined> {
  try {
    return (await model.doStream?.(request))?.stream;
  } catch (error) {
    const { isTransient, message } = readError(error);
    if (isTransient || !CANNOT_STREAM.test(message)) throw error;
    return undefined;
  }
}

/** A request for a summary, which has no tools. `key` tells it from the thread's other requests. */
export interface SummaryRequest {
  readonly prompt: ModelRequest["prompt"];
  readonly key: string;
  readonly byOwnModel: boolean;
}

export async function callModel(
  context: EffectContext,
  toolbox: Toolbox,
  chosen: ChosenModel,
  summary?: SummaryRequest,
): Promise<ModelResponse> {
  const { bindings, state, thread, signal } = context;
  const { agent, name, path } = thread;
  const { stream = true, modelTimeoutMs = DEFAULT_TIMEOUT_MS, maxRetries = DEFAULT_RETRIES } = bindings.options;
  const model = chosen.model as CallableModel;
  const known = learntBy(bindings);
  const isKnown = (fact: string): boolean => known.size > 0 && known.has(fact);
  const hide = (text: string): string =>
    redact(text, [...(chosen.secrets ?? []).flatMap(spellings), ...secretsIn(bindings.env)]);

  const onWarnings = (warnings: readonly object[] = []): void => {
    for (const warning of warnings) {
      const { type, feature, setting, details, message } = propertiesOf(warning);
      const text = [feature ?? setting, details, message].filter(Boolean).join(": ");
      const said = `${chosen.model.modelId} reports (${type}): ${clip(hide(text), 500)}`;
      // An earlier round's file has been answered already, and failing for it would end the session for good.
      if (DROPPED_FILE.test(text) && refersToMedia(entryAt(state, thread, context.history.start))) {
        throw new AgentError("model-failed", `An attached file did not reach the model. ${said}`);
      }
      if (!EXPECTED_WARNING.test(text)) warnOnce(context, said);
    }
  };

  const ask = async (request: ModelRequest, own: Cancellation, heard: () => void): Promise<ModelResponse> => {
    const streams = stream && chosen.stream !== false && model.doStream && !isKnown(modelName(chosen.model));
    const parts = streams && (await openStream(model, request));
    const send = parts ? partListener(context, toolbox.definition) : undefined;
    const onPart = (part: StreamPart): void => {
      if (part.type === "stream-start") onWarnings(part.warnings);
      // A keep-alive may come as an empty delta, or as a chunk that only describes the response.
      else if (part.delta !== "" && part.type !== "raw" && part.type !== "response-metadata") heard();
      send?.(part);
    };
    const collected = parts && (await collectStream(parts, own, onPart));
    own.throwIfAborted();
    const response = collected || (await model.doGenerate(request));
    if (streams && !collected) known.add(modelName(chosen.model));
    onWarnings(response.warnings);
    const raw = response.finishReason?.raw ?? "";
    if (TRANSIENT.test(raw)) throw new CutOff(`The reply was cut off (${raw}).`);
    return markRounded(response, request, chosen.model, Boolean(collected));
  };

  const refusedMarks = `${chosen.model.modelId} refused cache marks, so it gets none.`;
  const reasoningFact = (isNeeded: boolean): string => `${modelName(chosen.model)} reasoning ${isNeeded}`;
  const attempt = (
    request: ModelRequest,
    caches = chosen.cache !== false && !isKnown(refusedMarks),
    needsReasoning = known.size > 0 ? [true, false].find((one) => known.has(reasoningFact(one))) : undefined,
  ): Promise<ModelResponse> =>
    untilSilent(modelTimeoutMs, [signal, request.abortSignal], (own, heard) =>
      forProvider(
        context,
        toolbox,
        chosen.model,
        withoutStorage(withReasoningField(request, needsReasoning), chosen.model),
        (final) => ask({ ...withCacheMarks(final, chosen.model, caches), abortSignal: own.signal }, own, heard),
      ),
    ).catch((error: unknown) => {
      const { details, message, isTransient } = readError(error);
      if (caches && !isTransient && cachesOnRequest(chosen.model) && CANNOT_CACHE.test(message)) {
        warnOnce(context, refusedMarks);
        return attempt(request, false);
      }
      if (!isTransient && message.includes("reasoning_content")) {
        if (needsReasoning === undefined) {
          known.add(reasoningFact(!REFUSES_REASONING.test(message)));
          return attempt(request, caches);
        }
        // A guess that was refused too must not spoil the calls that would have worked.
        known.delete(reasoningFact(needsReasoning));
      }
      const reason = malformedCall(details);
      if (!reason) throw error;
      // Other providers report the same slip as a reply, which is repaired.
      return { content: [], finishReason: { unified: "error", raw: `${reason}: ${clip(hide(message), 500)}` } };
    });
  const delayFor = (error: unknown, count: number): number | undefined => {
    const delayMs = count > (chosen.maxRetries ?? maxRetries) ? undefined : retryDelay(error, count);
    if (delayMs === undefined || (chosen.hasNext && delayMs > LONGEST_WAIT_WITH_FALLBACK_MS)) return undefined;
    context.emit({ type: "retry", attempt: count, delayMs, error: modelFailure(error, hide).message });
    return delayMs;
  };
  const withRetries = (request: ModelRequest): Promise<ModelResponse> =>
    retry(() => attempt(request), delayFor, signal);
  const providerErrors: unknown[] = [];
  /** What middleware has been given. It may ask more than once, and reject what it gets. */
  const replies: Spent[] = [];
  const layers = middlewaresFor(context, toolbox.agent, "wrapModelCall");
  const call =
    layers.length === 0
      ? withRetries
      : throughLayers<ModelRequest, ModelResponse>(
          layers,
          (layer, request, next) =>
            layer.wrapModelCall?.(
              request,
              next,
              runContext(context, `${thread.id}.${summary?.key ?? thread.messageCount}`),
            ),
          async (request) => {
            try {
              const failure = replies.length > 0 && budgetFailure(context, replies);
              if (failure) throw new AgentError(failure.code, failure.message);
              const response = await withRetries(request);
              replies.push(spentOn(response, chosen));
              return response;
            } catch (error) {
              providerErrors.push(error);
              throw error;
            }
          },
        );
  const caller: CallingAgent = summary
    ? { agent, name, path, summary: { byOwnModel: summary.byOwnModel } }
    : { agent, name, path };
  const base = {
    prompt: summary?.prompt ?? promptOf(context, chosen.model, chosen.place),
    tools: summary ? [] : setupOf(state, thread).tools,
    toolChoice: { type: "auto" },
    // Each attempt gets a signal of its own, so only middleware would see this one.
    abortSignal: (layers.length > 0 ? signalOf(signal) : signal) as AbortSignal,
    [CALLING_AGENT]: caller,
  };
  const request = chosen.settings ? Object.assign({}, chosen.settings, base) : base;
  try {
    const response = await call(request);
    if (!response?.content || !response.finishReason) throw new Error("No reply was returned.");
    if (replies.length > 0) dropReturned(replies, spentOn(response, chosen));
    return response;
  } catch (error) {
    const isOwn = layers.length > 0 && !providerErrors.includes(error);
    throw modelFailure(error, hide, isOwn ? `The wrapModelCall middleware of ${agent}` : undefined);
  } finally {
    context.spent.push(...replies);
  }
}
