// Parts of the runtime that most runs never reach. A bundler that splits code keeps them out of an app's first load.

import { retry } from "../support/async.js";
import { describeError } from "../support/unknown.js";
import { AgentError } from "./errors.js";

const RETRY_DELAYS_MS = [100, 500];

export interface OnDemand<Part> {
  /** Set once it has been loaded. */
  loaded?: Part;
  /** A failure is `missing-package`, and is not remembered: the next call tries again. */
  load(): Promise<Part>;
}

/** A page may lose one request for a file of its code. */
export function importWithRetries<Part>(importPart: () => Promise<Part>): Promise<Part> {
  return retry(importPart, (_error, attempt) => RETRY_DELAYS_MS[attempt - 1]);
}

export function onDemand<Part>(importPart: () => Promise<Part>): OnDemand<Part> {
  let loading: Promise<Part> | undefined;
  const loadOnce = async (): Promise<Part> => {
    try {
      part.loaded = await importWithRetries(importPart);
      return part.loaded;
    } catch (cause) {
      const message = `A part of @agentc/core could not be loaded: ${describeError(cause)}`;
      throw new AgentError("missing-package", message, { cause, retryable: true });
    } finally {
      loading = undefined;
    }
  };
  const part: OnDemand<Part> = {
    load() {
      if (part.loaded) return Promise.resolve(part.loaded);
      // Shared, so that callers go on in the order in which they came.
      loading ??= loadOnce();
      return loading;
    },
  };
  return part;
}
