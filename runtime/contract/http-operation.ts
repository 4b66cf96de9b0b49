// How a call of an OpenAPI operation becomes a request. The compiler works this out, with every default filled in.

export type ParameterStyle = "simple" | "label" | "matrix" | "form" | "spaceDelimited" | "pipeDelimited" | "deepObject";

/** How one value is written. */
export interface Encoding {
  readonly style?: ParameterStyle;
  readonly explode?: boolean;
  readonly allowReserved?: boolean;
  /** For a value without a `style`: the media type that it is written in. */
  readonly contentType?: string;
}

export interface HttpParameter extends Encoding {
  readonly name: string;
  readonly in: "path" | "query" | "header" | "cookie";
  /** The argument that holds it, where that cannot have the parameter's own name. */
  readonly argument?: string;
}

export interface HttpBody {
  /** `raw` is a text or a file, sent as it is. */
  readonly kind: "json" | "form" | "multipart" | "raw";
  readonly contentType: string;
  /** The fields of a form that are not written in the default way. */
  readonly encoding?: { readonly [field: string]: Encoding };
  /** The fields of a multipart body that hold files. */
  readonly files?: readonly string[];
}

export interface HttpOperation {
  readonly method: string;
  /** Starts with `/`, and has `{name}` for each path parameter. */
  readonly path: string;
  /** The document's own address for it, where agentc.yaml gives no `baseURL`. */
  readonly server?: string;
  readonly parameters?: readonly HttpParameter[];
  /** How the argument `body` is sent. */
  readonly body?: HttpBody;
  /** The JSON media type of its response, if it has one. */
  readonly accept?: string;
}

export const BODY_ARGUMENT = "body";

/** Starts the name of an argument that is one field of the body, which the host has filled. */
export const BODY_FIELD_PREFIX = "body.";

export const PATH_PARAMETER: RegExp = /\{([^{}]+)\}/g;

/** Whether a method only reads, so that it is safe to repeat. */
export function isReadMethod(method: string): boolean {
  return method === "GET" || method === "HEAD";
}

export function isJsonType(mediaType: string): boolean {
  return /^[^;]*[/+]json\s*(;|$)/i.test(mediaType);
}
