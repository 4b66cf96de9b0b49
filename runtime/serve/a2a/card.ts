// An agent's card. It is made for each request, since the inputs that `auth` gives are left out of it.

import { summaryOf, withUsedTypes } from "../delegation.js";
import type { Exchange } from "../exchange.js";
import { mediaInputsOf } from "../media-inputs.js";
import type { A2aOptions } from "./protocol.js";

export function cardOf({ agent, url, settings }: Exchange, { origin = url.origin, card }: A2aOptions): object {
  const { name, definition } = agent;
  const description = summaryOf(agent);
  const input = withUsedTypes(agent.inputSchema);
  const fileTypes = new Set(mediaInputsOf(agent).map(({ kind = "*" }) => `${kind}/*`));
  const modes = {
    inputModes: ["application/json", "text/plain", ...fileTypes],
    outputModes: ["application/json", ...(definition.textOutput === undefined ? [] : ["text/plain"])],
  };
  // A card has no field for types.
  const signature = {
    uri: "urn:agentc:signature",
    description: "JSON Schemas of the data part that the agent takes, and of the one that it gives.",
    required: false,
    params: { inputSchema: input, outputSchema: withUsedTypes(agent.outputSchema) },
  };
  const endpoint = new URL(`${settings.basePath}/agents/${encodeURIComponent(name)}/a2a`, origin);
  return {
    name,
    description,
    version: "1",
    supportedInterfaces: [{ url: endpoint.href, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: { streaming: true, pushNotifications: false, extensions: [signature] },
    defaultInputModes: modes.inputModes,
    defaultOutputModes: modes.outputModes,
    skills: [{ id: name, name, description, tags: [name], ...modes }],
    ...card,
  };
}
