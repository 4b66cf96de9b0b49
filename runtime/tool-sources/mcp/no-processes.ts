// The `browser` field of package.json puts this in the place of stdio.ts, which no bundle for a Worker could hold.

import { AgentError } from "../../api/errors.js";

throw new AgentError("mcp-failed", "An MCP server with a command needs Node. Here, only one with a url can be used.");
