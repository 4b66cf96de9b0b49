// What a listener sees of a reply while it arrives: its text and reasoning, and its typed output so far.

import type { EventBody } from "../../api/events.js";
import type { AgentDefinition } from "../../contract/definition.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { withoutFields } from "../../contract/model-view.js";
import { FINISH } from "../../contract/names.js";
import { hasType } from "../../schema/keywords.js";
import { formsOf } from "../../schema/structure.js";
import { propertiesOf } from "../../support/unknown.js";
import type { EffectContext } from "../context.js";
import { isCommentary } from "./model-rules.js";
import type { StreamPart } from "./stream.js";
import { splitThought } from "./text-reply.js";

/** The model calls whose latest attempt has sent a delta. */
const hasSent = new WeakSet<EffectContext>();

/** Tells listeners to discard the deltas of a model call, if it has sent any. */
export function retractDeltas(context: EffectContext, error: string): void {
  if (hasSent.delete(context)) context.emit({ type: "retry", attempt: context.thread.repairs + 1, delayMs: 0, error });
}

/** Takes the parts of one attempt's stream. While nobody listens it only keeps them, for a watcher that may yet come. */
export function partListener(context: EffectContext, agent: AgentDefinition): ((part: StreamPart) => void) | undefined {
  // A child's deltas reach nobody.
  if (context.thread.kind !== "root") return undefined;
  if (context.listening) return deltaSender(context, agent);
  if (!context.lateListeners) return undefined;
  const unsent: StreamPart[] = [];
  let send = (part: StreamPart): void => void unsent.push(part);
  context.lateListeners.whenWatched(() => {
    send = deltaSender(context, agent);
    for (const part of unsent.splice(0)) send(part);
  });
  return (part) => send(part);
}

/** Emits the deltas of a stream's parts. */
function deltaSender(context: EffectContext, agent: AgentDefinition): (part: StreamPart) => void {
  let finishing: { id: string | undefined; read: (delta: string) => void } | undefined;
  /** The start of the text, until it is clear what it is. */
  let held: string | undefined = "";
  let received = "";
  let sent = "";
  hasSent.delete(context);
  const send = (event: EventBody): void => {
    hasSent.add(context);
    context.emit(event);
  };
  const sendText = (delta: string, isLast: boolean): void => {
    let text = delta;
    if (held !== undefined) {
      held += delta;
      const { tag, rest } = splitThought(held);
      // Only its end can still hold the closing tag, and a long thought would be read again for every delta.
      if (tag && !rest) held = `<${tag}>${held.trimEnd().slice(-12)}`;
      if (!rest.trim() || (!isLast && "<thinking>".startsWith(rest.trimStart()))) return;
      [text, held] = [rest, undefined];
    }
    if (!text) return;
    sent += text;
    send({ type: "text-delta", text });
  };
  const commentaries = new Set<string | undefined>();
  return ({ type: given, id, delta = "", toolName, providerMetadata }) => {
    if (given === "text-start" && isCommentary(providerMetadata)) commentaries.add(id);
    const type = given === "text-delta" && commentaries.has(id) ? "reasoning-delta" : given;
    // Only a whole reply tells whether its text shows a `!` field, so `readReply` sends that.
    if (agent.internal && !type.startsWith("tool-")) return;
    if (type === "text-delta") {
      received += delta;
      sendText(delta, false);
    } else if (type === "reasoning-delta" && delta) send({ type, text: delta });
    else if (type === "finish") {
      // Reasoning with no opening tag looks like the answer until it ends.
      if (!splitThought(received).rest.startsWith(sent)) {
        retractDeltas(context, "The text began with reasoning.");
        held = received;
      }
      sendText("", true);
    } else if (type === "tool-input-start" && toolName === FINISH) {
      const report = (output: JsonObject): void => send({ type: "output-delta", output });
      // Of two, the first is accepted.
      finishing ??= { id, read: partialOutputReader(withoutFields(agent.output, agent.internal), report) };
    } else if (type === "tool-input-delta" && id === finishing?.id) finishing?.read(delta);
  };
}

