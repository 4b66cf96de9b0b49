// Which of an agent's inputs takes a file that came with a message.

import { propertiesOf } from "../support/unknown.js";
import type { ServedAgent } from "./served-agent.js";

export interface MediaInput {
  readonly name: string;
  readonly isList: boolean;
  /** `image` or `audio`, for an input that is meant for those alone. */
  readonly kind: string | undefined;
}

/** Those that are left for the client, required ones first. */
export function mediaInputsOf({ definition, inputSchema }: ServedAgent): MediaInput[] {
  const { required = [], properties = {} } = inputSchema;
  return (definition.media ?? [])
    .filter((name) => Object.hasOwn(properties, name))
    .sort((a, b) => Number(required.includes(b)) - Number(required.includes(a)))
    .map((name) => ({
      name,
      isList: propertiesOf(properties[name]).type === "array",
      kind: definition.mediaKinds?.[name],
    }));
}

/** The first input of the file's kind that has room, or else the first that takes any file. */
export function inputForFile(
  inputs: readonly MediaInput[],
  taken: ReadonlyMap<string, unknown>,
  mediaType: string,
): MediaInput | undefined {
  const free = inputs.filter(({ name, isList }) => isList || !taken.has(name));
  return free.find(({ kind }) => mediaType.startsWith(`${kind}/`)) ?? free.find(({ kind }) => !kind);
}
