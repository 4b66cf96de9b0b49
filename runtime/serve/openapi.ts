// `GET /openapi.json`: every route that describes itself, once for each agent, with that agent's types.

import type { JsonSchema } from "../contract/json.js";
import { mapSubschemas, resolveReference } from "../schema/structure.js";
import type { Protocol, Route } from "./api.js";
import { type Exchange, jsonResponse } from "./exchange.js";
import type { ServedAgent } from "./served-agent.js";
import { shared, sharedSchemas, TEXT, typedSchemas } from "./wire-schemas.js";

/** An agent, with references to its types in the document. */
export interface AgentSchemas
  extends Readonly<Record<"input" | "output" | "result" | "session" | "event", JsonSchema>> {
  readonly agent: ServedAgent;
}

const ERRORS = {
  400: "The request is malformed, or its input is invalid",
  401: "The caller is not signed in",
  403: "The caller may not decide approvals",
  404: "There is no such session in the caller's scope",
  409: "The session is busy or paused, or the run was aborted",
  413: "The body is too large",
  415: "The body is not JSON",
  default: "The run or the server failed",
};

/** The document's named schemas. */
class Components {
  readonly schemas = new Map(Object.entries(sharedSchemas()));

  /** Adds a schema under a name that is free and that OpenAPI allows, and gives a reference to it. */
  add(wanted: string, build: (reference: JsonSchema) => JsonSchema): JsonSchema {
    const base = wanted.replace(/[^\w.-]/g, "_");
    let name = base;
    for (let number = 2; this.schemas.has(name); number++) name = `${base}${number}`;
    this.schemas.set(name, {});
    this.schemas.set(name, build(shared(name)));
    return shared(name);
  }

  target({ $ref }: JsonSchema): JsonSchema | undefined {
    return this.schemas.get(String($ref).replace(/.*\//, ""));
  }

  /**
   * Adds an input or output. Each recursive type that it reaches becomes a component too, since a `$ref` in the document
   * counts from the document's root. The others, such as those of `!` fields, are left out.
   */
  addSignature(name: string, root: JsonSchema): JsonSchema {
    const references = new Map<string, JsonSchema>();
    const convert = ({ $defs: _defs, $ref, ...rest }: JsonSchema): JsonSchema => {
      const converted = mapSubschemas(rest, convert);
      if (typeof $ref !== "string") return converted;
      const build = (reference: JsonSchema): JsonSchema => {
        references.set($ref, reference);
        const target = resolveReference($ref, root);
        return typeof target === "object" ? convert(target) : {};
      };
      return { ...converted, ...(references.get($ref) ?? this.add(name + $ref.replace(/.*\//, ""), build)) };
    };
    return this.add(name, () => convert(root));
  }
}

function schemasOf(agent: ServedAgent, components: Components): AgentSchemas {
  const prefix = agent.name.replace(/(?:^|[-_])(.)/g, (_, letter: string) => letter.toUpperCase());
  const input = components.addSignature(`${prefix}Input`, agent.inputSchema);
  const output = components.addSignature(`${prefix}Output`, agent.outputSchema);
  // A round's input lacks whatever `updateInputs` changed.
  const storedInput = { ...components.target(input), required: [] };
  const { result, session, event } = typedSchemas(storedInput, output);
  return {
    agent,
    input,
    output,
    result: components.add(`${prefix}Result`, () => result),
    session: components.add(`${prefix}Session`, () => session),
    event: components.add(`${prefix}Event`, () => event),
  };
}

function operationOf(route: Route, schemas: AgentSchemas): object | undefined {
  const operation = route.describe?.(schemas);
  if (!operation) return undefined;
  const { name } = schemas.agent;
  const inPath = (route.path.match(/(?<=\/:)(?!name\b)\w+/g) ?? []).map((parameter) => ({
    name: parameter,
    in: "path",
    required: true,
    schema: TEXT,
  }));
  const errors = Object.keys(ERRORS).map((status) => [status, { $ref: `#/components/responses/${status}` }]);
  return {
    ...operation,
    operationId: `${name}_${operation.operationId}`,
    tags: [name],
    parameters: [...inPath, ...(operation.parameters ?? [])],
    responses: { ...Object.fromEntries(errors), ...operation.responses },
  };
}

/** Made for each request, since the inputs that `auth` gives are left out of it. */
function documentOf({ agents, settings }: Exchange): object {
  const components = new Components();
  const paths: Record<string, Record<string, object>> = {};
  for (const agent of agents) {
    const schemas = schemasOf(agent, components);
    for (const route of settings.routes) {
      const operation = operationOf(route, schemas);
      const path = route.path.replace(":name", encodeURIComponent(agent.name)).replace(/\/:(\w+)/g, "/{$1}");
      if (operation) paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation };
    }
  }
  const content = { "application/json": { schema: shared("ErrorResponse") } };
  const responses = Object.entries(ERRORS).map(([status, description]) => [status, { description, content }]);
  return {
    openapi: "3.1.0",
    info: { title: "Agents", version: "1" },
    // Relative, since a client writes the Host header and a proxy may rewrite it.
    servers: [{ url: settings.basePath || "/" }],
    tags: agents.map(({ name, definition }) => ({ name, description: definition.description })),
    paths,
    components: { schemas: Object.fromEntries(components.schemas), responses: Object.fromEntries(responses) },
  };
}

export const openApi: Protocol = {
  routes: [{ method: "GET", path: "/openapi.json", handle: (exchange) => jsonResponse(documentOf(exchange)) }],
};
