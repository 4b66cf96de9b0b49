import type { Feature } from "../registry.js";
import { afterRefusal, compactFor } from "./make-room.js";
import { compactionBy } from "./within-window.js";

/** Keeps a thread's prompt within its model's window, by putting a summary in the place of older messages. */
export const compaction: Feature = /* @__PURE__ */ compactionBy({ compactFor, afterRefusal });
