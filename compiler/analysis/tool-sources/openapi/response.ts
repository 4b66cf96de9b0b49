// What an operation answers when it succeeds.

import { isJsonType, isMediaType } from "../../../../runtime/contract/http-operation.js";
import type { JsonObject } from "../../../../runtime/contract/json.js";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import type { SpecDocument } from "./document.js";
import type { Operation } from "./operations.js";
import { contentOf } from "./request.js";
import { SchemaConverter, subschemasOf } from "./schemas.js";

/** What the runtime gives for a response without a body. */
const NO_BODY: JsonObject = { type: "object", properties: { status: { type: "integer" } }, required: ["status"] };

export interface Success {
  /** The media type to ask for. */
  readonly accept: string | undefined;
  readonly acceptFiles: string | undefined;
  /** Only a flow needs it, and one response of a large API can reach most of its types. Undefined if any value may come. */
  schema(): JsonObject | undefined;
}

export function successOf({ data, method }: Operation, document: SpecDocument): Success {
  const responses = data.responses ? document.object(data, "responses", "a map of responses") : {};
  const successes = Object.keys(responses).filter((status) => /^2(\d\d|xx)$/i.test(status));
  // Beside other statuses, `default` stands for the errors.
  const statuses = Object.keys(responses).join() === "default" ? ["default"] : successes;
  const forms = statuses.map((status) => {
    const content =
      responses[status] === null ? [] : contentOf(document.object(responses, status, "a response"), document);
    const [type, media] =
      content.find(([known]) => /^application\/json\b(?![+-])/i.test(known)) ??
      content.find(([known]) => isJsonType(known) || known === "*/*") ??
      [];
    document.checkReferences(media?.schema, subschemasOf);
    // Many documents leave out a body that they do send, so only these statuses promise that there is none.
    const isEmpty = method === "HEAD" || status === "204" || status === "205";
    const fileTypes = isEmpty ? [] : content.flatMap(fileType);
    return { type, fileTypes, schema: isEmpty ? NO_BODY : media?.schema };
  });
  const fileTypes = new Set(forms.flatMap((form) => form.fileTypes));
  return {
    accept: forms.find(({ type }) => type !== undefined && !type.includes("*"))?.type,
    acceptFiles: fileTypes.has("*/*") ? "*/*" : [...fileTypes].join(", ") || undefined,
    schema() {
      const schemas = [...new Set(forms.map(({ schema }) => schema))];
      if (schemas.length === 0 || schemas.includes(undefined)) return undefined;
      const converter = new SchemaConverter(document, "response");
      const anyOf = schemas.map((schema) => converter.convert(schema));
      return converter.complete(anyOf.length === 1 ? { ...anyOf[0] } : { anyOf });
    },
  };
}

/** What to accept for one media type of a response, if a file may come under it. Downloads are declared as plain bytes. */
function fileType([type, { schema }]: [string, JsonObject]): string[] {
  if (isMediaType(type)) return /^[\w.+*/-]+/.exec(type)?.slice(0, 1) ?? [];
  const isBytes =
    type === "application/octet-stream" || (type.includes("*") && propertiesOf(schema).format === "binary");
  return isBytes ? ["*/*"] : [];
}
