import { MAX_TIMEOUT_MS } from "../../../runtime/contract/limits.js";
import { hasErrors } from "../../diagnostics/reporter.js";
import { escapeControls } from "../../diagnostics/terminal-text.js";
import { diskTree } from "../project/disk.js";
import { loadProject } from "../project/load.js";
import { type ExitCode, exitAfterOutput, Problem, type ProjectOptions, report } from "../terminal/report.js";
import { readCases } from "../test-runner/read-cases.js";
import { chooseCases, runSuite } from "../test-runner/suite.js";
import { inProject } from "./filter.js";

export interface TestOptions extends ProjectOptions {
  readonly timeout?: string | undefined;
}

export async function test(filter: string | undefined, options: TestOptions): Promise<never> {
  const exitCode = await runTests(filter, options).catch((error: unknown) => {
    if (!(error instanceof Problem)) throw error;
    process.stderr.write(`error: ${escapeControls(error.message)}\n`);
    return 1;
  });
  return exitAfterOutput(exitCode);
}

async function runTests(filter: string | undefined, options: TestOptions): Promise<ExitCode> {
  const timeoutMs = Number(options.timeout);
  if (!(Number.isInteger(timeoutMs) && timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS)) {
    throw new Error("--timeout takes a whole number of milliseconds, such as 60000.");
  }
  const loaded = await loadProject(options);
  if (!loaded) return 1;
  const { root, project } = loaded;
  const { cases, diagnostics } = await readCases(diskTree(root), project);
  report(root, diagnostics);
  if (hasErrors(diagnostics)) return 1;
  const wanted = inProject(
    filter,
    root,
    cases.map(({ place }) => place.locate().file),
  );
  return runSuite(root, project, chooseCases(cases, wanted), timeoutMs);
}
