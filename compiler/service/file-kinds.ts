// The kinds of YAML file that the service knows. A new kind needs a schema, and a function that gives its slots.

import type { JsonSchema } from "../../runtime/contract/json.js";
import { schemasWithSnippets } from "../emit/editor-schemas.js";
import { CONFIG_FILE, isWithin, type SourceKind, sourceKind } from "../model/paths.js";
import { isIgnoredName } from "../model/source-tree.js";
import type { Folders } from "../syntax/parse.js";
import { SCHEMAS } from "../syntax/schemas/index.js";
import { evalSlot } from "./eval-slots.js";
import type { FileContext, Slot } from "./slots.js";
import { agentSlot, configSlot, moduleSlot, typesSlot } from "./source-slots.js";
import { testSlot } from "./test-slots.js";
import type { Item } from "./yaml-tree.js";

export type YamlKind = SourceKind | "config";

export const ROOT_SLOTS: { readonly [Kind in YamlKind]: (context: FileContext, root: Item) => Slot } = {
  agent: agentSlot,
  module: moduleSlot,
  types: typesSlot,
  test: testSlot,
  eval: evalSlot,
  config: configSlot,
};

const EDITOR_SCHEMAS = schemasWithSnippets();

export function schemaOf(kind: YamlKind): JsonSchema {
  return EDITOR_SCHEMAS[kind] ?? SCHEMAS[kind];
}

/** Undefined for a file that the compiler does not read as a source, such as any other YAML. */
export function yamlKind(path: string, { agents, out }: Folders): YamlKind | undefined {
  if (path === CONFIG_FILE) return "config";
  if (!isWithin(path, agents) || isWithin(path, out)) return undefined;
  const below = agents === "." ? path : path.slice(agents.length);
  return below.split("/").some(isIgnoredName) ? undefined : sourceKind(path);
}
