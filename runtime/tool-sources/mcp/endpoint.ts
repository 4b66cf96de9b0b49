import { AgentError } from "../../api/errors.js";
import type { Environment } from "../../contract/definition.js";
import { expandEnvironment } from "../../contract/environment.js";
import { type ClientModule, type ClientPackage, installedClient } from "./client-package.js";
import type { StringMap, TransportSettings } from "./config.js";
import { httpLink } from "./http.js";
import type { Link } from "./link.js";
import { type PrivateValues, privateHttpValues, privateStdioValues } from "./secrets.js";

export interface EndpointOptions {
  readonly name: string;
  readonly transport: TransportSettings;
  readonly env: Environment;
  /** They replace declared headers of the same name. */
  readonly headers?: StringMap;
  readonly projectRoot?: string;
  readonly client?: ClientPackage;
}

/** A server's settings with their variables read: all that is needed to reach it. */
export interface Endpoint {
  readonly sdk: ClientModule;
  readonly privateValues: PrivateValues;
  createLink(): Link;
}

export async function resolveEndpoint(options: EndpointOptions): Promise<Endpoint> {
  const { transport: declared, env, headers = {}, client = installedClient } = options;
  const sdk = await client.main();
  if ("url" in declared) {
    const settings = expand(declared, options);
    return {
      sdk,
      privateValues: privateHttpValues(declared, env, headers),
      createLink: () => httpLink(sdk, settings, headers),
    };
  }
  const settings = expand(declared, options);
  // Loaded here, so that HTTP servers work where there are no processes.
  const { StdioLink, isPath, workingDirectory } = await import("./stdio.js");
  const { getDefaultEnvironment } = await client.stdio();
  const cwd = workingDirectory(settings, options.projectRoot);
  const launch = {
    command: settings.command,
    args: settings.args ?? [],
    cwd,
    env: { ...getDefaultEnvironment(), ...settings.env },
  };
  return {
    sdk,
    privateValues: privateStdioValues(declared, env, (value) => isPath(cwd, value)),
    createLink: () => new StdioLink(sdk, launch),
  };
}

function expand<Settings>(declared: Settings, { name, env }: EndpointOptions): Settings {
  const { value, missing } = expandEnvironment(declared, env);
  if (missing.length === 0) return value;
  const variables =
    missing.length === 1 ? `variable ${missing[0]}, which is` : `variables ${missing.join(", ")}, which are`;
  throw new AgentError("missing-variable", `The MCP server "${name}" needs the environment ${variables} not set.`);
}
