// `@agentc/core/openapi`: the operations of an OpenAPI document as a tool source. It needs only `fetch`.

import type { ToolSource } from "../../contract/definition.js";
import { ApiCall, type ApiConfig } from "./call.js";

export type { ApiConfig, ApiOperation } from "./call.js";

/** Describes an API. Its variables are read for each call, and it keeps no connection of its own. */
export function openApi(config: ApiConfig): ToolSource {
  return {
    name: config.name,
    credentials: "apis",
    open: (env) => ({
      call: async (request) => new ApiCall(config, request, env).run(),
      close: () => Promise.resolve(),
    }),
  };
}
