import type { LanguageModel, ModelRequest, ModelResponse, ResponsePart } from "../api/models.js";
import { CALLING_AGENT, type CallingAgent } from "../contract/calling-agent.js";
import { wireName } from "../contract/names.js";
import { ProviderRules } from "./provider-rules.js";
import type { RecordedRequest, ScriptedReply, Step } from "./steps.js";

/**
 * The replies of each agent or persistent instance, by name. A list is used up in order. A function answers every
 * request, those for summaries too, which suits a run that goes on in another process.
 */
export interface Scripts {
  readonly [name: string]: readonly Step[] | Extract<Step, CallableFunction>;
}

export interface ScriptedModel extends LanguageModel {
  readonly specificationVersion: "v3";
  readonly supportedUrls: Record<string, RegExp[]>;
  doStream(options: never): PromiseLike<unknown>;
  /** Every request so far, oldest first. */
  readonly requests: readonly RecordedRequest[];
  /** How many steps each script has left. Finished scripts are not listed. */
  unusedSteps(): Record<string, number>;
  /** Throws if a step is unused, or if a request was refused: a child's failure alone does not fail a run. */
  assertDone(): void;
}

const STOCK_SUMMARY: ScriptedReply = { text: "A scripted summary of the earlier messages." };
const DELTA = /[\s\S]{1,12}/gu;

function contentOf(reply: ScriptedReply, request: ModelRequest): ResponsePart[] {
  const calls = (reply.calls ?? []).map(({ name, arguments: args, id, providerMetadata }, index) => ({
    type: "tool-call",
    toolCallId: id ?? `call_${request.prompt.length}_${index}`,
    toolName: wireName({ name: name.replace(".", "__") }),
    input: typeof args === "string" ? args : JSON.stringify(args),
    providerMetadata,
  }));
  return [
    ...(reply.reasoning ? [{ type: "reasoning", ...reply.reasoning }] : []),
    ...(reply.text === undefined ? [] : [{ type: "text", text: reply.text }]),
    ...calls,
  ];
}

function* streamParts({ content, finishReason, usage }: ModelResponse): Generator<object> {
  yield { type: "stream-start", warnings: [] };
  for (const [index, part] of content.entries()) {
    const isCall = part.type === "tool-call";
    const [kind, id] = isCall ? ["tool-input", part.toolCallId] : [part.type, String(index)];
    yield { type: `${kind}-start`, id, toolName: part.toolName };
    for (const delta of (part.input ?? part.text)?.match(DELTA) ?? []) yield { type: `${kind}-delta`, id, delta };
    yield { type: `${kind}-end`, id, providerMetadata: part.providerMetadata };
    if (isCall) yield part;
  }
  yield { type: "finish", finishReason, usage };
}

/** A model that replies from scripts, and refuses what real providers refuse. Pass it as `models.main`. */
export function scriptedModel(scripts: Scripts): ScriptedModel {
  const remaining = new Map(
    Object.entries(scripts).map(([name, script]) => [name, typeof script === "function" ? script : [...script]]),
  );
  const requests: RecordedRequest[] = [];
  const refusals: string[] = [];
  const rules = new ProviderRules();

  function refuse(message: string): never {
    refusals.push(message);
    throw new Error(message);
  }

  async function respond(
    given: ModelRequest & { [CALLING_AGENT]?: CallingAgent },
    streamed: boolean,
  ): Promise<ModelResponse> {
    const caller = given[CALLING_AGENT] ?? refuse("The scripted model was called by something other than an agent.");
    const system = given.prompt[0]?.role === "system" ? given.prompt[0].content : "";
    const { summary, ...identity } = caller;
    const request: RecordedRequest = { ...given, ...identity, system, streamed, isSummary: summary !== undefined };
    requests.push(request);
    const { problems, sign } = rules.check(request);
    if (problems.length > 0) refuse(`A provider would refuse this request of ${caller.name}: ${problems.join("; ")}.`);
    const own = remaining.get(caller.name) ?? remaining.get(caller.agent);
    // A list holds an agent's turns, and a summary must not use one up.
    const script = summary && (!own || (summary.byOwnModel && Array.isArray(own))) ? () => STOCK_SUMMARY : own;
    if (!script) refuse(`There is no script for ${[...new Set([caller.name, caller.agent])].join(" or ")}.`);
    let reply: Step =
      (typeof script === "function" ? script : script.shift()) ?? refuse(`The script for ${caller.name} is exhausted.`);
    while (typeof reply === "function") reply = await reply(request);
    if (reply.reasoning) sign(reply.reasoning.text, reply.reasoning.providerMetadata);
    const content = contentOf(reply, request);
    const { inputTokens = request.prompt.length, outputTokens = content.length } = reply.usage ?? {};
    const reason = reply.finishReason ?? (reply.calls?.length ? "tool-calls" : "stop");
    const usage = { inputTokens: { total: inputTokens }, outputTokens: { total: outputTokens } };
    return { content, finishReason: { unified: reason, raw: reason }, usage };
  }

  function unusedSteps(): Record<string, number> {
    return Object.fromEntries(
      [...remaining].flatMap(([name, left]) => (Array.isArray(left) && left.length > 0 ? [[name, left.length]] : [])),
    );
  }

  return {
    specificationVersion: "v3",
    provider: "scripted",
    modelId: "scripted",
    supportedUrls: {},
    requests,
    doGenerate: async (request: ModelRequest) => ({ ...(await respond(request, false)), warnings: [] }),
    async doStream(request: ModelRequest) {
      // Where there is none, as in jsdom, this throws before a step is used, and the runtime asks for a whole reply.
      const Stream = ReadableStream;
      const parts = streamParts(await respond(request, true));
      const stream = new Stream({
        pull(controller) {
          const { done, value } = parts.next();
          if (done) controller.close();
          else controller.enqueue(value);
        },
      });
      return { stream };
    },
    unusedSteps,
    assertDone() {
      const unused = Object.entries(unusedSteps()).map(
        ([name, count]) => `The script for ${name} has ${count} unused step(s).`,
      );
      if (refusals.length + unused.length > 0) throw new Error([...refusals, ...unused].join("\n"));
    },
  };
}
