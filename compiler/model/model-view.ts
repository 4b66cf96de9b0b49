import {
  type AgentDefinition,
  DEFINITION_FORMAT,
  type FeatureView,
  type FunctionDefinition,
  type Sandbox,
  type ToolSpec,
} from "../../runtime/contract/definition.js";
import { offeredTools } from "../../runtime/contract/model-view.js";
import { aiSdkToolsView } from "../../runtime/features/ai-sdk-tools/view.js";
import { clarificationView } from "../../runtime/features/clarification/view.js";
import { compactionView } from "../../runtime/features/compaction/view.js";
import { discoveryView } from "../../runtime/features/discovery/view.js";
import { expressionsView } from "../../runtime/features/expressions/view.js";
import { flowsView } from "../../runtime/features/flows/view.js";
import { largeValuesView } from "../../runtime/features/large-values/view.js";
import { mediaResultsView } from "../../runtime/features/media-results/view.js";
import { persistentAgentsView } from "../../runtime/features/persistent-agents/view.js";
import { skillsView } from "../../runtime/features/skills/view.js";
import { toolSourcesView } from "../../runtime/features/tool-sources/view.js";
import type { Agent, Callable } from "./ir.js";
import { defined } from "./objects.js";
import { usesExpressions } from "./reads.js";
import { mediaFields } from "./schemas.js";
import { exportOf } from "./tool-sources.js";

type Parts = Pick<Agent, "settings" | "functions" | "persistentAgents" | "flow">;

/** The runtime's features in the order of their tools: the name that generated code imports, and which agents use it. */
const FEATURES: readonly { name: string; view: FeatureView; isUsed(agent: Parts): boolean; servesFlows?: true }[] = [
  {
    name: "discovery",
    view: discoveryView,
    isUsed: ({ settings, functions }) =>
      settings.discovery === true || functions.some(({ namespace }) => namespace !== undefined),
  },
  {
    name: "aiSdkTools",
    view: aiSdkToolsView,
    isUsed: ({ functions }) => functions.some(({ target }) => exportOf(target)),
    servesFlows: true,
  },
  {
    name: "toolSources",
    view: toolSourcesView,
    isUsed: ({ functions }) =>
      functions.some(({ target }) => target.kind === "sandbox" || (target.kind === "source" && !exportOf(target))),
    servesFlows: true,
  },
  {
    name: "mediaResults",
    view: mediaResultsView,
    isUsed: ({ settings, functions }) => settings.media !== undefined || functions.some(mayGiveMedia),
  },
  { name: "persistentAgents", view: persistentAgentsView, isUsed: (agent) => agent.persistentAgents.length > 0 },
  { name: "skills", view: skillsView, isUsed: ({ settings }) => settings.skills !== undefined },
  { name: "largeValues", view: largeValuesView, isUsed: () => true },
  { name: "clarification", view: clarificationView, isUsed: ({ settings }) => settings.clarification !== false },
  { name: "compaction", view: compactionView, isUsed: ({ settings }) => settings.compaction !== false },
  { name: "expressions", view: expressionsView, isUsed: usesExpressions, servesFlows: true },
  { name: "flows", view: flowsView, isUsed: ({ flow }) => flow !== undefined, servesFlows: true },
];

function mayGiveMedia({ target }: Callable): boolean {
  return (
    (target.kind === "source" && (target.source.kind !== "api" || !!target.tool.declared.request?.acceptFiles)) ||
    (target.kind === "host" && mediaFields(target.declared.output).length > 0)
  );
}

export function usedFeatures(agent: Parts): typeof FEATURES {
  return FEATURES.filter(({ isUsed, servesFlows }) => (servesFlows || !agent.flow) && isUsed(agent));
}

const NO_SANDBOX: Sandbox = { run: () => Promise.reject(new Error("The compiler runs no code.")) };

/**
 * A definition that looks to a model just as the generated one does, so that the compiler can ask the runtime's own
 * code what will be sent. Nothing in it can be called.
 */
export function modelView(agent: Parts): AgentDefinition {
  return {
    format: DEFINITION_FORMAT,
    ...agent.settings,
    features: usedFeatures(agent).map(({ view }) => view),
    functions: agent.functions.map(functionView),
    persistentAgents: agent.persistentAgents.map((child) => ({
      ...child,
      agent: { format: DEFINITION_FORMAT, name: child.agent, input: child.input, output: child.output },
    })),
  };
}

function functionView({ target, name, namespace, description, input, inputs }: Callable): FunctionDefinition {
  if (target.kind === "sandbox") return { kind: "sandbox", sandbox: NO_SANDBOX };
  const { output, internal } =
    target.kind === "host"
      ? target.declared
      : { output: target.kind === "agent" ? target.output : undefined, internal: undefined };
  const alwaysInclude = exportOf(target)?.isProviderDefined;
  return defined({ kind: "host", name, namespace, description, input, inputs, output, internal, alwaysInclude });
}

/** The longest tool list that any round can have. */
export function mostTools(view: AgentDefinition): ToolSpec[] {
  return offeredTools(view, { interactive: true, keepsInputs: true });
}
