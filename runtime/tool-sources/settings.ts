// How agentc.yaml says that a source is reached. Its strings may hold `${NAME}`.

import { AgentError } from "../api/errors.js";
import type { Environment } from "../contract/definition.js";
import { expandEnvironment } from "../contract/environment.js";

export interface StringMap {
  readonly [name: string]: string;
}

/** A server that runs as a child process. */
export interface StdioSettings {
  readonly command: string;
  readonly args?: readonly string[];
  readonly env?: StringMap;
  /** Relative to the project root, which is the default. */
  readonly cwd?: string;
}

/** A server that is reached over HTTP. */
export interface HttpSettings {
  readonly url: string;
  readonly headers?: StringMap;
}

/** The settings with their variables read. `owner` starts the message about those that are not set. */
export function expandSettings<Settings>(declared: Settings, env: Environment, owner: string): Settings {
  const { value, missing } = expandEnvironment(declared, env);
  if (missing.length === 0) return value;
  const variables =
    missing.length === 1 ? `variable ${missing[0]}, which is` : `variables ${missing.join(", ")}, which are`;
  throw new AgentError("missing-variable", `${owner} needs the environment ${variables} not set.`);
}
