// The data of a *.test.yaml file once the values that its schema refused have been dropped.
import type { JsonObject, JsonValue } from "../../runtime/contract/json.js";

type List<Item> = readonly (Item | undefined)[];

/** A list for the agent under test, or lists by agent or instance. */
export type ByAgent<Item> = List<Item> | { readonly [name: string]: List<Item> };

export type CallsDeclaration = { readonly [name: string]: JsonObject | null };

export type ReplyDeclaration = string | CallsDeclaration | List<CallsDeclaration>;

export interface CaseDeclaration {
  readonly name?: string;
  readonly input?: JsonObject;
  readonly context?: JsonObject;
  readonly replies?: ByAgent<ReplyDeclaration>;
  readonly stubs?: JsonObject;
  readonly answers?: List<JsonValue>;
  readonly decisions?: JsonObject;
  readonly expect?: {
    readonly output?: JsonObject;
    readonly error?: string;
    readonly calls?: ByAgent<string | JsonObject>;
  };
}

export interface TestFileDeclaration {
  readonly agent?: string;
  readonly context?: JsonObject;
  readonly stubs?: JsonObject;
  readonly cases?: List<CaseDeclaration>;
}
