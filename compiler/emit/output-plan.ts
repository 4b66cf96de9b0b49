import { type Diagnostic, diagnostic } from "../diagnostics/reporter.js";
import { Source, wholeFile } from "../diagnostics/source.js";
import { isWithin } from "../model/paths.js";
import { contentText, type SourceTree } from "../model/source-tree.js";
import { COMPILED_FOLDER } from "./package.js";
import { hasHeader, hasPackageHeader } from "./text.js";

/** What a build must do to the output folder. */
export interface OutputPlan {
  readonly writes: readonly { readonly path: string; readonly text: string; readonly current: string | undefined }[];
  readonly orphans: readonly string[];
  /** Why the plan cannot be carried out, such as a file of the user's that is in the way. */
  readonly obstacles: readonly Diagnostic[];
}

/** The kinds of source that a build writes. The .js and .d.ts that `tsc` makes of them keep the header, and must stay. */
const OUR_KINDS = /(?<!\.d)\.ts$|\.json$/;

/** Every output folder has this file, so it identifies another project's output folder nested in this one. */
const OUTPUT_MARK = "/schemas/agent.schema.json";

export function planOutput(out: string, files: ReadonlyMap<string, string>, tree: SourceTree): OutputPlan {
  const textOf = (path: string): string | undefined => {
    const content = tree.read(path);
    return content === undefined ? undefined : contentText(content).replaceAll("\r\n", "\n");
  };
  const existing = tree.list(out, { skipLinks: true });
  const isOurs = (path: string): boolean =>
    OUR_KINDS.test(path)
      ? hasHeader(textOf(path) ?? "")
      : isWithin(path, `${out}/${COMPILED_FOLDER}`) && hasPackageHeader(textOf(path) ?? "");
  const strays = existing.filter((path) => !files.has(path) && isOurs(path));
  const otherOutputs = strays
    .filter((path) => path.endsWith(OUTPUT_MARK))
    .map((path) => path.slice(0, -OUTPUT_MARK.length));
  const orphans = strays.filter((path) => !otherOutputs.some((folder) => isWithin(path, folder)));
  // Where the disk ignores case, a write to `index.ts` would land in somebody's `Index.ts`.
  const folded = new Map(existing.map((path) => [path.toLowerCase(), path]));
  const writes: OutputPlan["writes"][number][] = [];
  const obstacles: Diagnostic[] = [];
  for (const [path, text] of files) {
    const current = textOf(path);
    if (current === text) continue;
    const rival = current === undefined ? folded.get(path.toLowerCase()) : path;
    const occupant = rival === undefined ? "" : (current ?? textOf(rival) ?? "");
    // A file that is only the start of the new text was cut off, by a power cut say, and holds nothing to lose.
    if (rival === undefined || hasHeader(occupant) || text.startsWith(occupant)) writes.push({ path, text, current });
    else {
      const message = "A build would overwrite this file, but it does not have the header of generated code.";
      const hint = "Move or delete it, or choose another `out` in agentc.yaml.";
      obstacles.push(diagnostic("foreign-file", wholeFile(rival), message, { hint }));
    }
  }
  return { writes, orphans: orphans.sort(), obstacles };
}

/** The plan as `build --check` reports it. */
export function staleOutput({ writes, orphans, obstacles }: OutputPlan): Diagnostic[] {
  const details = { hint: "Run `agentc build`, and commit the result." };
  const changed = writes.map(({ path, text, current }) => {
    if (current === undefined)
      return diagnostic("stale-output", wholeFile(path), "This generated file is missing.", details);
    let offset = 0;
    while (current[offset] === text[offset]) offset++;
    return diagnostic(
      "stale-output",
      new Source(path, current).span(offset),
      "This generated file is out of date.",
      details,
    );
  });
  const left = orphans.map((path) =>
    diagnostic("stale-output", wholeFile(path), "This generated file has no source.", details),
  );
  const foreign = obstacles.map((found): Diagnostic => ({ ...found, code: "stale-output" }));
  return [...changed, ...left, ...foreign];
}
