import type { JsonObject } from "../../contract/json.js";
import type { Call } from "../../core/call-state.js";
import { type BoundAgent, member } from "../../effects/bindings.js";
import { type EffectContext, runContext } from "../../effects/context.js";
import { checkSpelling } from "../../effects/option-names.js";
import { inputFor } from "../../effects/round-values.js";
import { notAFunction, toolOf, underLease } from "../../effects/tools/call.js";
import type { Toolbox } from "../../effects/tools/toolbox.js";
import { type LazySignal, signalOf } from "../../support/async.js";
import { rewriteTextFiles } from "../media-results/rewrite.js";
import { type Feature, featuresOf } from "../registry.js";
import { headersFrom } from "./run-headers.js";
import { toolSourcesView } from "./view.js";

async function execute(
  context: EffectContext,
  toolbox: Toolbox,
  call: Call,
  args: JsonObject,
  signal: LazySignal,
  onSend: () => void,
): Promise<unknown> {
  const { entry } = toolOf(toolbox, call);
  const { bindings, state } = context;
  if (entry.kind === "sandbox") {
    const inputs = { ...inputFor(context) };
    for (const feature of featuresOf(toolbox.definition)) Object.assign(inputs, await feature.keptValues?.(context));
    return entry.sandbox.run({ code: String(args.code), inputs, signal: signalOf(signal) });
  }
  const ctx = runContext(context, call.id, signal);
  if (entry.kind !== "source" || "load" in entry.source) throw notAFunction(call);
  const { source } = entry;
  const { name, credentials } = source;
  const { agent } = toolbox;
  const own = [agent.options, agent.bindings.options, bindings.options]
    .map((options) => credentials && options[credentials])
    .find((sources) => member(sources, name));
  const headers = own && credentials ? await headersFrom(own[name], ctx, credentials, name) : {};
  const { scope } = state.session.settings;
  const request = {
    tool: entry.tool,
    arguments: args,
    input: entry.input,
    scope,
    headers,
    signal: signalOf(signal),
    onSend,
  };
  return underLease(context, () => bindings.connections(source).call(request));
}

function checkOptions(tree: readonly BoundAgent[]): void {
  const sources = tree.flatMap(({ definition }) =>
    (definition.functions ?? []).flatMap((entry) => (entry.kind === "source" ? entry.source.name : [])),
  );
  for (const { options } of tree) {
    checkSpelling("mcp", options.mcp, sources, 0.5);
    checkSpelling("apis", options.apis, sources, 0.5);
  }
}

/** Hands a call to an MCP server, an API or the sandbox. */
export const toolSources: Feature = {
  ...toolSourcesView,
  builtIns: {},
  checkOptions,
  execute,
  rewriteTextFiles,
};
