// The operations of a document, and the name that each goes by.

import { HTTP_TOKEN } from "../../../../runtime/contract/http-operation.js";
import { isObject, type JsonObject } from "../../../../runtime/contract/json.js";
import { fingerprint } from "../../../../runtime/schema/portable-keys.js";
import { shorten } from "../../../../runtime/support/text.js";
import { capitalised, quote } from "../../../diagnostics/wording.js";
import { groupedBy } from "../../../model/groups.js";
import { type SpecDocument, SpecError } from "./document.js";

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

/** Some providers refuse a longer description of a tool. */
const LONGEST_DESCRIPTION = 1_000;

export interface Operation {
  /** Its `operationId`, or one made from its method and path. */
  readonly name: string;
  readonly method: string;
  readonly path: string;
  readonly tags: readonly string[];
  readonly data: JsonObject;
  /** The path item that holds it. */
  readonly item: JsonObject;
  /** Another operation with the same `operationId`. */
  readonly twin: Pick<Operation, "method" | "path"> | undefined;
}

export function operationsOf(document: SpecDocument): Operation[] {
  const root = document.root();
  const paths = root.paths === undefined ? {} : document.object(root, "paths", "a map of paths");
  const found = Object.keys(paths).flatMap((path) => {
    if (path.startsWith("x-")) return [];
    if (!path.startsWith("/"))
      throw new SpecError(`The path ${quote(path)} does not start with \`/\`.`, [paths, path], "Put one before it.");
    const item = paths[path] === null ? {} : document.object(paths, path, "a path item");
    const miscased = Object.keys(item).find((key) => !METHODS.includes(key) && METHODS.includes(key.toLowerCase()));
    if (miscased !== undefined)
      throw new SpecError(
        `The method ${quote(miscased)} is not in lower case.`,
        [item, miscased],
        "OpenAPI needs that.",
      );
    return methodsOf(item, document).map(([method, data]) => {
      const id = isObject(data.operationId) ? "" : String(data.operationId ?? "").trim();
      const tags = [data.tags ?? []].flat().map(String);
      return { id, method, path, tags, data, item, wanted: id || derivedName(method, path) };
    });
  });
  const byName = groupedBy(found, ({ wanted }) => [wanted]);
  return found.map((operation) => {
    const { id, wanted, ...rest } = operation;
    const rivals = byName.get(wanted)?.filter((other) => other !== operation) ?? [];
    const name = id || rivals.length === 0 ? wanted : `${wanted}_${fingerprint(rest.method + rest.path)}`;
    return { ...rest, name, twin: id ? rivals.find((other) => other.id) : undefined };
  });
}

/** A path item's operations, each with its method as it is sent. OpenAPI 3.2 allows any method. */
function methodsOf(item: JsonObject, document: SpecDocument): [method: string, data: JsonObject][] {
  const isOpen = document.minorVersion >= 2;
  const fixed = [...METHODS, ...(isOpen ? ["query"] : [])].filter((key) => item[key] !== undefined);
  const others =
    isOpen && item.additionalOperations ? document.object(item, "additionalOperations", "a map of methods") : {};
  const invalid = Object.keys(others).find((method) => !HTTP_TOKEN.test(method));
  if (invalid !== undefined)
    throw new SpecError(`${quote(invalid)} is not an HTTP method.`, [others, invalid], "Write one such as `COPY`.");
  return [
    ...fixed.map((key): [string, JsonObject] => [key.toUpperCase(), document.object(item, key, "an operation")]),
    ...Object.keys(others).map((key): [string, JsonObject] => [key, document.object(others, key, "an operation")]),
  ];
}

/** `getOrdersById` for `GET /orders/{id}`. */
function derivedName(method: string, path: string): string {
  const words = path.replaceAll("{", " by ").match(/[\p{L}\d]+/gu) ?? ["root"];
  return method.toLowerCase() + words.map(capitalised).join("");
}

export function describeOperation({ method, path, data, item }: Operation): string {
  const textsOf = ({ summary, description }: JsonObject): string[] =>
    [summary, description].flatMap((text) => (typeof text === "string" && text.trim()) || []);
  const texts = [textsOf(data), textsOf(item)].find((list) => list.length > 0) ?? [`${method} ${path}`];
  const text = [...(data.deprecated === true ? ["Deprecated."] : []), ...new Set(texts)].join("\n");
  return shorten(text, LONGEST_DESCRIPTION);
}
