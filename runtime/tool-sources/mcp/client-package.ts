import { AgentError } from "../../api/errors.js";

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
