// What an editor shows for the name, the word, the expression or the key under the pointer, tried in that order.

import { propertiesOf } from "../../runtime/support/unknown.js";
import type { ValueType } from "../analysis/expressions/value-types.js";
import { OPERATIONS } from "../analysis/mentions.js";
import { spelling } from "../analysis/types/assignability.js";
import { plural } from "../diagnostics/wording.js";
import { TYPE_TAG } from "../model/schemas.js";
import { inspectAgent, sizeText } from "../reports/inspection.js";
import { schemaOf } from "./file-kinds.js";
import { type Declaration, keyOf, type Occurrence, type ProjectIndex } from "./project-index.js";
import { SchemaWalk } from "./schema-walk.js";
import { wordsIn } from "./semantic-tokens.js";
import { shortName } from "./slots.js";
import { membersAt } from "./source-slots.js";
import { MODIFIER_DOCS, TYPE_DOCS } from "./vocabulary.js";
import { allItems, type Span, spanOf, touches } from "./yaml-tree.js";

/** `code` is shown as it is. `notes` are paragraphs of Markdown, and `description` is the user's own text. */
export interface Hover extends Span {
  readonly code?: string | undefined;
  readonly description?: string | undefined;
  readonly notes?: readonly string[];
}

type Content = Omit<Hover, keyof Span>;

const LONGEST_EXCERPT = 300;

const textIn = (value: unknown): string | undefined => (typeof value === "string" ? value.trim() : undefined);

export function hoverAt(index: ProjectIndex, path: string, offset: number): Hover | undefined {
  const yaml = index.yaml(path);
  if (!index.owns(path)) return undefined;
  const occurrence = index.at(path, offset);
  const content = occurrence && describe(index, occurrence);
  if (occurrence && content) return { start: occurrence.start, end: occurrence.end, ...content };
  const word = wordsIn(index, path, offset).findLast((one) => touches(one, offset) && one.role !== "operator");
  const meaning =
    word && (word.role === "type" ? TYPE_DOCS : word.role === "modifier" ? MODIFIER_DOCS : undefined)?.get(word.text);
  if (word && meaning) return { start: word.start, end: word.end, code: word.text, notes: [meaning] };
  // Analysis records the innermost first.
  for (const { text, at, type } of index.workspace.facts(OPERATIONS, path)) {
    const span = index.spanOf(at, text);
    if (span && touches(span, offset)) return { start: span.start, end: span.end, ...typed(`(${text})`, type) };
  }
  const item = yaml && allItems(yaml.root).find(({ key }) => touches(spanOf(key), offset));
  const [span, docs] = [spanOf(item?.key), yaml && item && new SchemaWalk(schemaOf(yaml.kind)).description(item)];
  return span && docs ? { ...span, notes: [docs] } : undefined;
}

function describe(index: ProjectIndex, occurrence: Occurrence): Content | undefined {
  const { text, name, declarations } = occurrence;
  const [declaration] = declarations;
  const declared = declaration && index.occurrences(declaration.file).find(({ start }) => start === declaration.start);
  if (declaration?.kind === "var") return { code: `var ${text}`, description: varText(declared?.item?.value) };
  const type = occurrence.type ?? declared?.type ?? (declaration && inferredType(index, declaration));
  if (type) return typed(occurrence.isCall ? `${text}(…)` : text, type);
  if (!declaration) return name?.description ? { code: text, description: name.description } : undefined;
  const { kind, file } = declaration;
  const { workspace } = index;
  const item = declared?.item;
  const [own, around] = [propertiesOf(item?.value), propertiesOf(item?.parent?.value)];
  switch (kind) {
    case "agent":
      return describeAgent(index, declaration);
    case "function": {
      const [member] = item?.parent ? membersAt({ workspace, path: file }, item.parent) : [];
      const known = member ? shortName({ workspace, path: file }, member) : name;
      const signature = textIn(around.signature) ?? known?.detail ?? "";
      return { code: `function ${text}: ${signature}`, description: known?.description ?? textIn(around.description) };
    }
    case "type":
      return { code: `type ${text}: ${textIn(item?.value) ?? ""}` };
    case "module":
      return { code: `namespace ${text}`, description: textIn(around.description) ?? textIn(around.title) };
    case "preset":
      return { code: `preset ${text}: ${[own.provider, own.model].filter(textIn).join(", ")}` };
    case "server":
      return { code: `${item?.parent?.segment === "apis" ? "API" : "MCP server"} ${text}` };
    case "tool":
      return { code: `tool ${text}${name?.detail ? `: ${name.detail}` : ""}`, description: name?.description };
    case "handler": {
      const source = index.source(file)?.text ?? "";
      const line = source.slice(source.lastIndexOf("\n", declaration.start) + 1).split("\n", 1)[0];
      return { code: line?.replace(/\s*\{$/, "").slice(0, LONGEST_EXCERPT), description: file };
    }
    case "file":
      return { code: file };
    default:
      return { code: `${kind} ${text}` };
  }
}

function typed(name: string, { schema, isOptional }: ValueType): Content {
  const tag = schema[TYPE_TAG];
  const lines = [`${name}${isOptional ? "?" : ""}: ${spelling(schema)}`];
  if (typeof tag === "object") lines.push(`type ${tag.name}: ${spelling(tag.schema)}`);
  return { code: lines.join("\n"), description: schema.description };
}

function varText(value: unknown): string | undefined {
  return textIn(value)?.slice(0, LONGEST_EXCERPT) ?? textIn(propertiesOf(value).file);
}

/** The type of a step, or of the item of an `each`, whose declaration states none. */
function inferredType(index: ProjectIndex, declaration: Declaration): ValueType | undefined {
  const { kind, file, text } = declaration;
  const isUse = ({ type, declarations }: Occurrence): boolean =>
    type !== undefined && declarations.some((one) => keyOf(one) === keyOf(declaration));
  if (kind === "item") return index.occurrences(file).find(isUse)?.type;
  const sources = kind === "step" ? index.workspace.model.agentIn(file)?.agent.flow?.sources : undefined;
  return [...(sources ?? [])].find(([step]) => step.id === text)?.[1].value;
}

function describeAgent({ workspace }: ProjectIndex, { file, text }: Declaration): Content {
  const { agent, outline } = workspace.model.agentIn(file) ?? {};
  const { signature = "", description } = outline?.header.file.data ?? {};
  const size = agent?.flow
    ? `A flow of ${plural(agent.flow.sources.size, "step")}, with no model.`
    : agent && `Prompt and tools: ${sizeText(inspectAgent(agent).size)}.`;
  return { code: `agent ${text}: ${signature.trim()}`, description, notes: size ? [size] : [] };
}
