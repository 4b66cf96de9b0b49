// From an operation to the schema of its arguments, and to the instructions by which the runtime sends them.

import {
  BODY_ARGUMENT,
  type Encoding,
  HTTP_TOKEN,
  type HttpBody,
  type HttpOperation,
  type HttpParameter,
  isBodiless,
  isFormType,
  isJsonType,
  PATH_PARAMETER,
  type ParameterStyle,
} from "../../../../runtime/contract/http-operation.js";
import { isObject, type JsonObject, type JsonValue } from "../../../../runtime/contract/json.js";
import { listOf, quote } from "../../../diagnostics/wording.js";
import { defined, unlessEmpty } from "../../../model/objects.js";
import { type SpecDocument, SpecError } from "./document.js";
import type { Operation } from "./operations.js";
import { SchemaConverter } from "./schemas.js";

/** The styles of each location, with its default first. A name that two locations share stays with the earlier one. */
const STYLES: { readonly [Location in HttpParameter["in"]]: readonly [ParameterStyle, ...ParameterStyle[]] } = {
  path: ["simple", "label", "matrix"],
  query: ["form", "spaceDelimited", "pipeDelimited", "deepObject"],
  querystring: ["form"],
  header: ["simple"],
  cookie: ["form", "cookie"],
};
const LOCATIONS = ["path", "query", "querystring", "header", "cookie"] as const;

