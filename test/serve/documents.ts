import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { expect } from "vitest";

/** Checks values against the schemas in an OpenAPI document. */
export function documentChecker(document) {
  const ajv = addFormats(new Ajv2020({ strict: false })).addSchema(document, "openapi");
  const problemsAt = (steps: string[], value) => {
    const pointer = steps.map((step) => encodeURIComponent(step.replaceAll("/", "~1"))).join("/");
    const check = ajv.getSchema(`openapi#/${pointer}`);
    return check(value) ? "" : `${ajv.errorsText(check.errors)} in ${JSON.stringify(value)}`;
  };
  const operationOf = (method: string, path: string) => {
    const template = path.replace(/\?.*/, "").replace(/\/sessions\/[^/]+/, "/sessions/{id}");
    return ["paths", template, method.toLowerCase()];
  };
  return {
    requestProblems: (method, path, body) =>
      problemsAt([...operationOf(method, path), "requestBody", "content", "application/json", "schema"], body),
    /** Holds a response, or each of its events, to what the document says of its route and status. */
    async checkResponse(method, path, response) {
      const operation = operationOf(method, path);
      const { responses } = document.paths[operation[1]][operation[2]];
      const status = String(response.status in responses ? response.status : "default");
      const place = responses[status].$ref?.split("/").slice(1) ?? [...operation, "responses", status];
      const type = response.headers.get("content-type");
      const text = await response.clone().text();
      const isStream = type === "text/event-stream";
      for (const json of isStream ? text.match(/(?<=^data: ).*/gm) : [text]) {
        expect(problemsAt([...place, "content", type, isStream ? "x-itemSchema" : "schema"], JSON.parse(json))).toBe(
          "",
        );
      }
    },
  };
}