/** The part of a value that already has its schema's type. Half a label, number or character is not a value yet. */
function typedPart(given: unknown, value: JsonValue, root: JsonSchema): JsonValue | undefined {
  if (typeof given !== "object") return undefined;
  const forms: JsonSchema[] = formsOf(propertiesOf(given), root).map(propertiesOf);
  const isPossible = (form: JsonSchema, part: JsonValue): boolean =>
    hasType(form, part) && (form.enum?.includes(part) ?? true);
  const fieldOf = (form: JsonSchema, name: string): unknown => form.properties?.[name] ?? form.additionalProperties;
  // An object in a union belongs to the first member that has all its fields, with labels that fit.
  const hasFields = (form: JsonSchema): boolean =>
    !form.type ||
    Object.entries(isObject(value) ? value : {}).every(([name, field]) => {
      const own = fieldOf(form, name);
      return own && isPossible(propertiesOf(own), field);
    });
  const possible = forms.filter((form) => isPossible(form, value));
  const schema = possible.length > 1 ? possible.find(hasFields) : possible[0];
  if (typeof value === "string") return schema && value.replace(/[\ud800-\udbff]$/, "");
  if (!schema?.type || typeof value !== "object" || value === null) return schema && value;
  if (Array.isArray(value)) {
    // The items after one that is left out would have the wrong indexes.
    const items = [...value.map((item) => typedPart(schema.items, item, root)), undefined];
    return items.slice(0, items.indexOf(undefined)) as JsonValue[];
  }
  const keys = propertiesOf(schema.propertyNames) as JsonSchema;
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, field]) => {
      const part = typedPart(fieldOf(schema, name), field, root);
      return name !== "__proto__" && isPossible(keys, name) && part !== undefined ? [[name, part]] : [];
    }),
  );
}

/** JSON text that is still arriving. */
class OpenJson {
  text = "";
  /** The brackets that would close it, innermost first. */
  closers = "";
  #inString = false;
  #escaped = false;
  /** Where the last whole token ends. A number is not whole until something follows it. */
  #wholeTo = 0;

  append(delta: string): void {
    for (const character of delta) {
      this.text += character;
      if (this.#escaped) this.#escaped = false;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = character === "\\";
      else if (character === "{" || character === "[") this.closers = (character === "{" ? "}" : "]") + this.closers;
      else if (character === "}" || character === "]") this.closers = this.closers.slice(1);
      if (!this.#inString && '"{[]},'.includes(character)) this.#wholeTo = this.text.length - Number(character === ",");
    }
  }

  /** Throws while the text ends in a key or an escape. */
  parse(): JsonValue {
    return JSON.parse((this.#inString ? `${this.text}"` : this.text.slice(0, this.#wholeTo)) + this.closers);
  }
}

/** Takes the arguments of `__finish__` piece by piece, and reports the output each time that it has grown. */
function partialOutputReader(schema: JsonSchema, report: (output: JsonObject) => void): (delta: string) => void {
  const json = new OpenJson();
  let parsedLength = 0;
  let parsedAt = 0;
  let reported = "{}";
  return (delta) => {
    json.append(delta);
    const { length } = json.text;
    // Each parse reads the whole text, so a long one is parsed less often, and far less while it comes in a burst.
    const isBurst = length > 4096 && Date.now() - parsedAt < 50;
    if (length - parsedLength < length >> (isBurst ? 1 : 7) && json.closers) return;
    parsedLength = length;
    try {
      const output = typedPart(schema, json.parse(), schema) ?? {};
      const text = JSON.stringify(output);
      if (text !== reported) report(output as JsonObject);
      reported = text;
    } catch {
      // A later piece makes it readable, and the finished call is validated anyway.
    }
    parsedAt = Date.now();
  };
}
