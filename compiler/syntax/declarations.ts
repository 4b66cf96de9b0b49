// The data of each file once the values that its schema refused have been dropped. Any key may therefore be missing.
import type { JsonObject } from "../../runtime/contract/json.js";
import type { Provider } from "../model/providers.js";
import type { Place } from "./place.js";
import type { TestFileDeclaration } from "./test-declarations.js";

export type List<Item> = readonly (Item | undefined)[];
export type TextMap = { readonly [key: string]: string };

export interface EntryDeclaration {
  readonly name?: string;
  readonly description?: string;
  readonly signature?: string;
  readonly handler?: string;
  readonly function?: string;
  readonly agent?: string;
  readonly forwardTools?: boolean | List<string>;
  readonly mcp?: string;
  readonly only?: List<string>;
  readonly runtime?: "javascript";
  readonly namespace?: string;
  readonly inputs?: TextMap;
  readonly approval?: "required" | "conditional" | List<string>;
  readonly idempotent?: boolean | List<string>;
  readonly timeoutMs?: number;
}

export interface GroupDeclaration {
  readonly namespace?: string;
  readonly title?: string;
  readonly description?: string;
  readonly selectionCriteria?: string;
  readonly alwaysInclude?: boolean;
  readonly functions?: List<EntryDeclaration>;
}

export interface ItemDeclaration extends EntryDeclaration, GroupDeclaration {
  readonly module?: string;
}

export interface PersistentDeclaration extends Pick<EntryDeclaration, "agent" | "inputs" | "forwardTools"> {
  readonly mode?: "blocking" | "non-blocking";
  readonly awaitable?: boolean;
}

export interface AgentDeclaration {
  readonly name?: string;
  readonly description?: string;
  readonly signature?: string;
  readonly model?: string;
  readonly systemPrompt?: string | { readonly file?: string };
  readonly maxTurns?: number;
  readonly clarification?: boolean;
  readonly context?: string;
  readonly historyRounds?: number;
  readonly types?: TextMap;
  readonly functions?: List<ItemDeclaration>;
  readonly persistentAgents?: List<PersistentDeclaration>;
  readonly functionDiscovery?: boolean;
  readonly autoUpgrade?: boolean | { readonly functionDocChars?: number; readonly inputChars?: number };
  readonly contextFields?: List<string>;
  readonly agentIdentity?: { readonly name?: string; readonly description?: string; readonly namespace?: string };
}

export interface ModuleDeclaration extends GroupDeclaration {
  readonly types?: TextMap;
}

export interface TypesDeclaration {
  readonly types?: TextMap;
  readonly [name: string]: unknown;
}

export type PresetDeclaration = JsonObject & {
  readonly provider?: Provider;
  readonly model?: string;
  readonly baseURL?: string;
  readonly apiKey?: string;
};

export interface ConfigDeclaration {
  readonly agents?: string;
  readonly out?: string;
  readonly package?: { readonly name?: string; readonly version?: string };
  readonly models?: { readonly [name: string]: PresetDeclaration };
  readonly mcpServers?: { readonly [key: string]: JsonObject };
}

export interface LockedTool {
  readonly name?: string;
  readonly description?: string;
  readonly inputSchema?: JsonObject;
  readonly outputSchema?: JsonObject;
}

export interface LockDeclaration {
  readonly servers?: { readonly [key: string]: { readonly tools?: List<LockedTool> } };
}

export interface Declarations {
  agent: AgentDeclaration;
  module: ModuleDeclaration;
  types: TypesDeclaration;
  config: ConfigDeclaration;
  lock: LockDeclaration;
  test: TestFileDeclaration;
}

/** Keep in step with `isGroup` in schemas/functions.ts. */
export function isGroup(item: ItemDeclaration): boolean {
  const has = (...keys: string[]): boolean => keys.some((key) => key in item);
  if (has("module")) return true;
  if (has("agent", "function", "mcp", "runtime", "signature", "handler")) return false;
  return has("functions") || (has("namespace", "title") && !has("name"));
}

/** The items of a list that were not dropped, each with its place. */
export function itemsOf<Item>(list: List<Item> | undefined, place: Place): [Item, Place][] {
  const items: [Item, Place][] = [];
  list?.forEach((item, index) => {
    if (item !== undefined) items.push([item, place.at(index)]);
  });
  return items;
}
