// Turns the tools of any source into an agent's functions. A kind of source only has to say what it offers.

import { BODY_FIELD_PREFIX } from "../../../runtime/contract/http-operation.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { fingerprint, portableKeys } from "../../../runtime/schema/portable-keys.js";
import { sourceSchema } from "../../../runtime/schema/source-schema.js";
import { toolInput, UnsupportedSchema } from "../../../runtime/schema/tool-schema.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import { groupedBy } from "../../model/groups.js";
import type { Project } from "../../model/ir.js";
import { compareNames, compareText } from "../../model/paths.js";
import type { Schema } from "../../model/schemas.js";
import {
  READ_OUTPUT,
  type ReadOutput,
  type SourceTool,
  sourceKey,
  type ToolSchemas,
  type ToolSource,
} from "../../model/tool-sources.js";
import { type EntryDeclaration, isList, itemsOf } from "../../syntax/declarations.js";
import type { Place } from "../../syntax/place.js";
import type { List } from "../../syntax/schemas/parts.js";
import { approving, fillsOf, knownNames, LONGEST_WIRE_NAME, type Member } from "../functions/members.js";
import { bodyFields, leavesToModel, withBodyFieldsOut } from "./openapi/body-fields.js";
import { withFilledInt64 } from "./openapi/filled-int64.js";

export interface OfferedTool {
  readonly name: string;
  /** Where its schema is written, for messages. */
  readonly place?: Place;
  readonly tags?: readonly string[];
  /** Set by a source that knows. A tool that only reads is idempotent by default, and any other needs approval. */
  readonly onlyReads?: boolean;
  /** Runs only for a tool that is used. Undefined after a mistake that it has reported. It may throw `UnsupportedSchema`. */
  read(): ReadTool | undefined;
}

export interface ReadTool {
  readonly description: string | undefined;
  readonly declared: ToolSchemas;
  /** `toolInput` of its schema, from a source that converts that itself. */
  readonly input?: Schema;
  readonly readOutput?: ReadOutput;
}

/** A source with all that it has, before an entry chooses from it. */
export interface OfferedSource extends Omit<ToolSource, "tools"> {
  /** Its name at the start of a sentence. */
  readonly label: string;
  readonly tools: readonly OfferedTool[];
}

/** Finds the sources of one kind that agentc.yaml declares. */
export interface SourceReader {
  /** Undefined after a mistake, which it reports at `reference`. */
  offer(name: string, reference: Place): OfferedSource | undefined;
  readonly declared: Project["declaredSources"];
}

/** The kinds whose entries name a source in agentc.yaml. */
export type SourceReaders = { readonly mcp: SourceReader; readonly api: SourceReader };

/** A tool of such a source. */
export type ToolId = readonly [kind: keyof SourceReaders, source: string, tool: string];

/**
 * A tool's name in the characters that providers allow. One in another script gets a suffix made from the whole name if
 * no Latin letter is left, or if too little is left to tell it from the source's other tools.
 */
function functionName(name: string, all: readonly string[]): string {
  const plain = (text: string): string => text.replace(/[^\w-]/gu, "_");
  if (/^\p{ASCII}*$/u.test(name)) return plain(name);
  const isDistinct = /[a-z]/i.test(name) && !all.some((other) => other !== name && plain(other) === plain(name));
  if (isDistinct) return plain(name);
  return [...(name.match(/[a-z][a-z\d]*/gi) ?? ["tool"]), fingerprint(name)].join("_");
}

/** Shortens a name to what providers allow, ending it with a hash. An `operationId` is often too long, and cannot be renamed. */
function fitted(name: string, namespace: string): string {
  const room = LONGEST_WIRE_NAME - `${namespace}__`.length;
  const suffix = `_${fingerprint(name)}`;
  return name.length > room && room > 2 * suffix.length ? name.slice(0, room - suffix.length) + suffix : name;
}

/** An offered tool in the IR's form, or why it has none. `outputOf` reads a result's schema once, however often it is asked for. */
function readTool(
  offered: OfferedTool,
  outputOf: (readOutput: ReadOutput) => ReturnType<ReadOutput>,
): SourceTool | UnsupportedSchema | undefined {
  try {
    const read = offered.read();
    if (!read) return undefined;
    const { description, declared, readOutput } = read;
    const input = read.input ?? toolInput(sourceSchema(declared.inputSchema) as JsonObject);
    return {
      name: offered.name,
      description: description?.trim() ? description : offered.name,
      input,
      declared,
      [READ_OUTPUT]: readOutput && (() => outputOf(readOutput)),
    };
  } catch (error) {
    if (error instanceof UnsupportedSchema) return error;
    throw error;
  }
}

