// Changes the text inside a result's files, which a search of its strings cannot see through the base64.

import { isObject, type JsonObject, type JsonValue } from "../../contract/json.js";
import type { CallOutcome } from "../../core/call-state.js";
import { textOfFile } from "../../effects/model/file-text.js";
import { fileSource } from "../../effects/model/files.js";
import { omit } from "../../support/json.js";

type Rewrite = (text: string) => string;

/** A text file whose text changes comes back in UTF-8. Any other object is returned as it is. */
function rewrittenFile(file: JsonObject, rewrite: Rewrite): JsonObject {
  const typeKey = "mediaType" in file ? "mediaType" : "mimeType";
  const dataKey = typeof file.url === "string" && file.url.startsWith("data:") ? "url" : "data";
  const [mediaType, data] = [file[typeKey], file[dataKey]];
  if (typeof mediaType !== "string" || typeof data !== "string") return file;
  const text = textOfFile({ type: "file", mediaType, data });
  const changed = text && rewrite(text);
  if (changed === text) return file;
  const source = fileSource(new TextEncoder().encode(changed));
  return { ...omit(file, [dataKey]), [typeKey]: mediaType.replace(/charset=[^;]*/i, "charset=utf-8"), ...source };
}

export function rewriteTextFiles(outcome: CallOutcome, rewrite: Rewrite): CallOutcome {
  const visit = (value: JsonValue): JsonValue => {
    if (Array.isArray(value)) return value.map(visit);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(rewrittenFile(value, rewrite)).map(([key, part]) => [key, visit(part)]));
  };
  return "value" in outcome ? { ...outcome, value: visit(outcome.value) } : outcome;
}
