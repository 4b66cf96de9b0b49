// Explains a 401 or 403 by a credential that the API's document asks for and the request did not have.

import type { Credential, HttpOperation } from "../../contract/http-operation.js";
import { type HttpRequest, namesIn } from "./request.js";

const PLACES = { header: "the header", query: "the query parameter", cookie: "the cookie" };

/** Such as `the header X-Key or the query parameter key`. Undefined if the request had all of one set. */
export function missingCredentials(
  { security = [] }: HttpOperation,
  { url, headers }: HttpRequest,
): string | undefined {
  const isMissing = ({ name, in: location }: Credential): boolean =>
    location === "header"
      ? !headers.has(name)
      : !namesIn(location === "query" ? url.search : (headers.get("cookie") ?? "")).has(name);
  const missing = security.map((set) => set.filter(isMissing));
  if (missing.length === 0 || missing.some((set) => set.length === 0)) return undefined;
  return missing.map((set) => set.map((one) => `${PLACES[one.in]} ${one.name}`).join(" and ")).join(", or ");
}
