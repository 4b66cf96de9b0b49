// What `apiVersion` means for an Azure preset. The package alone sends it only to some addresses, and only under `/v1`,
// where Azure refuses a dated version.

import type { JsonObject } from "../../contract/json.js";

/** The first dated version that has the Responses API. */
const FIRST_WITH_RESPONSES = "2025-03";

/** The factory's further settings for a version, and the API that the version has, if it has only one. */
export function azureVersion({ apiVersion }: JsonObject = {}): { settings?: object; api?: "chat" } {
  if (typeof apiVersion !== "string" || !apiVersion) return {};
  const isDated = /^\d{4}-/.test(apiVersion);
  const versioned = (address: string, init: RequestInit): Promise<Response> => {
    const url = new URL(address);
    url.searchParams.set("api-version", apiVersion);
    // Unlike the chat API, the Responses API takes the deployment's name in the body.
    if (isDated) url.pathname = url.pathname.replace(/\/deployments\/[^/]+(?=\/responses$)/, "");
    return fetch(url.href, init);
  };
  return {
    settings: { useDeploymentBasedUrls: isDated, fetch: versioned },
    ...(isDated && apiVersion < FIRST_WITH_RESPONSES && { api: "chat" }),
  };
}
