// A data set's bytes as text.

import { isUtf8 } from "node:buffer";
import { inCharset } from "../../../../runtime/support/charsets.js";
import type { Reporter } from "../../../diagnostics/reporter.js";
import { type Locatable, type Source, wholeFile } from "../../../diagnostics/source.js";
import { digits } from "../../../diagnostics/wording.js";
import type { FileContent } from "../../../model/source-tree.js";
import { decode } from "../../../syntax/decode.js";

const MAX_DATA_BYTES = 64 * 1024 * 1024;

/** Each takes a kilobyte or more, however short it is in the file. */
export const MAX_ROWS = 200_000;

/** Reports it too. */
export function hasTooManyRows(count: number, { path }: Source, reporter: Reporter): boolean {
  if (count <= MAX_ROWS) return false;
  const message = `This file has more than ${digits(MAX_ROWS)} rows.`;
  reporter.report("limit-exceeded", wholeFile(path), message, { hint: "Use a sample of them." });
  return true;
}

/** Reads the encodings that spreadsheets and shells write: UTF-8, UTF-16 with a byte-order mark, and Windows-1252. */
export function decodeText(bytes: Uint8Array): string {
  return inCharset(bytes, isUtf8(bytes) ? "" : "charset=windows-1252", false);
}

/** Undefined, with a diagnostic, for a file that is too long or is not text. */
export function decodeData(path: string, content: FileContent, reporter: Reporter): Source | undefined {
  const text = typeof content === "string" || content.length > MAX_DATA_BYTES ? content : decodeText(content);
  if (typeof text !== "string" || !text.startsWith("PK\x03\x04")) return decode(path, text, reporter, MAX_DATA_BYTES);
  reporter.report("invalid-encoding", wholeFile(path), "This file is a workbook, and not text.", {
    hint: "Save the sheet as CSV.",
  });
  return undefined;
}

/** A whole line. It is never quoted in a diagnostic, since a row may hold a credential as its context. */
export function lineOf(source: Source, line: number): Locatable {
  return { locate: () => source.range(source.offsetAt(line, 1), source.offsetAt(line, Number.POSITIVE_INFINITY)) };
}
