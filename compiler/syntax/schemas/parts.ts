import type { JsonSchema } from "../../../runtime/contract/json.js";

export type Keys = { readonly [key: string]: JsonSchema };

export const text = (description: string): JsonSchema => ({ description, type: "string", pattern: "\\S" });

export const flag = (description: string): JsonSchema => ({ description, type: "boolean" });

export const choice = (description: string, values: readonly string[]): JsonSchema => ({ description, enum: values });

export const whole = (description: string, minimum: number, maximum = Number.MAX_SAFE_INTEGER): JsonSchema => ({
  description,
  type: "integer",
  minimum,
  maximum,
});

export const names = (description: string): JsonSchema => ({ description, type: "array", items: { type: "string" } });

export const textMap = (description: string): JsonSchema => ({
  description,
  type: "object",
  additionalProperties: { type: "string" },
});

export const ref = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });

export const has = (...keys: string[]): JsonSchema => ({ anyOf: keys.map((key) => ({ required: [key] })) });

/** A closed map. Messages name it by its title, which reads well after "in". */
export function map(title: string, description: string, properties: Keys, required: string[] = []): JsonSchema {
  return { title, description, type: "object", properties, required, additionalProperties: false };
}

/** The schema of the first case whose condition holds. Unlike `anyOf`, this gives the errors of one branch only. */
export function firstOf(cases: readonly (readonly [JsonSchema, JsonSchema])[], otherwise: JsonSchema): JsonSchema {
  // biome-ignore lint/suspicious/noThenProperty: `then` is a JSON Schema keyword.
  return cases.reduceRight((rest, [condition, schema]) => ({ if: condition, then: schema, else: rest }), otherwise);
}

export function file(schema: JsonSchema, definitions?: Keys): JsonSchema {
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    ...schema,
    properties: { ...schema.properties, $schema: text("The schema that an editor checks this file with.") },
    patternProperties: { "^x-": { description: "Ignored by the compiler: a place to keep YAML anchors." } },
    ...(definitions && { definitions }),
  };
}
