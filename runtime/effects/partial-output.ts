import { Allow, parse } from "partial-json";
import type { JsonObject, JsonSchema, JsonValue } from "../contract/json.js";
import { isObject } from "../objects.js";

/** The part of a value that already has its schema's type. Half a label, or half a number, is not a value yet. */
function typedPart(schema: JsonSchema | boolean | undefined, value: JsonValue): JsonValue | undefined {
  if (typeof schema !== "object") return undefined;
  if (schema.enum) return schema.enum.includes(value) ? value : undefined;
  switch (schema.type) {
    case undefined:
      return value;
    case "array":
      if (!Array.isArray(value)) return undefined;
      return value.map((item) => typedPart(schema.items as JsonSchema, item)).filter((item) => item !== undefined);
    case "object":
      if (!isObject(value)) return undefined;
      return Object.fromEntries(
        Object.entries(value).flatMap(([name, field]) => {
          const part = typedPart(schema.properties?.[name], field);
          return name !== "__proto__" && part !== undefined ? [[name, part]] : [];
        }),
      );
    default:
      return typeof value === (schema.type === "integer" ? "number" : schema.type) ? value : undefined;
  }
}

/** Takes the arguments of `__finish__` piece by piece, and reports the output each time that it has grown. */
export function partialOutputReader(schema: JsonSchema, report: (output: JsonObject) => void): (delta: string) => void {
  let text = "";
  let parsedLength = 0;
  let reported = "{}";
  return (delta) => {
    text += delta;
    // Each parse reads the whole text, so a long one is parsed less often.
    if (text.length - parsedLength < text.length >> 7) return;
    parsedLength = text.length;
    try {
      const output = typedPart(schema, parse(text, Allow.STR | Allow.COLLECTION)) ?? {};
      const json = JSON.stringify(output);
      if (json !== reported) report(output as JsonObject);
      reported = json;
    } catch {
      // Not JSON so far. The finished call is validated, and repaired if need be.
    }
  };
}