/** The tool sources of a project, and which of their tools its entries use. */
export class ToolSources {
  readonly #used = new Map<string, { readonly offer: OfferedSource; readonly tools: Map<string, SourceTool> }>();
  readonly #readers: () => SourceReaders;
  readonly #reporter: Reporter;
  /** The one object that stands for a tool in this run, or what is wrong with its schema. */
  readonly #take: (offer: OfferedSource, offered: OfferedTool) => SourceTool | UnsupportedSchema | undefined;

  constructor(readers: () => SourceReaders, reporter: Reporter) {
    const { memo } = reporter;
    this.#readers = memo.tracked(readers);
    this.#reporter = reporter;
    const outputOf = memo.cached((readOutput: ReadOutput) => readOutput());
    const read = memo.cached((offered: OfferedTool) => readTool(offered, outputOf));
    this.#take = memo.tracked((offer, offered) => {
      const used = this.#used.get(sourceKey(offer)) ?? { offer, tools: new Map<string, SourceTool>() };
      this.#used.set(sourceKey(offer), used);
      const tool = used.tools.get(offered.name) ?? read(offered);
      if (tool && !(tool instanceof UnsupportedSchema)) used.tools.set(offered.name, tool);
      return tool;
    });
  }

  /** Forgets which tools one run has used, before the next. */
  clear(): void {
    this.#used.clear();
  }

  /** The sources and tools that entries have asked for. */
  get used(): ToolSource[] {
    return [...this.#used]
      .sort(([a], [b]) => compareText(a, b))
      .flatMap(([, { offer, tools }]) => {
        const sorted = [...tools.values()].sort(compareNames);
        return sorted.length > 0
          ? [{ kind: offer.kind, name: offer.name, settings: offer.settings, tools: sorted }]
          : [];
      });
  }

  get declared(): Project["declaredSources"] {
    return Object.values(this.#readers()).flatMap((reader) => reader.declared);
  }

  /** The functions of an entry such as `{ mcp: files, only: […] }`. Undefined after a mistake. */
  members(kind: keyof SourceReaders, name: string, entry: EntryDeclaration, place: Place): Member[] | undefined {
    const reference = place.at(kind);
    const offer = this.#readers()[kind].offer(name, reference);
    if (!offer) return undefined;
    const all = offer.tools.map((tool) => tool.name);
    const listed = (key: string, list: List<string>): Set<string> =>
      knownNames(list, place.at(key), all, offer.label, this.#reporter);
    const [only, without] = (["only", "without"] as const).map((key) => entry[key] && listed(key, entry[key]));
    const tags = entry.tags && this.#knownTags(entry.tags, place.at("tags"), offer);
    const approval = isList(entry.approval) ? listed("approval", entry.approval) : entry.approval;
    const idempotent = typeof entry.idempotent === "object" ? listed("idempotent", entry.idempotent) : entry.idempotent;
    const isChosen = (tool: OfferedTool): boolean =>
      (!(only || tags) || only?.has(tool.name) === true || tool.tags?.some((tag) => tags?.has(tag)) === true) &&
      !without?.has(tool.name);
    const needsApproval = (tool: OfferedTool): boolean =>
      approval instanceof Set ? approval.has(tool.name) : (approval ?? tool.onlyReads === false) !== false;
    const isIdempotent = (tool: OfferedTool): boolean =>
      typeof idempotent === "boolean" ? idempotent : (idempotent?.has(tool.name) ?? false) || tool.onlyReads === true;
    const chosen = offer.tools.filter(isChosen).sort(compareNames);
    const read = chosen.flatMap((offered) => {
      const tool = this.use(offer, offered, reference);
      return tool ? [{ offered, tool }] : [];
    });
    if (kind === "api" && read.length < chosen.length) return undefined;
    const fillsFor = this.fills(
      read.map(({ tool }) => tool),
      entry,
      place,
    );
    const namespace = name.replaceAll(".", "_");
    const members = read.map(({ offered, tool }): Member => {
      const portable = functionName(tool.name, all);
      const fills = fillsFor(tool);
      const filled = fills.map(({ argument }) => argument);
      return {
        callable: {
          target: { kind: "source", source: { kind, name }, tool },
          name: kind === "api" ? fitted(portable, entry.namespace ?? namespace) : portable,
          namespace,
          description: tool.description,
          input: kind === "api" ? withFilledInt64(withBodyFieldsOut(tool.input, filled), filled, entry) : tool.input,
          approval: needsApproval(offered) ? "required" : undefined,
          idempotent: isIdempotent(offered) || undefined,
          timeoutMs: entry.timeoutMs,
        },
        place: reference,
        fills,
        isTyped: true,
      };
    });
    return members.map(approving(entry, place));
  }

  #knownTags(list: List<string>, place: Place, { label, tools }: OfferedSource): Set<string | undefined> {
    const known = new Set(tools.flatMap(({ tags = [] }) => tags));
    for (const [tag, at] of itemsOf(list, place).filter(([tag]) => !known.has(tag))) {
      this.#reporter.report("invalid-value", at, `${label} has no operation with the tag ${quote(tag)}.`, {
        hint: () => suggest(tag, known, "It has no tags. Choose operations with `only`."),
      });
    }
    return new Set(list);
  }

  /** Converts a tool and marks it as used. Every entry that names it gets the same object. Undefined after a mistake. */
  use(
    offer: OfferedSource,
    offered: OfferedTool,
    reference: Place,
    hint = "Leave this tool out by listing the others under `only`.",
  ): SourceTool | undefined {
    const tool = this.#take(offer, offered);
    if (!(tool instanceof UnsupportedSchema)) return tool;
    const message = `The schema of the tool ${quote(offered.name)} ${tool.message}.`;
    this.#reporter.report("unsupported-schema", reference, message, {
      hint,
      related: offered.place ? [[offered.place, "its schema"]] : [],
    });
    return undefined;
  }

  /** Marks tools as used that no entry of this run names. */
  useAll(ids: readonly ToolId[], reference: Place): void {
    for (const ofSource of groupedBy(ids, ([kind, name]) => [sourceKey({ kind, name })]).values()) {
      const [kind, name] = ofSource[0] as ToolId;
      const offer = this.#readers()[kind].offer(name, reference);
      const wanted = new Set(ofSource.map(([, , tool]) => tool));
      if (offer) for (const offered of offer.tools) if (wanted.has(offered.name)) this.use(offer, offered, reference);
    }
  }

  #reportUnfilled({ name, input }: SourceTool, field: string, at: Locatable): void {
    const exposure = leavesToModel(input, field);
    if (!exposure) return;
    const [code, shape] =
      exposure === "surely"
        ? (["invalid-value", "is a union or a list"] as const)
        : (["unused-value", "takes any field"] as const);
    this.#reporter.report(
      code,
      at,
      `The body of ${quote(name)} ${shape}, so the model could choose its ${quote(field)}.`,
      {
        hint: `Leave it out with ${quote(`without: [${name}]`)}. To offer it anyway, give it an entry of its own.`,
      },
    );
  }

  /** Checks that each line of an entry's `inputs` fits one of its tools, and gives each tool those that fit it. */
  fills(tools: readonly SourceTool[], entry: EntryDeclaration, place: Place): (tool: SourceTool) => Member["fills"] {
    const fills = fillsOf(entry, place);
    // `inputs` may name an argument as the source does, or as the model sees it.
    const keyOf = ({ declared }: SourceTool, argument: string): string => {
      const keys = portableKeys(declared.inputSchema);
      const prefix = declared.request && argument.startsWith(BODY_FIELD_PREFIX) ? BODY_FIELD_PREFIX : "";
      const own = argument.slice(prefix.length);
      return keys.get(argument) ?? prefix + (keys.get(own) ?? own);
    };
    const namesOf = ({ input, declared }: SourceTool): string[] => [
      ...Object.keys(input.properties ?? {}),
      ...(declared.request?.body ? bodyFields(input).keys() : []),
    ];
    const takes = (tool: SourceTool, argument: string): boolean => namesOf(tool).includes(keyOf(tool, argument));
    for (const { argument, place: at } of fills.filter((fill) => !tools.some((tool) => takes(tool, fill.argument)))) {
      const known = new Set(tools.flatMap(namesOf));
      const inBody = BODY_FIELD_PREFIX + argument;
      this.#reporter.report("unknown-variable", at.key, `None of these tools has an argument ${quote(argument)}.`, {
        hint: () =>
          known.has(inBody) ? `Did you mean ${quote(inBody)}?` : suggest(argument, known, "They take no arguments."),
      });
    }
    for (const { argument, place: at } of fills.filter((fill) => fill.argument.startsWith(BODY_FIELD_PREFIX))) {
      const skipped = tools.filter((tool) => tool.declared.request?.body && !takes(tool, argument));
      for (const tool of skipped.length < tools.length ? skipped : [])
        this.#reportUnfilled(tool, keyOf(tool, argument).slice(BODY_FIELD_PREFIX.length), at.key);
    }
    return (tool) =>
      fills
        .filter(({ argument }) => takes(tool, argument))
        .map((fill) => ({ ...fill, argument: keyOf(tool, fill.argument) }));
  }
}
