import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../contract/json.js";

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

/** JSON text that is still arriving. */
class OpenJson {
  text = "";
  /** The brackets that would close it, innermost first. */
  closers = "";
  private inString = false;
  private escaped = false;
  /** Where the last whole token ends. A number is not whole until something follows it. */
  private wholeTo = 0;

  append(delta: string): void {
    for (const character of delta) {
      this.text += character;
      if (this.escaped) this.escaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.escaped = character === "\\";
      else if (character === "{" || character === "[") this.closers = (character === "{" ? "}" : "]") + this.closers;
      else if (character === "}" || character === "]") this.closers = this.closers.slice(1);
      if (!this.inString && '"{[]},'.includes(character)) this.wholeTo = this.text.length - Number(character === ",");
    }
  }

  /** Throws while the text ends in a key or an escape. */
  parse(): JsonValue {
    return JSON.parse((this.inString ? `${this.text}"` : this.text.slice(0, this.wholeTo)) + this.closers);
  }
}

/** Takes the arguments of `__finish__` piece by piece, and reports the output each time that it has grown. */
export function partialOutputReader(schema: JsonSchema, report: (output: JsonObject) => void): (delta: string) => void {
  const json = new OpenJson();
  let parsedLength = 0;
  let reported = "{}";
  return (delta) => {
    json.append(delta);
    const { length } = json.text;
    // Each parse reads the whole text, so a long one is parsed less often.
    if (length - parsedLength < length >> 7 && json.closers) return;
    parsedLength = length;
    try {
      const output = typedPart(schema, json.parse()) ?? {};
      const text = JSON.stringify(output);
      if (text !== reported) report(output as JsonObject);
      reported = text;
    } catch {
      // A later piece makes it readable, and the finished call is validated anyway.
    }
  };
}
