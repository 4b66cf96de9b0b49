import { type OnDemand, onDemand } from "../../api/on-demand.js";

/** Any agent's `requestFunctions` may give an AI SDK tool, so the build cannot tell which agents need this. */
export const aiSdkPart: OnDemand<typeof import("./ai-sdk-part.js")> = /* @__PURE__ */ onDemand(
  () => import("./ai-sdk-part.js"),
);
