// How `test` and `eval` end. They run the user's code in this process, and must not pass because of what that does.

import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { redact, secretsIn } from "../../../runtime/contract/credentials.js";
import { describeError } from "../../../runtime/support/unknown.js";
import { exitAfterOutput, Problem, printError } from "../terminal/report.js";

function failEarlyExit(): void {
  printError("The process was ended before the run had finished, as by `process.exit()` in a handler.");
  process.exitCode ||= 1;
}

async function strayError(): Promise<never> {
  const [error] = await once(process, "uncaughtException");
  // Any that follow while the output is flushed would end the process with a trace.
  process.on("uncaughtException", () => undefined);
  const said = redact(describeError(error), secretsIn({}));
  throw new Problem("stray-error", `Your code threw outside any call, as a promise that nobody awaits does: ${said}`);
}

/**
 * Exits with the code that a run of tests or evals resolves to. A `Problem` that stops the run counts as a failure, with
 * the code 1, unless it is wrong usage.
 */
export async function exitAfterSuite(suite: Promise<number>): Promise<never> {
  process.on("exit", failEarlyExit);
  // Node reports a rejection only once the event loop turns, which a scripted run may never let it do.
  const code = await Promise.race([suite.then(setImmediate), strayError()])
    .catch((error: unknown) => {
      if (!(error instanceof Problem) || error.code === "invalid-options") throw error;
      printError(error.message);
      return 1;
    })
    .finally(() => process.off("exit", failEarlyExit));
  return exitAfterOutput(code);
}
