import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { compile, renderDiagnostics } from "../../compiler/index.js";
import { callStep, finishStep, scriptedModel } from "../../runtime/testing/index.js";
import { contentOf, loadAgents } from "../support/project.js";

export const string = { type: "string" };
export const integer = { type: "integer" };
export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
export const object = (properties, more = {}) => ({ type: "object", properties, ...more });
export const content = (schema, type = "application/json", more = {}) => ({ content: { [type]: { schema, ...more } } });
export const parameter = (name, location, more = {}) => ({ name, in: location, schema: {}, ...more });

export const document = (paths, schemas = {}, openapi = "3.0.3") => ({
  openapi,
  info: { title: "Shop", version: "1" },
  paths,
  components: { schemas },
});

/** A project whose agent `clerk` has the API `shop`. */
export const shopFiles = (spec, entry = {}, settings = {}) => ({
  "agentc.yaml": { apis: { shop: { spec: "./shop.json", baseURL: "${SHOP_URL}", ...settings } } },
  "shop.json": spec,
  "agents/clerk.yaml": {
    name: "clerk",
    signature: "request:string -> reply:string",
    functions: [{ api: "shop", ...entry }],
  },
});

export const compiled = (files) =>
  compile(Object.fromEntries(Object.entries(files).map(([path, given]) => [path, contentOf(given)])));

/** The functions of `clerk`, by name. */
export function functionsOf(files) {
  const { project, diagnostics } = compiled(files);
  if (diagnostics.length > 0) throw new Error(renderDiagnostics(diagnostics));
  return Object.fromEntries(project.agents.get("clerk").functions.map((callable) => [callable.name, callable]));
}

export function sendJson(response, value, status = 200) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

/** A loopback server that records each request as it arrived. */
export async function listen(answer = (_request, response) => sendJson(response, { ok: true })) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const bytes = Buffer.concat(await incoming.toArray());
    const { method, url, headers } = incoming;
    requests.push({ method, url, headers, bytes, body: bytes.toString() });
    answer(requests.at(-1), response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** Compiles `clerk` once. The result runs it with a model that makes each `[operation, arguments]` call in turn. */
export async function shopClerk(spec, entry = { approval: false }, settings = {}) {
  const { createClerk } = await loadAgents(shopFiles(spec, entry, settings));
  return async (url, calls, { env, ...options } = {}) => {
    const steps = calls.map(([name, args]) => callStep(`shop.${name}`, args));
    const model = scriptedModel({ clerk: [...steps, finishStep({ reply: "done" })] });
    const agent = createClerk({ models: { main: model }, env: { SHOP_URL: url, ...env }, ...options });
    const events = [];
    const outcome = await agent
      .forward({ request: "Go." }, { onEvent: (event) => void events.push(event) })
      .catch((error) => error);
    const results = events
      .filter(({ type }) => type === "tool-result")
      .map(({ result, error }) => (error === undefined ? result : { error }));
    return { outcome, results, events, model };
  };
}
