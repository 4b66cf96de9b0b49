import { TIERS } from "../../../runtime/contract/tiers.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { nearest, quote, suggest } from "../../diagnostics/wording.js";
import type { AgentSettings } from "../../model/ir.js";
import { defined, unlessEmpty } from "../../model/objects.js";
import { CONFIG_FILE } from "../../model/paths.js";
import { elementOf, fieldsOf, isMedia, MEDIA_KIND, type NamedType } from "../../model/schemas.js";
import { type Declarations, itemsOf } from "../../syntax/declarations.js";
import type { ParsedFile } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import { isName, NAME_RULE } from "../registry.js";
import { lowerContext, lowerSignature, type Shape, type Signature } from "../types/lowering.js";
import { TypeScope } from "../types/type-scope.js";
import type { AgentFile } from "./inheritance.js";

/** What an agent's own file says of it, which is all that other agents need in order to refer to it. */
export interface AgentHeader {
  readonly file: AgentFile;
  /** Empty when the file has none. */
  readonly name: string;
  readonly scope: TypeScope;
  readonly types: readonly NamedType[];
  readonly signature: Signature | undefined;
  /** The inputs of a signature whose outputs have a mistake, so that the prompt can still be checked. */
  readonly inputAlone: Shape | undefined;
  readonly context: Shape | undefined;
}

export function headerOf(file: AgentFile, projectTypes: TypeScope, reporter: Reporter): AgentHeader {
  const { data, place } = file;
  const scope = new TypeScope(reporter, projectTypes).declare(data.types, place.at("types"));
  const types = scope.resolveAll();
  let inputAlone: Shape | undefined;
  const signature = lowerSignature("agent", data.signature, place.at("signature"), scope, reporter, (input) => {
    inputAlone = input;
  });
  return {
    file,
    name: data.name ?? "",
    scope,
    types,
    signature,
    inputAlone,
    context: data.context === undefined ? undefined : lowerContext(data.context, place.at("context"), scope, reporter),
  };
}

/** The name and description under which a parent offers this agent. */
export function identityOf({ name, file: { data }, signature }: AgentHeader): {
  name: string;
  description: string | undefined;
} {
  return {
    name: data.agentIdentity?.name ?? name,
    description: data.agentIdentity?.description ?? data.description ?? signature?.input.schema.description,
  };
}

/** The settings that an agent's own file decides. The prompt is not one: it may name its descendants' context. */
export function settingsOf(header: AgentHeader, config: ParsedFile<"config">, reporter: Reporter): AgentSettings {
  const { file, signature } = header;
  const { data } = file;
  const inputs = fieldsOf(signature?.input.schema);
  const names = signature && new Set(inputs.map(({ name }) => name));
  const media = inputs.filter(({ schema }) => isMedia(schema)).map(({ name }) => name);
  const kinds = inputs.flatMap(({ name, schema }) => {
    const kind = schema[MEDIA_KIND] ?? elementOf(schema)[MEDIA_KIND];
    return kind && media.length > 1 ? [[name, kind] as const] : [];
  });
  const contextFields = contextFieldsOf(file, names, new Set(media), reporter);
  const compaction =
    typeof data.compaction === "object"
      ? defined({ model: data.compaction.model, instructions: data.compaction.instructions })
      : undefined;
  checkModel(data.model, file.place.at("model"), config, reporter);
  checkModel(compaction?.model, file.place.at("compaction").at("model"), config, reporter);
  return defined({
    name: header.name,
    description: data.description,
    identity: identitySettings(file, reporter),
    input: signature?.input.schema ?? {},
    output: signature?.output.schema ?? {},
    internal: unlessEmpty(signature?.internal ?? []),
    textOutput: soleText(signature?.output),
    media: unlessEmpty(media),
    mediaKinds: kinds.length > 0 ? Object.fromEntries(kinds) : undefined,
    cache: unlessEmpty(signature?.cached ?? []),
    contextFields: unlessEmpty(contextFields),
    model: data.model,
    maxTurns: data.maxTurns,
    clarification: data.clarification === false ? false : undefined,
    historyRounds: data.historyRounds,
    compaction: data.compaction === false ? false : compaction,
    inputChars: sizeLimit(data, "inputChars"),
    resultChars: sizeLimit(data, "resultChars"),
  });
}

/** One of the sizes of `autoUpgrade`: false for no limit, and undefined for the runtime's default. */
function sizeLimit(
  { autoUpgrade }: Declarations["agent"],
  key: "inputChars" | "resultChars",
): number | false | undefined {
  if (typeof autoUpgrade === "object") return autoUpgrade[key];
  return autoUpgrade === false ? false : undefined;
}

/** The name of the only field, if that is a required `string`. */
function soleText(output: Shape | undefined): string | undefined {
  const [field, other] = output?.fields ?? [];
  if (!field || other || field.internal || !output?.schema.required?.length) return undefined;
  return field.type.name.text === "string" && !field.type.isArray ? field.name.text : undefined;
}

function identitySettings({ data, place }: ParsedFile<"agent">, reporter: Reporter): AgentSettings["identity"] {
  if (!data.agentIdentity) return undefined;
  const { name, description, namespace } = data.agentIdentity;
  for (const [key, value, noun] of [
    ["name", name, "a function's name"],
    ["namespace", namespace, "a namespace"],
  ] as const) {
    if (value === undefined || isName(value)) continue;
    reporter.report("invalid-name", place.at("agentIdentity").at(key), `${quote(value)} cannot be ${noun}.`, {
      hint: NAME_RULE,
    });
  }
  return defined({ name, description, namespace });
}

function contextFieldsOf(
  { data, place }: ParsedFile<"agent">,
  inputs: ReadonlySet<string> | undefined,
  media: ReadonlySet<string>,
  reporter: Reporter,
): string[] {
  const items = itemsOf(data.contextFields, place.at("contextFields"));
  for (const [name, at] of items) {
    if (inputs && !inputs.has(name)) {
      reporter.report("unknown-variable", at, `This agent has no input ${quote(name)}.`, {
        hint: () => suggest(name, inputs, "It has no inputs."),
      });
    } else if (media.has(name)) {
      reporter.report("type-mismatch", at, `${quote(name)} is media, which the model cannot read as text.`, {
        hint: "Remove it here: media is sent as a file, never as prompt text.",
      });
    }
  }
  return [...new Set(items.map(([name]) => name))];
}

function checkModel(model: string | undefined, place: Place, config: ParsedFile<"config">, reporter: Reporter): void {
  if (model === undefined) return;
  const known = [...new Set([...TIERS, ...Object.keys(config.data.models ?? {})])];
  if (known.includes(model) || config.place.at("models").at(model).isDamaged) return;
  const advice = `A provider's model id goes in a preset, under \`models\` in ${CONFIG_FILE}.`;
  reporter.report("unknown-model", place, `There is no tier or preset ${quote(model)}.`, {
    hint: `${suggest(model, known, "")}${nearest(model, known) ? "" : ` ${advice}`}`,
  });
}
