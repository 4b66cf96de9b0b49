// A client's message as an agent's input, or as the reply to a paused task.

import type { Message, Part } from "@a2a-js/sdk";
import { ContentTypeNotSupportedError } from "@a2a-js/sdk/errors";
import type { Decision, InputRequest } from "../../api/sessions.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue, type Media } from "../../contract/json.js";
import { propertiesOf } from "../../support/unknown.js";
import { type FoundRound, roundId } from "../delegation.js";
import { badRequest, checkedValue } from "../errors.js";
import { inputForFile, mediaInputsOf } from "../media-inputs.js";
import { normalizeReply, typedAnswer } from "../questions.js";
import type { Replies, ServedAgent } from "../served-agent.js";
import { mapOf, object } from "../wire-schemas.js";

interface Content {
  /** The text parts, joined. */
  readonly text: string | undefined;
  /** The data parts, merged. */
  readonly data: JsonObject;
  /** Each with the input that its part's metadata names. */
  readonly files: readonly { readonly media: Media; readonly input: unknown }[];
}

function contentOf(parts: readonly Part[]): Content {
  const texts: string[] = [];
  const fields: [string, JsonValue][][] = [];
  const files: Content["files"][number][] = [];
  for (const { content, mediaType, metadata } of parts) {
    if (!content) throw badRequest("Each part needs text, data, raw or url.");
    if (content.$case === "text") texts.push(content.value);
    else if (content.$case === "data") {
      if (!isObject(content.value)) throw badRequest("A data part must hold an object.");
      fields.push(Object.entries(content.value));
    } else {
      if (!mediaType) throw badRequest("A file part needs a mediaType.");
      const source = content.$case === "url" ? { url: content.value } : { data: content.value.toString("base64") };
      files.push({ media: { mimeType: mediaType, ...source }, input: metadata?.input });
    }
  }
  return { text: texts.length > 0 ? texts.join("\n") : undefined, data: Object.fromEntries(fields.flat()), files };
}

function parsed(text: string): JsonValue | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The inputs that a text gives: the one string that is still open or, where there is none, those of a JSON object. */
function textInputs({ properties = {}, required = [] }: JsonSchema, given: JsonObject, text: string): JsonObject {
  const open = Object.keys(properties).filter((name) => !Object.hasOwn(given, name));
  const needed = open.filter((name) => required.includes(name));
  const [name, ...others] =
    needed.length > 0 ? needed : open.filter((one) => propertiesOf(properties[one]).type === "string");
  if (name !== undefined && others.length === 0 && propertiesOf(properties[name]).type === "string")
    return { [name]: text };
  const value = parsed(text);
  if (isObject(value)) return value;
  // Every message has a part, and for an agent with no inputs a text is only the signal to start.
  if (Object.keys(properties).length === 0) return {};
  const names = Object.keys(properties).join(", ");
  throw new ContentTypeNotSupportedError(
    `No one input is left for the text. Send a data part. The inputs are ${names}.`,
  );
}

/** A file goes to the input that its part's metadata names, or else to one that fits it. */
function fileInputs(agent: ServedAgent, { data, files }: Content): JsonObject {
  const inputs = mediaInputsOf(agent).filter(({ name }) => !Object.hasOwn(data, name));
  const taken = new Map<string, Media | Media[]>();
  const namedFirst = files.toSorted((a, b) => Number(a.input === undefined) - Number(b.input === undefined));
  for (const { media, input } of namedFirst) {
    const allowed = inputs.filter(({ name }) => (input ?? name) === name);
    const target = inputForFile(allowed, taken, media.mimeType);
    if (!target) throw new ContentTypeNotSupportedError("The agent has no input left for a file of this type.");
    const list = taken.get(target.name);
    if (Array.isArray(list)) list.push(media);
    else taken.set(target.name, target.isList ? [media] : media);
  }
  return Object.fromEntries(taken);
}

export function inputOf(agent: ServedAgent, { parts }: Message): JsonObject {
  const content = contentOf(parts);
  const given = { ...content.data, ...fileInputs(agent, content) };
  return content.text === undefined ? given : { ...textInputs(agent.inputSchema, given, content.text), ...given };
}

/** The decision that a text makes, if it is one plain word. */
function decisionOf({ kind }: InputRequest, text = ""): Decision | undefined {
  const word = normalizeReply(text);
  if (kind === "outcome-unknown") return word === "retry" ? word : undefined;
  if (["yes", "approve", "approved"].includes(word)) return true;
  return ["no", "deny", "denied"].includes(word) ? false : undefined;
}

/** A reply that names no request, which can only be to the one that is open. */
function soleReply(request: InputRequest, { text, data }: Content): object | undefined {
  const { id, kind } = request;
  const hasData = Object.keys(data).length > 0;
  if (kind === "clarification") {
    const answer = hasData || text === undefined ? data.answer : (typedAnswer(request, text) ?? { text });
    return answer === undefined ? undefined : { answers: { [id]: answer } };
  }
  if (hasData) return { decisions: { [id]: data } };
  const decision = decisionOf(request, text);
  return decision === undefined ? undefined : { decisions: { [id]: decision } };
}

const REPLIES = object({}, { answers: mapOf({}), decisions: mapOf({}) });

export function repliesOf(round: FoundRound, { parts }: Message): Replies {
  const content = contentOf(parts);
  if (content.files.length > 0) throw new ContentTypeNotSupportedError("A reply to a paused task takes no file.");
  const [request, ...others] = round.requests;
  const namesRequests = "answers" in content.data || "decisions" in content.data;
  const given = namesRequests ? content.data : request && others.length === 0 && soleReply(request, content);
  const replies = checkedValue(REPLIES, given || {}, "invalid-request", "The reply") as Replies;
  if (Object.keys({ ...replies.answers, ...replies.decisions }).length > 0) return replies;
  const form = 'Reply with a data part { "answers", "decisions" }, by request id, or cancel it.';
  throw badRequest(`The task ${roundId(round)} is waiting for input. ${form}`);
}
