import { SANDBOX_TOOL, withoutFields } from "../../../runtime/contract/model-view.js";
import { dottedName } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import type { Callable, HostFunction } from "../../model/ir.js";
import { MAX_NESTING } from "../../model/limits.js";
import type { Memo } from "../../model/memo.js";
import { pascalCase } from "../../model/naming.js";
import { defined } from "../../model/objects.js";
import type { NamedType } from "../../model/schemas.js";
import { type EntryDeclaration, type GroupDeclaration, itemsOf } from "../../syntax/declarations.js";
import type { ParsedFile } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import { type AgentHeader, identityOf } from "../agents/agent-file.js";
import type { Registry } from "../registry.js";
import { exportedToolMember } from "../tool-sources/ai-sdk.js";
import type { ToolSources } from "../tool-sources/sources.js";
import { lowerSignature } from "../types/lowering.js";
import type { TypeScope } from "../types/type-scope.js";
import type { Handlers } from "./handlers.js";
import { approving, fillsOf, forwardToolsOf, type Group, type Member, type Members } from "./members.js";

export interface ModuleHeader {
  readonly file: ParsedFile<"module">;
  readonly scope: TypeScope;
  readonly types: readonly NamedType[];
  /** Its functions. Filled in on first use in each run. */
  content?: ModuleContent | undefined;
}

export interface ModuleContent extends Members {
  readonly byName?: ReadonlyMap<string, Member>;
}

/** All that an entry can refer to. */
export interface AnalysisContext {
  readonly reporter: Reporter;
  readonly handlers: Handlers;
  readonly agents: Registry<AgentHeader>;
  readonly modules: Registry<ModuleHeader>;
  readonly sources: ToolSources;
  readonly contents: ModuleContents;
}

/** The agent or module that declares an entry. */
export interface Owner {
  readonly scope: TypeScope;
  readonly module?: string | undefined;
  /** An agent's name, and the namespace of the group that the entry is in. */
  readonly name?: string;
  readonly group?: string | undefined;
}

export function groupOf(declared: GroupDeclaration, place: Place): Group | undefined {
  const { namespace, title, description, selectionCriteria, alwaysInclude } = declared;
  if (namespace === undefined) return undefined;
  const definition = defined({
    namespace,
    title,
    description,
    selectionCriteria,
    alwaysInclude: alwaysInclude || undefined,
  });
  return { definition, place: place.at("namespace") };
}

export function inNamespace(member: Member, namespace: string, namespacePlace: Place): Member {
  if (member.callable.target.kind === "sandbox") return member;
  return { ...member, callable: { ...member.callable, namespace }, namespacePlace };
}

export function groupMembers(group: GroupDeclaration, place: Place, owner: Owner, analysis: AnalysisContext): Members {
  const lists = itemsOf(group.functions, place.at("functions")).map(([entry, at]) =>
    entryMembers(entry, at, { ...owner, group: group.namespace }, analysis),
  );
  const { namespace } = group;
  if (namespace === undefined) return { members: [], isIncomplete: true };
  return {
    members: lists.flatMap((list) => list ?? []).map((member) => inNamespace(member, namespace, place.at("namespace"))),
    isIncomplete: lists.includes(undefined) || place.at("functions").isDamaged,
  };
}

/** Resolves each module's functions once, however many agents use them. */
export class ModuleContents {
  /** A module's functions, or why they cannot be resolved from here. */
  readonly of: (module: ModuleHeader) => ModuleContent | "cycle" | "too deep";

  constructor(memo: Memo, analysis: () => AnalysisContext) {
    /** The modules that are being resolved, each for an entry of the one before. */
    const open: ModuleHeader[] = [];
    const resolve = memo.cached(({ file: { data, place }, scope }: ModuleHeader): ModuleContent => {
      const content = groupMembers(data, place, { scope: scope.recounting(), module: data.namespace }, analysis());
      const byName = new Map(content.members.toReversed().map((member) => [member.callable.name, member]));
      return { ...content, byName };
    });
    this.of = memo.tracked((module) => {
      if (module.content) return module.content;
      if (open.includes(module)) return "cycle";
      if (open.length >= MAX_NESTING) return "too deep";
      open.push(module);
      try {
        module.content = resolve(module);
      } finally {
        open.pop();
      }
      return module.content;
    });
  }
}

/** A module's functions. One that leads back to itself is reported at `reference`. */
export function moduleMembers(module: ModuleHeader, reference: Place, analysis: AnalysisContext): ModuleContent {
  const content = analysis.contents.of(module);
  if (typeof content === "object") return content;
  const { reporter } = analysis;
  if (content === "cycle") {
    const message = `The module ${quote(module.file.data.namespace ?? "")} includes itself.`;
    reporter.report("invalid-value", reference, message, {
      hint: "Move the functions that both sides need to a module of their own.",
    });
  } else {
    reporter.report("limit-exceeded", reference, `This is a chain of more than ${MAX_NESTING} modules.`, {
      hint: "Name the module that declares the function.",
    });
  }
  return { members: [], isIncomplete: true };
}

