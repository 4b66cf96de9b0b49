// `agentc run --record`: saves the run as a case, and says how that went.

import path from "node:path";
import type { SessionStore } from "../../../runtime/stores/store.js";
import { escapeControls, oneLine } from "../../diagnostics/terminal-text.js";
import { quote } from "../../diagnostics/wording.js";
import { diskTree } from "../project/disk.js";
import { testFiles } from "../test-runner/cases.js";
import { openTestFile, type Recording, recordSession } from "../test-runner/recording/index.js";
import { findingLines } from "../test-runner/suite.js";
import { Problem } from "./report.js";
import type { Outcome } from "./run-agent.js";
import type { Terminal } from "./screen.js";

/**
 * Throws at once if the file cannot take a case, so that no run is paid for in vain. The function that it returns
 * records a run that has ended, and resolves to whether that gave a passing case.
 */
export function prepareRecording(
  target: Pick<Recording, "root" | "project" | "file">,
  agent: string,
  { screen, paint }: Terminal,
): (outcome: Outcome, store: SessionStore) => Promise<boolean> {
  const { root, project, file } = target;
  openTestFile(file, project, agent);
  const shown = path.relative(root, file).replaceAll(path.sep, "/");
  return async ({ status, sessionId = "" }, store) => {
    if (status === "paused" || status === "interrupted") {
      screen.print("The run is recorded once it has ended.");
      return false;
    }
    try {
      const { name, findings } = await recordSession({ ...target, store, key: { scope: "", id: sessionId } });
      screen.print(oneLine(`Recorded as ${quote(name)} in ${shown}.`));
      if (!testFiles(diskTree(root)).includes(shown))
        screen.print("`agentc test` runs it once it is beside the agents.");
      if (findings.length === 0) return true;
      screen.print(
        "The case fails as it stands. A case has no bindings or earlier rounds, and takes its file's stubs, which may be why:",
      );
      for (const line of findingLines(findings, paint)) screen.print(line);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      screen.print(`Nothing was recorded. ${escapeControls(error.message)}`);
    }
    return false;
  };
}
