import type { Feature } from "../registry.js";
import { extractMedia } from "./extract.js";
import { sendFiles } from "./refusals.js";
import { rewriteTextFiles } from "./rewrite.js";
import { decodedInputs, filesAsText, withFilesAsText } from "./text-files.js";
import { mediaResultsView } from "./view.js";

/** Sends the files of results to the model, each where its provider takes it, and leaves out the files that it refuses. */
export const mediaResults: Feature = {
  ...mediaResultsView,
  builtIns: {},
  showResult({ entry }, value) {
    if ("source" in entry) return extractMedia(value);
    return entry.kind === "host" && entry.media ? extractMedia(value, entry.media) : undefined;
  },
  rewriteTextFiles,
  sendFiles,
  withFilesAsText,
  filesAsText,
  keptValues: decodedInputs,
};
