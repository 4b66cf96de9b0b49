// Compaction for a bundle that is split: all but measuring is loaded once a prompt is too long.

import { onDemand } from "../../api/on-demand.js";
import type { Feature } from "../registry.js";
import { asOutcome } from "./turn.js";
import { compactionBy } from "./within-window.js";

const makeRoom = /* @__PURE__ */ onDemand(() => import("./make-room.js"));

export const compaction: Feature = /* @__PURE__ */ compactionBy({
  // Without the code, a request that is only nearly too long is sent as it is.
  compactFor: (...args) =>
    makeRoom.load().then(
      ({ compactFor }) => compactFor(...args),
      () => undefined,
    ),
  afterRefusal: (turn, refusal) =>
    makeRoom.load().then(
      ({ afterRefusal }) => afterRefusal(turn, refusal),
      (error: unknown) => ({ ...refusal, ...asOutcome(error) }),
    ),
});
