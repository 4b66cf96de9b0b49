import { TIERS } from "../../runtime/contract/tiers.js";
import { append } from "../model/groups.js";
import { type Agent, type Callable, type HostFunction, type Project, treeOf } from "../model/ir.js";
import { exportOf } from "../model/tool-sources.js";
import { handlerType } from "./functions.js";
import type { OutputFile } from "./output-file.js";
import { objectTypeText, stringLiteral } from "./text.js";
import { resultType } from "./tool-types.js";
import { typeText } from "./types.js";

/** A key of an options type. A key that holds others is required when one of them is. */
interface Slot {
  readonly name: string;
  readonly isRequired: boolean;
  readonly type: string | readonly Slot[];
  readonly doc?: string | undefined;
}

function nest(name: string, slots: readonly Slot[], doc?: string): Slot[] {
  return slots.length > 0 ? [{ name, type: slots, isRequired: slots.some((slot) => slot.isRequired), doc }] : [];
}

function byNamespace(entries: readonly (readonly [namespace: string | undefined, slot: Slot])[]): Slot[] {
  const groups = new Map<string | undefined, Slot[]>();
  for (const [namespace, slot] of entries) append(groups, namespace, slot);
  return [...groups].flatMap(([namespace, slots]) => (namespace === undefined ? slots : nest(namespace, slots)));
}

function membersText(slots: readonly Slot[], indent: string): string {
  const typeOf = ({ type }: Slot): string => (typeof type === "string" ? type : membersText(type, `${indent}  `));
  return objectTypeText(
    slots.map((slot) => ({ ...slot, type: typeOf(slot) })),
    indent,
  );
}

function handlerSlot(file: OutputFile, declared: HostFunction, context: string): Slot {
  return {
    name: declared.name,
    isRequired: !declared.handler,
    type: handlerType(file, declared, context),
    doc: declared.description,
  };
}

export function argumentsType(file: OutputFile, { target, input }: Callable): string {
  switch (target.kind) {
    case "sandbox":
      return "{ code: string }";
    case "host": {
      const names = file.names.function(target.declared);
      return file.generated("types", names.file, names.args);
    }
    case "agent": {
      const names = file.names.agent(target.agent);
      return file.generated("types", names.file, names.filledInput);
    }
    case "source": {
      // An entry that fills fields of a request's body has arguments of its own.
      if (target.source.kind === "api" && input !== target.tool.input) return typeText(file, input, "give", "  ");
      const exported = file.names.toolArguments(target.tool);
      return file.generated("types", exported.file, exported.name);
    }
  }
}

function needsBindings({ functions }: Agent): boolean {
  return functions.some(
    ({ target, approval }) =>
      approval === "conditional" ||
      exportOf(target)?.runner === "host" ||
      (target.kind === "host" && target.declared.module === undefined && !target.declared.handler),
  );
}

/** What the host gives this agent wherever it stands in a tree. It is generic, since the context is the root's. */
export function exportBindings(file: OutputFile, agent: Agent): void {
  const { bindings, filledInput: input, output, filledContext: ownContext } = file.names.agent(agent.name);
  const context = file.typeParameter("Context");
  const handlers = agent.functions.flatMap(({ target, namespace }) =>
    target.kind === "host" && target.declared.module === undefined
      ? [[namespace, handlerSlot(file, target.declared, context)] as const]
      : [],
  );
  for (const callable of agent.functions) {
    const runner = exportOf(callable.target)?.runner;
    if (runner === undefined || runner === "provider") continue;
    const { name, namespace, description: doc } = callable;
    const { target } = callable;
    const result =
      target.kind === "source" && target.tool.declared.outputSchema
        ? resultType(file, callable, namespace === undefined ? "    " : "      ")
        : "unknown";
    const types = [argumentsType(file, callable), result, input, context];
    const type = `${file.coreType("Handler")}<${types.join(", ")}>`;
    handlers.push([namespace, { name, isRequired: runner === "host", type, doc }]);
  }
  const predicates = agent.functions
    .filter(({ approval }) => approval === "conditional")
    .map((callable) => {
      const type = `${file.coreType("ApprovalPredicate")}<${argumentsType(file, callable)}, ${input}, ${context}>`;
      return [callable.namespace, { name: callable.name, isRequired: true, type }] as const;
    });
  const slots = [
    ...nest("functions", byNamespace(handlers)),
    ...nest("approvals", byNamespace(predicates), "Each says whether a person must approve one call."),
  ];
  const hooks = `${file.coreType("AgentHooks")}<${input}, ${output}, ${context}>`;
  file.exportType(
    bindings,
    `interface ${bindings}<${context} = ${ownContext}>\n  extends ${hooks} ${membersText(slots, "")}`,
  );
}

/** What the host gives this agent as a root. Returns whether any of it is required. */
export function exportOptions(file: OutputFile, agent: Agent, project: Project): boolean {
  const { options, bindings, filledContext: context } = file.names.agent(agent.name);
  const [, ...descendants] = treeOf(project, agent);
  const shared = new Set(
    [agent, ...descendants].flatMap(({ functions }) =>
      functions.flatMap(({ target }) =>
        target.kind === "host" && target.declared.module !== undefined ? [target.declared] : [],
      ),
    ),
  );
  const children = descendants.map((child): Slot => {
    const names = file.names.agent(child.name);
    const type = `${file.generated("types", names.file, names.bindings)}<${context}>`;
    return { name: child.name, isRequired: needsBindings(child), type, doc: child.settings.description };
  });
  const modules = byNamespace(
    Array.from(shared, (declared) => [declared.module, handlerSlot(file, declared, context)]),
  );
  const slots = [
    ...nest("modules", modules, "Shared functions, bound once for the whole tree."),
    ...nest("agents", children, "Every agent below this one."),
  ];
  const presets = project.presets.filter(({ name }) => !TIERS.includes(name)).map(({ name }) => stringLiteral(name));
  const tree = `${file.coreType("TreeOptions")}<${context}${presets.length > 0 ? `, ${presets.join(" | ")}` : ""}>`;
  file.exportType(options, `interface ${options} extends ${bindings}, ${tree} ${membersText(slots, "")}`);
  return needsBindings(agent) || slots.some((slot) => slot.isRequired);
}
