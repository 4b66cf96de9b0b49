import type { Reporter } from "../diagnostics/reporter.js";
import { Source, wholeFile } from "../diagnostics/source.js";
import { MAX_FILE_BYTES } from "../model/limits.js";
import type { FileContent } from "../model/source-tree.js";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** A file as text, without its byte-order mark and with line feeds alone. */
export function decode(
  path: string,
  content: FileContent,
  reporter: Reporter,
  mostBytes = MAX_FILE_BYTES,
): Source | undefined {
  if (content.length > mostBytes) {
    reporter.report("limit-exceeded", wholeFile(path), `This file is larger than ${mostBytes / 2 ** 20} MB.`, {
      hint: mostBytes === MAX_FILE_BYTES ? "Split it, or pass large text to the agent as an input." : "Split it.",
    });
    return undefined;
  }
  const text = typeof content === "string" ? content.replace(/^\ufeff/, "") : decodeUtf8(content);
  // UTF-16 without a byte-order mark is valid UTF-8, full of NULs.
  if (text === undefined || text.includes("\0")) {
    reporter.report("invalid-encoding", wholeFile(path), "This file is not UTF-8 text.", {
      hint: "Save it again with the encoding UTF-8, not UTF-16 or a Windows code page.",
    });
    return undefined;
  }
  return new Source(path, text.replace(/\r\n?/g, "\n"));
}

function decodeUtf8(bytes: Uint8Array): string | undefined {
  try {
    return utf8.decode(bytes);
  } catch {
    return undefined;
  }
}
