import { MAX_TIMEOUT_MS } from "../../../runtime/contract/limits.js";
import { hasErrors } from "../../diagnostics/reporter.js";
import { diskTree } from "../project/disk.js";
import { loadProject } from "../project/load.js";
import { type ExitCode, exitAfterSuite, type ProjectOptions, report } from "../terminal/report.js";
import { readCases } from "../test-runner/read-cases.js";
import { chooseCases, runSuite } from "../test-runner/suite.js";
import { projectFilter, wholeNumber } from "./flags.js";

export interface TestOptions extends ProjectOptions {
  readonly timeout?: string | undefined;
}

export function test(filter: string | undefined, options: TestOptions): Promise<never> {
  return exitAfterSuite(runTests(filter, options));
}

async function runTests(filter: string | undefined, options: TestOptions): Promise<ExitCode> {
  const timeoutMs = wholeNumber("--timeout", options.timeout, 1, MAX_TIMEOUT_MS);
  const loaded = await loadProject(options);
  if (!loaded) return 1;
  const { root, project } = loaded;
  const { cases, diagnostics } = readCases(diskTree(root), project);
  report(root, diagnostics);
  if (hasErrors(diagnostics)) return 1;
  const files = cases.map(({ file }) => file);
  return runSuite(root, project, chooseCases(cases, projectFilter(filter, root, files)), timeoutMs);
}