/** The headers that are never arguments: three that the specification says to ignore, and those that frame a request. */
const OWN_HEADER =
  /^(accept|content-type|authorization|host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

/** The kinds of body, in the order in which they are chosen where an operation takes several. */
const BODY_KINDS: readonly (readonly [HttpBody["kind"], (mediaType: string) => boolean])[] = [
  ["json", (type) => /^application\/json\b(?![+-])/i.test(type)],
  ["json", isJsonType],
  ["form", isFormType],
  ["multipart", (type) => /^multipart\//i.test(type)],
  ["raw", () => true],
];

const FILE_FORMS: JsonValue[] = [
  { type: "string", description: "The file's text." },
  {
    type: "object",
    properties: {
      data: { type: "string", description: "The file's bytes in base64." },
      mimeType: { type: "string" },
      filename: { type: "string" },
    },
    required: ["data"],
    additionalProperties: false,
  },
];

interface Argument {
  readonly name: string;
  readonly schema: JsonObject;
  readonly isRequired: boolean;
}

type DeclaredParameter = Pick<HttpParameter, "name" | "in"> & { readonly data: JsonObject };

/** By location and name, as in `path id`. */
type DeclaredParameters = ReadonlyMap<string, DeclaredParameter>;

/** What agentc.yaml already gives each request. Such a parameter is no argument. */
export interface FixedParameters {
  /** In lower case. */
  readonly headers: readonly string[];
  readonly query: readonly string[];
}

/** The media types under `content`, each with what is said of it. */
export function contentOf(holder: JsonObject, document: SpecDocument): [mediaType: string, media: JsonObject][] {
  const content = (holder.content ?? null) === null ? {} : document.object(holder, "content", "a map of media types");
  return Object.entries(content).map(([type, media]) => [
    type,
    isObject(media) ? (document.minorVersion >= 2 ? document.object(content, type, "a media type") : media) : {},
  ]);
}

export class RequestReader {
  readonly #operation: Operation;
  readonly #document: SpecDocument;
  readonly #schemas: SchemaConverter;
  readonly #arguments: Argument[] = [];

  constructor(operation: Operation, document: SpecDocument) {
    this.#operation = operation;
    this.#document = document;
    this.#schemas = new SchemaConverter(document, "request");
  }

  read(given: FixedParameters): { inputSchema: JsonObject; request: HttpOperation } {
    const { method, data } = this.#operation;
    // A fragment only tells two operations on one path apart.
    const [written = ""] = this.#operation.path.split("#");
    const own = this.#declaredParameters();
    const path = withBraces(written, own);
    const body = data.requestBody && !isBodiless(method) ? this.#body() : undefined;
    const declared = this.#usedParameters(own, path).filter(({ name, in: location }) =>
      location === "header"
        ? !OWN_HEADER.test(name) && !given.headers.includes(name.toLowerCase())
        : location !== "query" || !given.query.includes(name),
    );
    const ownNames = new Set(declared.map(({ name }) => name));
    const taken = new Set(body ? [BODY_ARGUMENT] : []);
    const parameters = declared.map(({ name, in: location, data: parameter }) => {
      let argument = name;
      while (taken.has(argument) || (argument !== name && ownNames.has(argument))) argument += `_${location}`;
      taken.add(argument);
      return this.#parameter(parameter, { name, in: location, ...(argument !== name && { argument }) });
    });
    const all = [...this.#arguments, ...(body ? [body.argument] : [])];
    const required = all.filter(({ isRequired }) => isRequired).map(({ name }) => name);
    const inputSchema = this.#schemas.complete({
      type: "object",
      properties: Object.fromEntries(all.map(({ name, schema }) => [name, schema])),
      ...(required.length > 0 && { required }),
      additionalProperties: false,
    });
    return { inputSchema, request: defined({ method, path, parameters: unlessEmpty(parameters), body: body?.body }) };
  }

  /** The path item's parameters with the operation's own, which replace those of the same name and location. */
  #declaredParameters(): DeclaredParameters {
    const { item, data: operation } = this.#operation;
    const byKey = new Map<string, DeclaredParameter>();
    for (const holder of [item, operation]) {
      const list = holder.parameters ?? [];
      if (!Array.isArray(list))
        throw new SpecError("`parameters` must be a list.", [holder, "parameters"], "Start each with `- `.");
      for (const index of list.keys()) {
        const data = this.#document.object(list, String(index), "a parameter");
        const location = LOCATIONS.find((known) => known === data.in);
        const name = typeof data.name === "object" ? "" : String(data.name ?? "");
        if (name === "" || (location === "header" && !HTTP_TOKEN.test(name)))
          throw new SpecError("This parameter has no valid `name`.", [list, String(index)], "Give it one.");
        if (!location) {
          const hint = `Use ${listOf(LOCATIONS, "or")}. A body or a form goes under \`requestBody\`.`;
          throw new SpecError(`The parameter ${quote(name)} has no valid \`in\`.`, [list, String(index)], hint);
        }
        byKey.set(`${location} ${location === "header" ? name.toLowerCase() : name}`, { name, in: location, data });
      }
    }
    return byKey;
  }

  /** Those that a request has a place for, in the order of their locations. */
  #usedParameters(byKey: DeclaredParameters, path: string): DeclaredParameter[] {
    const { data: operation, method } = this.#operation;
    const inPath = Array.from(path.matchAll(PATH_PARAMETER), ([, name = ""]) => name);
    const missing = inPath.find((name) => !byKey.has(`path ${name}`));
    if (missing !== undefined) {
      const message = `${quote(`${method} ${path}`)} does not declare its path parameter ${quote(missing)}.`;
      throw new SpecError(message, [operation], "Add it under `parameters`, with `in: path`.");
    }
    return [...byKey.values()]
      .filter(({ name, in: location }) => location !== "path" || inPath.includes(name))
      .sort((a, b) => LOCATIONS.indexOf(a.in) - LOCATIONS.indexOf(b.in));
  }

  #parameter(data: JsonObject, parameter: HttpParameter): HttpParameter {
    const [contentType, media = data] = contentOf(data, this.#document)[0] ?? [];
    this.#arguments.push({
      name: parameter.argument ?? parameter.name,
      schema: this.#schemas.convert({ description: data.description ?? null }, media.schema),
      isRequired: parameter.in === "path" || data.required === true,
    });
    if (!contentType) return { ...parameter, ...styleOf(data, parameter.in) };
    const encoding = parameter.in === "querystring" ? encodingsOf(media, false) : undefined;
    return defined({ ...parameter, contentType, encoding });
  }

  #body(): { body: HttpBody; argument: Argument } | undefined {
    const data = this.#document.object(this.#operation.data, "requestBody", "a request body");
    const content = contentOf(data, this.#document);
    const [chosen] = BODY_KINDS.flatMap(([kind, fits]) =>
      content.filter(([type]) => fits(type)).map(([type, media]) => ({ kind, type, media })),
    );
    if (!chosen) return undefined;
    const { type, media } = chosen;
    const notes = { description: data.description ?? null };
    let schema = this.#schemas.convert(notes, media.schema);
    const isRange = type.includes("*");
    // Generators write `*/*` for a body that the server reads as JSON.
    const isLooseJson = /^(\*|application)\/\*/.test(type) && media.schema !== undefined && schema.format !== "binary";
    const kind = isLooseJson ? "json" : chosen.kind;
    const files = new Set<string>();
    const isOld = this.#document.minorVersion === 0;
    const encoding = kind === "json" ? undefined : encodingsOf(media, kind === "multipart" && isOld);
    if (kind === "multipart") {
      const byPosition = ["prefixEncoding", "itemEncoding", "itemSchema"].find((key) => key in media);
      if (byPosition && type !== "multipart/form-data")
        throw new SpecError(
          "A body of unnamed parts cannot be sent.",
          [media, byPosition],
          "Name them under `properties`.",
        );
      // From 3.1 on, a part without a type is raw bytes.
      const isFile = (name: string, part: JsonObject): boolean =>
        part.format === "binary" || (!isOld && isUntyped(part) && !isReadable(encoding?.[name]));
      schema = withFiles(schema, isFile, files);
    } else if (kind === "raw") schema = rawSchema(schema, type);
    const body = defined({
      kind,
      contentType:
        kind === "json" && isRange
          ? "application/json"
          : kind === "multipart"
            ? type.replace(/;.*/, "").replace("*", "form-data")
            : type,
      encoding,
      files: unlessEmpty([...files]),
    });
    return { body, argument: { name: BODY_ARGUMENT, schema, isRequired: data.required === true } };
  }
}

