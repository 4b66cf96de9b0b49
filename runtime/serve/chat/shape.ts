// How an agent's signature meets a chat: which input takes the text, which take files, and which output is shown as text.

import type { JsonObject, JsonSchema, Media } from "../../contract/json.js";
import { propertiesOf } from "../../support/unknown.js";
import { badRequest } from "../errors.js";
import { inputForFile, type MediaInput, mediaInputsOf } from "../media-inputs.js";
import type { ServedAgent } from "../served-agent.js";
import { type ChatNote, type FilePart, type StoredFile, textOf, type UserMessage } from "./ui-messages.js";

export interface ChatShape {
  readonly textInput: string;
  /** Required ones first. */
  readonly media: readonly MediaInput[];
  readonly textOutput: string | undefined;
  /** Whether the output holds more than that text. */
  readonly isStructured: boolean;
}

function fieldOf({ properties }: JsonSchema, name: string): JsonSchema {
  return propertiesOf(properties?.[name]);
}

/** Undefined unless `auth` leaves the agent with one required input beside its media, and that is a string. */
export function shapeOf(agent: ServedAgent): ChatShape | undefined {
  const { definition, inputSchema, outputSchema } = agent;
  const media = mediaInputsOf(agent);
  const [textInput, other] = (inputSchema.required ?? []).filter((name) => !definition.media?.includes(name));
  if (textInput === undefined || other !== undefined || fieldOf(inputSchema, textInput).type !== "string") {
    return undefined;
  }
  const texts = (outputSchema.required ?? []).filter((name) => {
    const { type, format, enum: labels } = fieldOf(outputSchema, name);
    return type === "string" && !format && !labels;
  });
  const textOutput = definition.textOutput ?? (texts.length === 1 ? texts[0] : undefined);
  return {
    textInput,
    media,
    textOutput,
    isStructured: Object.keys(outputSchema.properties ?? {}).some((name) => name !== textOutput),
  };
}

function mediaOf({ mediaType: mimeType, url }: FilePart): Media {
  if (/^https?:\/\//i.test(url)) return { mimeType, url };
  const [prefix] = /^data:[^,]*;base64,/i.exec(url) ?? [];
  const data = prefix === undefined ? undefined : url.slice(prefix.length);
  if (data !== undefined && !/[^A-Za-z\d+/=]/.test(data)) return { mimeType, data };
  throw badRequest("A file's url must be a data URL in base64, or an http or https one.");
}

/** A message as the agent's input, and as it is kept. Each file goes to the first input of its kind that has room. */
export function inputOf(shape: ChatShape, message: UserMessage): { input: JsonObject; note: ChatNote } {
  const input: JsonObject = { [shape.textInput]: textOf(message) };
  const taken = new Map<string, Media[]>();
  const place = (file: FilePart): StoredFile => {
    const target = inputForFile(shape.media, taken, file.mediaType);
    if (!target) throw badRequest(`This agent takes no ${taken.size > 0 ? "more files" : "files"} of this type.`);
    const { name, isList } = target;
    const [media, list] = [mediaOf(file), taken.get(name) ?? []];
    taken.set(name, list);
    input[name] = isList ? list : media;
    const { url: _url, ...rest } = file;
    return { ...rest, input: name, index: list.push(media) - 1 };
  };
  const parts = message.parts.map((part) => (part.type === "file" ? place(part) : part));
  return { input, note: { chatMessage: { ...message, parts } } };
}

/** A kept message with its files' data. Without a note, it is made from the round's input. */
export function messageOf(shape: ChatShape, id: string, note: ChatNote | undefined, input: JsonObject): UserMessage {
  const filesIn = (name: string): FilePart[] =>
    ([input[name] ?? []].flat() as Media[]).map((media) => ({
      type: "file",
      mediaType: media.mimeType,
      url: "url" in media ? media.url : `data:${media.mimeType};base64,${media.data}`,
    }));
  const files = new Map(shape.media.map(({ name }) => [name, filesIn(name)]));
  if (!note) {
    const text = String(input[shape.textInput] ?? "");
    return { id, role: "user", parts: [...[...files.values()].flat(), { type: "text", text }] };
  }
  const parts = note.chatMessage.parts.flatMap((part): UserMessage["parts"] => {
    if (part.type === "text") return [part];
    const { input: name, index, ...rest } = part;
    const file = files.get(name)?.[index];
    return file ? [{ ...rest, url: file.url }] : [];
  });
  return { ...note.chatMessage, parts };
}
