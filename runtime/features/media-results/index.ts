import type { FilePart } from "../../api/models.js";
import type { AgentBindings } from "../../effects/bindings.js";
import { warnOnce } from "../../effects/model/call.js";
import { modelName } from "../../effects/model/model-rules.js";
import { readError } from "../../effects/model/provider-errors.js";
import { withFilesPlaced } from "../../effects/model/result-files.js";
import type { Feature } from "../registry.js";
import { extractMedia } from "./extract.js";
import { placeFor } from "./placement.js";
import { mediaResultsView } from "./view.js";

/** How a model that reads only text, or a provider that finds a file broken or too large, refuses a request. */
const REFUSED_FILE = /image|vision|multi-?modal|media|audio|pdf|\bfiles?\b|document|too large|must be a string/i;

/** For each agent object, the files that a model has refused. */
const refused = new WeakMap<AgentBindings, Set<string>>();

/** Sends the images, files and audio of results to the model, each where its provider takes it. */
export const mediaResults: Feature = {
  ...mediaResultsView,
  builtIns: {},
  showResult({ entry }, value) {
    if ("source" in entry) return extractMedia(value);
    return entry.kind === "host" && entry.media ? extractMedia(value, entry.media) : undefined;
  },
  async sendFiles(context, model, request, send) {
    const known = refused.get(context.bindings) ?? new Set<string>();
    refused.set(context.bindings, known);
    const keyOf = ({ url = "", data = url }: FilePart): string =>
      `${modelName(model)} ${data.length} ${data.slice(-200)}`;
    const sent: FilePart[] = [];
    const warn = ({ mediaType }: FilePart): void =>
      warnOnce(context, `${model.modelId} cannot take a result's ${mediaType}, so it is left out.`);
    const isRefused = (file: FilePart): boolean => {
      if (known.has(keyOf(file))) return true;
      sent.push(file);
      return false;
    };
    const attempt = () =>
      send({ ...request, prompt: withFilesPlaced(request.prompt, model, placeFor(model, isRefused, warn)) });
    try {
      return await attempt();
    } catch (error) {
      const { isTransient, status, message } = readError(error);
      // The result stays in the history, so one refused file would fail every later round.
      if (sent.length === 0 || isTransient || !(status === 413 || REFUSED_FILE.test(message))) throw error;
      for (const file of sent) {
        known.add(keyOf(file));
        warn(file);
      }
      return attempt();
    }
  },
};