/** Documents made from a router's table have `/users/:id`, which would be sent as it stands. */
function withBraces(path: string, declared: DeclaredParameters): string {
  return path.replace(/(?<=\/):(\w+)/g, (written, name: string) =>
    declared.has(`path ${name}`) && !path.includes(`{${name}}`) ? `{${name}}` : written,
  );
}

function styleOf(data: JsonObject, location: HttpParameter["in"]): Encoding {
  const styles = STYLES[location];
  const style = styles.find((known) => known === (data.style ?? styles[0]));
  if (!style) {
    const message = `${quote(String(data.style))} is not a \`style\` of a ${location} parameter.`;
    throw new SpecError(message, [data, "style"], `Use ${listOf(styles, "or")}.`);
  }
  const explode = typeof data.explode === "boolean" ? data.explode : style === "form" || style === "cookie";
  return defined({
    style,
    explode: explode || undefined,
    allowReserved: (location === "query" && data.allowReserved === true) || undefined,
  });
}

/**
 * A form's field is written as a query parameter is if it has any key of one, and otherwise by its media type. OpenAPI 3.0
 * gives a multipart body no styles, so there `prefersType` lets a stated type win.
 */
function encodingsOf({ encoding }: JsonObject, prefersType: boolean): HttpBody["encoding"] {
  const fields = Object.entries(isObject(encoding) ? encoding : {}).flatMap(([name, data]): [string, Encoding][] => {
    if (!isObject(data)) return [];
    const typed = typeof data.contentType === "string" ? { contentType: data.contentType } : undefined;
    const isStyled = (data.style ?? data.explode ?? data.allowReserved) !== undefined && !(prefersType && typed);
    return [[name, isStyled ? styleOf(data, "query") : (typed ?? {})]];
  });
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

function isUntyped(schema: JsonObject): boolean {
  return Object.keys(schema).every((key) => key === "description");
}

/** Whether a field's `encoding` says that it is a value, and no file. */
function isReadable({ style, contentType = "" }: Encoding = {}): boolean {
  return style !== undefined || isJsonType(contentType) || contentType.startsWith("text/plain");
}

function asFile({ description }: JsonObject): JsonObject {
  return { anyOf: FILE_FORMS, ...(description && { description }) };
}

/** A multipart body's schema in which each binary field takes a file. Their names are added to `files`. */
function withFiles(
  schema: JsonObject,
  isFile: (name: string, part: JsonObject) => boolean,
  files: Set<string>,
): JsonObject {
  const { properties, anyOf } = schema;
  if (!isObject(properties))
    return Array.isArray(anyOf)
      ? { ...schema, anyOf: anyOf.filter(isObject).map((form) => withFiles(form, isFile, files)) }
      : schema;
  const converted = (name: string, part: JsonValue): JsonValue => {
    if (!isObject(part)) return part;
    if (isFile(name, part)) {
      files.add(name);
      return asFile(part);
    }
    if (Array.isArray(part.anyOf)) return { ...part, anyOf: part.anyOf.map((form) => converted(name, form)) };
    return part.items ? { ...part, items: converted(name, part.items) } : part;
  };
  const fields = Object.entries(properties).map(([name, part]) => [name, converted(name, part)]);
  return { ...schema, properties: Object.fromEntries(fields) };
}

/** A body in any other format, such as XML or CSV, is written by the model as text. */
function rawSchema(schema: JsonObject, mediaType: string): JsonObject {
  if (schema.format === "binary" || !/^text\/|[/+](xml|yaml|x-ndjson|jsonl|graphql|jwt)\b/i.test(mediaType))
    return asFile(schema);
  const description = [schema.description, `It is sent as ${mediaType}.`].filter(Boolean).join("\n");
  return { ...(schema.type === "string" && schema), type: "string", description };
}