/** The functions that one entry stands for. Undefined after a mistake. */
export function entryMembers(
  entry: EntryDeclaration,
  place: Place,
  owner: Owner,
  analysis: AnalysisContext,
): Member[] | undefined {
  if (entry.mcp !== undefined) return analysis.sources.members("mcp", entry.mcp, entry, place);
  if (entry.api !== undefined) return analysis.sources.members("api", entry.api, entry, place);
  if (entry.tool !== undefined) {
    const tool = exportedToolMember(entry.tool, entry, place, analysis);
    return tool && [tool];
  }
  const member = singleMember(entry, place, owner, analysis);
  if (!member) return undefined;
  const own = fillsOf(entry, place);
  const inherited = member.fills.filter(({ argument }) => !own.some((fill) => fill.argument === argument));
  return [approving(entry, place)({ ...member, fills: [...inherited, ...own] })];
}

function singleMember(
  entry: EntryDeclaration,
  place: Place,
  owner: Owner,
  analysis: AnalysisContext,
): Member | undefined {
  if (entry.agent !== undefined) return childMember(entry.agent, entry, place, analysis);
  if (entry.function !== undefined) return sharedMember(entry.function, place.at("function"), analysis);
  if (entry.runtime === undefined) return hostMember(entry, place, owner, analysis);
  const { name, description, inputSchema } = SANDBOX_TOOL;
  const callable: Callable = { target: { kind: "sandbox" }, name, description, input: inputSchema };
  return { callable, place: place.at("runtime"), fills: [], isTyped: true };
}

function hostMember(
  entry: EntryDeclaration,
  place: Place,
  owner: Owner,
  { handlers, reporter }: AnalysisContext,
): Member | undefined {
  const resolved = handlers.resolve(entry, place, () => {
    const dotted = dottedName({ name: entry.name ?? "", namespace: owner.group ?? entry.namespace });
    return `${pascalCase(owner.name ?? "")}${pascalCase(dotted)}Handler`;
  });
  const { name, description = resolved?.description ?? "", idempotent, timeoutMs } = entry;
  const signature = lowerSignature("function", entry.signature, place.at("signature"), owner.scope, reporter);
  if (name === undefined) return undefined;
  const input = signature?.input.schema ?? resolved?.signature?.input ?? {};
  const declared: HostFunction = {
    name,
    description,
    input,
    output: signature?.output.schema ?? resolved?.signature?.output ?? {},
    internal: signature?.internal ?? [],
    module: owner.module,
    file: place.source.path,
    handler: resolved?.handler,
  };
  return {
    callable: {
      target: { kind: "host", declared },
      name,
      description,
      input,
      idempotent: idempotent === true || undefined,
      timeoutMs,
    },
    place: place.at("name"),
    fills: [],
    isTyped: signature?.input.isBroken === false || resolved?.signature !== undefined,
  };
}

export function childMember(
  name: string,
  entry: EntryDeclaration,
  place: Place,
  analysis: AnalysisContext,
): Member | undefined {
  const child = analysis.agents.resolve(name, place.at("agent"));
  if (!child) return undefined;
  const { place: childPlace } = child.file;
  const mayBeLost = (): boolean =>
    ["description", "signature", "agentIdentity"].some((key) => childPlace.at(key).isDamaged);
  if (identityOf(child).description === undefined && !mayBeLost()) {
    analysis.reporter.report(
      "missing-key",
      childPlace.at("name"),
      `${quote(name)} is a child agent, so it needs a \`description\`.`,
      {
        hint: "Its parent's model reads the description to decide when to call it.",
        related: [[place.at("agent"), "used as a child here"]],
      },
    );
  }
  return memberForAgent(child, entry, place);
}

/** An agent as an entry of another's list. */
export function memberForAgent(child: AgentHeader, entry: EntryDeclaration, place: Place): Member {
  const { data, place: childPlace } = child.file;
  const identity = identityOf(child);
  return {
    callable: {
      target: {
        kind: "agent",
        agent: child.name,
        output: withoutFields(child.signature?.output.schema ?? {}, child.signature?.internal),
      },
      name: identity.name,
      namespace: data.agentIdentity?.namespace,
      description: identity.description ?? "",
      input: child.signature?.input.schema ?? {},
    },
    place: place.at("agent"),
    namespacePlace: childPlace.at("agentIdentity").at("namespace"),
    fills: fillsOf(entry, place),
    forwardTools: forwardToolsOf(entry, place),
    isTyped: child.signature?.input.isBroken === false,
  };
}

export function sharedMember(reference: string, place: Place, analysis: AnalysisContext): Member | undefined {
  const [, moduleName, name] = /^([^.]+)\.(.+)$/.exec(reference) ?? [];
  if (moduleName === undefined || name === undefined) {
    analysis.reporter.report("unknown-function", place, `${quote(reference)} does not say which module it is in.`, {
      hint: "Write `module.function`. To declare a function here, use `name`, `description` and `signature`.",
    });
    return undefined;
  }
  const module = analysis.modules.resolve(moduleName, place);
  if (!module) return undefined;
  const { members, isIncomplete, byName } = moduleMembers(module, place, analysis);
  const member = byName?.get(name);
  if (!member && !isIncomplete) {
    const at = place.within(moduleName.length + 1, reference.length);
    analysis.reporter.report(
      "unknown-function",
      at,
      `The module ${quote(moduleName)} has no function ${quote(name)}.`,
      {
        hint: () =>
          suggest(
            name,
            members.map(({ callable }) => callable.name),
            "It has none.",
          ),
      },
    );
  }
  return member && { ...member, place };
}
