// How a call of an OpenAPI operation becomes a request. The compiler works this out, with every default filled in.

export type ParameterStyle =
  "simple" | "label" | "matrix" | "form" | "spaceDelimited" | "pipeDelimited" | "deepObject" | "cookie";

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
  /** A `querystring` is the whole query, written as a body of its `contentType` would be. */
  readonly in: "path" | "query" | "querystring" | "header" | "cookie";
  /** For a `querystring` that is a form. */
  readonly encoding?: HttpBody["encoding"];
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
  /** The media types of a response that may be an image, audio or a PDF, as a value of `Accept`. */
  readonly acceptFiles?: string;
  /** The sets of credentials that the document asks for. Any one set is enough. */
  readonly security?: readonly (readonly Credential[])[];
}

/** Where a request carries a credential. */
export interface Credential {
  readonly name: string;
  readonly in: "query" | "header" | "cookie";
}

export const BODY_ARGUMENT = "body";

/** Starts the name of an argument that is one field of the body, which the host has filled. */
export const BODY_FIELD_PREFIX = "body.";

/** The form of a method, and of the name of a header or a cookie. */
export const HTTP_TOKEN: RegExp = /^[\w!#$%&'*+.^`|~-]+$/;

export const PATH_PARAMETER: RegExp = /\{([^{}]+)\}/g;

/** Whether a method only reads, so that it is safe to repeat. */
export function isReadMethod(method: string): boolean {
  return isBodiless(method) || method === "QUERY";
}

/** `fetch` sends no body with these. */
export function isBodiless(method: string): boolean {
  return method === "GET" || method === "HEAD";
}

export function isFormType(mediaType: string): boolean {
  return /^application\/x-www-form-urlencoded/i.test(mediaType);
}

/** Whether some model could be given a response of this type as a file. SVG is read as text. */
export function isMediaType(mediaType: string): boolean {
  return /^(image\/(?!svg)|audio\/|application\/pdf)/i.test(mediaType);
}

export function isJsonType(mediaType: string): boolean {
  return /^[^;]*[/+]json\s*(;|$)/i.test(mediaType);
}
