import type { ToolSpec } from "../../runtime/contract/built-in-tools.js";
import {
  type AgentDefinition,
  DEFINITION_FORMAT,
  type FunctionDefinition,
  type Sandbox,
} from "../../runtime/contract/definition.js";
import { offeredTools } from "../../runtime/contract/tool-list.js";
import { type Agent, type Callable, defined } from "./ir.js";

const NO_SANDBOX: Sandbox = { run: () => Promise.reject(new Error("The compiler runs no code.")) };

/**
 * A definition that looks to a model just as the generated one does, so that the compiler can ask the runtime's own
 * code what will be sent. Nothing in it can be called.
 */
export function modelView(agent: Pick<Agent, "settings" | "functions" | "persistentAgents">): AgentDefinition {
  return {
    format: DEFINITION_FORMAT,
    ...agent.settings,
    functions: agent.functions.map(functionView),
    persistentAgents: agent.persistentAgents.map((child) => ({
      ...child,
      agent: { format: DEFINITION_FORMAT, name: child.agent, input: child.input, output: {} },
    })),
  };
}

function functionView({ target, name, namespace, description, input, inputs }: Callable): FunctionDefinition {
  if (target.kind === "sandbox") return { kind: "sandbox", sandbox: NO_SANDBOX };
  return defined({ kind: "host", name, namespace, description, input, inputs });
}

/** The longest tool list that any round can have. */
export function mostTools(view: AgentDefinition): ToolSpec[] {
  return offeredTools(view, { interactive: true, keepsInputs: true });
}
