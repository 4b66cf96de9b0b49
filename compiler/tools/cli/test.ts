import { MAX_TIMEOUT_MS } from "../../../runtime/contract/limits.js";
import { hasErrors } from "../../diagnostics/reporter.js";
import { agentOfFile } from "../../model/paths.js";
import type { SourceTree } from "../../model/source-tree.js";
import { parseFile } from "../../syntax/parse.js";
import { diskTree } from "../project/disk.js";
import { loadProject } from "../project/load.js";
import { loadAgents } from "../project/load-part.js";
import { type ExitCode, type ProjectOptions, report } from "../terminal/report.js";
import { filterMatcher, testFiles } from "../test-runner/cases.js";
import { readCases } from "../test-runner/read-cases.js";
import { chooseCases, runSuite } from "../test-runner/suite.js";
import { projectFilter, wholeNumber } from "./flags.js";
import { exitAfterSuite } from "./suite-exit.js";

export interface TestOptions extends ProjectOptions {
  readonly timeout?: string | undefined;
}

export function test(filter: string | undefined, options: TestOptions): Promise<never> {
  return exitAfterSuite(runTests(filter, options));
}

async function runTests(filter: string | undefined, options: TestOptions): Promise<ExitCode> {
  const timeoutMs = wholeNumber("--timeout", options.timeout, 1, MAX_TIMEOUT_MS);
  let matching: Map<string, string> | undefined;
  const testedAgents = (tree: SourceTree, root: string): string[] | undefined => {
    matching = agentsByMatchingFile(tree, root, filter);
    return matching.size > 0 ? [...matching.values()] : undefined;
  };
  const loaded = await (filter === undefined ? loadProject(options) : loadAgents(testedAgents, options));
  if (!loaded) return 1;
  const { root, project } = loaded;
  const { cases, diagnostics } = readCases(
    diskTree(root),
    project,
    project.omitted && matching && [...matching.keys()],
  );
  report(root, diagnostics);
  if (hasErrors(diagnostics)) return 1;
  const files = cases.map(({ file }) => file);
  return runSuite(root, project, chooseCases(cases, projectFilter(filter, root, files)), timeoutMs);
}

/** The agent of each test file in which the filter may choose a case. A file with mistakes may hide one. */
function agentsByMatchingFile(tree: SourceTree, root: string, filter: string | undefined): Map<string, string> {
  const files = testFiles(tree);
  const holds = filterMatcher(projectFilter(filter, root, files) ?? "");
  return new Map(
    files.flatMap((file) => {
      const { data, diagnostics } = parseFile("test", file, tree.read(file) ?? "");
      const { agent = agentOfFile(file), cases = [] } = data;
      const isChosen = diagnostics.length > 0 || [file, agent, ...cases.map((one) => one?.name)].some(holds);
      return isChosen ? [[file, agent] as const] : [];
    }),
  );
}
