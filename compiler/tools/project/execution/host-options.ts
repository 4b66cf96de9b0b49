// What a project's `bindings` module gives each agent.
import type { Environment, FunctionDefinition } from "../../../../runtime/contract/definition.js";
import { SANDBOX_TOOL } from "../../../../runtime/contract/model-view.js";
import type { RootOptions } from "../../../../runtime/effects/bindings.js";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import { quote, suggest } from "../../../diagnostics/wording.js";
import { agentNames, type Project } from "../../../model/ir.js";
import { CONFIG_FILE } from "../../../model/paths.js";
import { Problem } from "../../terminal/report.js";
import type { LookUp } from "./runtime.js";

/** The module's default export as a map. Throws one `Problem` that lists all that is wrong with it. */
export function checkedBindings(exported: unknown, project: Project): Map<string, RootOptions> {
  const { bindings: file } = project;
  if (file === undefined) return new Map();
  const agents = new Set(agentNames(project));
  const kind = describeNonOptions(exported);
  if (kind !== undefined) {
    const [example = ""] = agents.keys();
    const fix = `Export an object that maps agents' names to options: export default { ${JSON.stringify(example)}: { … } };`;
    throw new Problem("invalid-bindings", `The default export of ${file} is ${kind}. ${fix}`);
  }
  const entries = Object.entries(propertiesOf(exported));
  const problems = entries.flatMap(([name, options]) => {
    if (!agents.has(name))
      return `${file} binds ${quote(name)}, which is no agent. ${suggest(name, agents.keys(), "")}`;
    const found = options === undefined ? undefined : describeNonOptions(options);
    return found ? `${file} gives ${quote(name)} ${found}. Give the options that its factory takes.` : [];
  });
  if (problems.length > 0) throw new Problem("invalid-bindings", problems.join("\n"));
  return new Map(entries.map(([name, options]) => [name, propertiesOf(options)]));
}

/**
 * A plain copy of the host's options with some replaced. Those of a class instance are inherited, and may use its private
 * fields, so each inherited method is bound to the original.
 */
export function withOptions<Options extends object>(options: Options, changes: Partial<Options>): Options {
  const inherited: Record<string, unknown> = {};
  for (let above = Object.getPrototypeOf(options); above; above = Object.getPrototypeOf(above)) {
    for (const name of Object.getOwnPropertyNames(above).filter((name) => !(name in Object.prototype))) {
      const value = propertiesOf(options)[name];
      inherited[name] = typeof value === "function" ? value.bind(options) : value;
    }
  }
  return { ...inherited, ...options, ...changes };
}

/** What a value is, in words, unless it is an object that can hold options. */
function describeNonOptions(value: unknown): string | undefined {
  if (value === undefined || value === null) return String(value);
  if (typeof value !== "object") return `a ${typeof value}`;
  if (Array.isArray(value)) return "an array";
  if (value instanceof Map) return "a Map";
  if (value instanceof Promise) return "a promise, which needs an `await`";
  return typeof propertiesOf(value).forward === "function" ? "an agent object" : undefined;
}

type HostFunctionName = { readonly name: string } & Partial<Record<"module" | "namespace", string | undefined>>;

/** Answers what one root's options supply to its tree, so that a command can name the rest before it starts. */
export class HostOptions {
  /** A sentence on how to supply a function through the bindings. */
  readonly advice: string;
  readonly #root: string;
  readonly #options: RootOptions;
  readonly #lookUp: LookUp;

  constructor(project: Project, root: string, options: RootOptions, lookUp: LookUp) {
    this.advice =
      project.bindings === undefined
        ? `Or give it in a module that \`bindings\` in ${CONFIG_FILE} names.`
        : `Or give it under ${quote(root)} in ${project.bindings}.`;
    this.#root = root;
    this.#options = options;
    this.#lookUp = lookUp;
  }

  get env(): Environment {
    return (this.#options.env ?? process.env) as Environment;
  }

  hasModel(name: string): boolean {
    return this.#options.models?.[name] !== undefined;
  }

  hasHandler(owner: string, { module, namespace, name }: HostFunctionName): boolean {
    const holder = module === undefined ? this.#of(owner).functions : this.#options.modules;
    return this.#lookUp(holder, module ?? namespace, name) !== undefined;
  }

  hasPredicate(owner: string, entry: FunctionDefinition): boolean {
    const { namespace, name } = entry.kind === "sandbox" ? { ...SANDBOX_TOOL, namespace: undefined } : entry;
    return this.#lookUp(this.#of(owner).approvals, namespace, name) !== undefined;
  }

  #of(agent: string): RootOptions {
    return agent === this.#root ? this.#options : propertiesOf(propertiesOf(this.#options.agents)[agent]);
  }
}
