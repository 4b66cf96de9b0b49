// From a server's settings in agentc.yaml to a transport that reaches it.

import type { Transport } from "@modelcontextprotocol/client";
import { AgentError } from "../../api/errors.js";
import type { Environment } from "../../contract/definition.js";
import { type PrivateValues, privateHttpValues, privateStdioValues } from "../secrets.js";
import { expandSettings, type HttpSettings, type StdioSettings, type StringMap } from "../settings.js";
import { httpLink } from "./http.js";

export type TransportSettings = StdioSettings | HttpSettings;

/** A transport, stdio or HTTP, that can also say what its failures mean for a request. */
export interface Link {
  readonly transport: Transport;
  /** Explains a failure of the transport itself. The text may hold secrets. */
  explain(error: unknown): LinkFailure;
  /** Ends the session or the processes. Never rejects. */
  close(): Promise<void>;
}

export interface LinkFailure {
  readonly reason: string;
  /**
   * What became of the request: `stale` met a connection that had already ended, so a new one may work; `refused` was
   * not acted on; `unknown` may have been.
   */
  readonly outcome: "stale" | "refused" | "unknown";
  /** Whether a refusal may mean that the session had ended. */
  readonly maybeStale?: boolean;
}

export const CLIENT_PACKAGE = "@modelcontextprotocol/client";

export type ClientModule = typeof import("@modelcontextprotocol/client");
export type ClientStdioModule = typeof import("@modelcontextprotocol/client/stdio");

/** Where the official client comes from. Only a server that is a process needs its Node-only half. */
export interface ClientPackage {
  main(): Promise<ClientModule>;
  stdio(): Promise<ClientStdioModule>;
}

export const installedClient: ClientPackage = {
  async main(): Promise<ClientModule> {
    // A `try` also tells bundlers that the package is optional.
    try {
      return await import("@modelcontextprotocol/client");
    } catch (cause) {
      throw missingClient(cause);
    }
  },
  async stdio(): Promise<ClientStdioModule> {
    try {
      return await import("@modelcontextprotocol/client/stdio");
    } catch (cause) {
      throw missingClient(cause);
    }
  },
};

function missingClient(cause: unknown): AgentError {
  const message = `MCP servers need the package ${CLIENT_PACKAGE}. Install it: npm install ${CLIENT_PACKAGE}@2`;
  return new AgentError("missing-package", message, { cause });
}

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
  const owner = `The MCP server "${options.name}"`;
  const sdk = await client.main();
  if ("url" in declared) {
    const settings = expandSettings(declared, env, owner);
    return {
      sdk,
      privateValues: privateHttpValues(declared, env, headers),
      createLink: () => httpLink(sdk, settings, headers),
    };
  }
  const settings = expandSettings(declared, env, owner);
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
