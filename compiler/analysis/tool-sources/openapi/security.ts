// The credentials that an operation asks for. They only explain a refusal, since a run may bring headers of its own and a
// gateway may add others. So a mistake here is passed over.

import { type Credential, HTTP_TOKEN, type HttpOperation } from "../../../../runtime/contract/http-operation.js";
import { isObject } from "../../../../runtime/contract/json.js";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import { unlessEmpty } from "../../../model/objects.js";
import { type SpecDocument, SpecError } from "./document.js";
import type { Operation } from "./operations.js";

const KEY_LOCATIONS = ["query", "header", "cookie"] as const;

/** Undefined if the operation can be called without any, or in a way that a request does not show. */
export function securityOf({ data }: Operation, document: SpecDocument): HttpOperation["security"] {
  const root = document.root();
  const requirements = data.security ?? root.security;
  const schemes = propertiesOf(propertiesOf(root.components).securitySchemes);
  const sets = new Map<string, Credential[]>();
  for (const requirement of Array.isArray(requirements) ? requirements.filter(isObject) : []) {
    const names = Object.keys(requirement);
    const set = names.flatMap((name) => credentialOf(schemes, name, document) ?? []);
    if (set.length === 0 || set.length < names.length) return undefined;
    sets.set(JSON.stringify(set), set);
  }
  return unlessEmpty([...sets.values()]);
}

function credentialOf(schemes: object, scheme: string, document: SpecDocument): Credential | undefined {
  try {
    const { type, name, in: written } = document.object(schemes, scheme, "a security scheme");
    if (type === "http" || type === "oauth2" || type === "openIdConnect")
      return { name: "Authorization", in: "header" };
    const location = KEY_LOCATIONS.find((known) => known === written);
    const isKey = type === "apiKey" && typeof name === "string" && HTTP_TOKEN.test(name);
    return isKey && location ? { name, in: location } : undefined;
  } catch (error) {
    if (error instanceof SpecError) return undefined;
    throw error;
  }
}
