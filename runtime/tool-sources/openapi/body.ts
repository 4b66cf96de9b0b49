// A request's body: JSON, a form, multipart, or a text or file as it is.

import { type Encoding, type HttpBody, isJsonType } from "../../contract/http-operation.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { field } from "../../support/json.js";
import { randomId } from "../../support/random.js";
import { asText } from "../../support/text.js";
import { propertiesOf } from "../../support/unknown.js";
import { jsonBody } from "./json-body.js";
import { inMediaType, type Pair, pairsText, percentEncoded, styledPairs, unescaped } from "./styles.js";

type Content = string | Uint8Array<ArrayBuffer>;

export interface EncodedBody {
  readonly contentType: string;
  readonly content: string | Blob;
}

interface Part {
  readonly name: string;
  readonly content: Content;
  readonly contentType?: string | undefined;
  readonly filename?: string | undefined;
}

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+( *;[ -~]*)?$/;
const BYTES = "application/octet-stream";

/** `schema` is that of all the call's arguments. */
export function encodeBody(body: HttpBody, value: JsonValue, schema: JsonSchema): EncodedBody {
  const { kind, contentType } = body;
  if (kind === "json") return { contentType, content: jsonBody(value, schema) };
  if (kind === "raw") {
    const file = fileOf("body", value, contentType);
    return { contentType: file.contentType ?? BYTES, content: new Blob([file.content]) };
  }
  if (!isObject(value)) throw new Error("Invalid arguments: body must be an object, since it is sent as a form");
  if (kind === "form") return { contentType, content: pairsText(formPairs(value, body.encoding), "&") };
  const parts = fieldsOf(value, body.encoding).flatMap(({ name, given, encoding }) =>
    body.files?.includes(name)
      ? itemsOf(given).map((item) => fileOf(name, item, encoding.contentType))
      : fieldParts(name, given, encoding),
  );
  return multipart(contentType, parts);
}

function itemsOf(value: JsonValue): JsonValue[] {
  return [value].flat().filter((item) => item !== null);
}

function fieldsOf(
  form: JsonObject,
  encodings: HttpBody["encoding"] = {},
): { name: string; given: JsonValue; encoding: Encoding }[] {
  return Object.entries(form).flatMap(([name, given]) =>
    given === null ? [] : [{ name, given, encoding: field(encodings, name) ?? {} }],
  );
}

/** A field without a `style` or a JSON type is repeated for each item of a list, and an object is JSON. */
export function formPairs(form: JsonObject, encodings: HttpBody["encoding"]): Pair[] {
  return fieldsOf(form, encodings).flatMap(({ name, given, encoding }) =>
    encoding.style || isJsonType(encoding.contentType ?? "")
      ? styledPairs(name, given, encoding, percentEncoded)
      : itemsOf(given).map((item): Pair => [percentEncoded(name), percentEncoded(asText(item))]),
  );
}

function fieldParts(name: string, value: JsonValue, encoding: Encoding): Part[] {
  if (encoding.style)
    return styledPairs(name, value, encoding, unescaped).map(([key, content]) => ({ name: key, content }));
  return itemsOf(value).map((item) => {
    const contentType = singleType(encoding.contentType) ?? (typeof item === "object" ? "application/json" : undefined);
    return { name, contentType, content: inMediaType(item, contentType ?? "") };
  });
}

/** Undefined for a range such as `image/*`, and for a list of types. */
function singleType(declared: string | undefined): string | undefined {
  return declared !== undefined && MEDIA_TYPE.test(declared) ? declared : undefined;
}

/** A file is given as its text, or as `{ data, mimeType?, filename? }` with `data` in base64. */
function fileOf(name: string, value: JsonValue, declaredType: string | undefined): Part {
  const { data, mimeType, filename = name } = propertiesOf(value);
  const givenType = mimeType === undefined ? undefined : asText(mimeType);
  if (givenType !== singleType(givenType))
    throw new Error(`Invalid arguments: the mimeType of ${name} must be a media type such as image/png`);
  const contentType = singleType(declaredType) ?? givenType ?? BYTES;
  const content = typeof data === "string" ? bytesOf(name, data) : asText(value);
  return { name, content, contentType, filename: asText(filename) };
}

function bytesOf(name: string, base64: string): Content {
  try {
    return Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  } catch {
    throw new Error(`Invalid arguments: the data of ${name} must be base64`);
  }
}

/** `FormData` cannot give a part a type without also making it a file, and OpenAPI's JSON parts need one. */
function multipart(contentType: string, parts: readonly Part[]): EncodedBody {
  const boundary = `agentc-${randomId()}`;
  const quoted = (text: string): string => `"${text.replace(/["\\\p{Cc}]/gu, percentEncoded)}"`;
  const pieces = parts.flatMap(({ name, content, contentType: type, filename }) => [
    `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`,
    filename === undefined ? "" : `; filename=${quoted(filename)}`,
    type === undefined ? "" : `\r\nContent-Type: ${type}`,
    "\r\n\r\n",
    content,
    "\r\n",
  ]);
  return { contentType: `${contentType}; boundary=${boundary}`, content: new Blob([...pieces, `--${boundary}--\r\n`]) };
}
