import { posix } from "node:path";
import { CONFIG_FILE } from "../../../model/paths.js";
import type { Folders } from "../../../syntax/parse-project.js";

/** yaml-language-server's `yaml.schemas` setting: which files each of the project's schemas is for. */
export function schemaAssociations({ agents, out }: Folders): { [schema: string]: string[] } {
  // Patterns are matched against a URI, in which editors differ on what they percent-encode.
  const folder = agents.replace(/[^\w./-]+/g, "*");
  const sources = (suffix: string): string => posix.join(folder, `**/*${suffix}.{yaml,yml}`);
  const schema = (kind: string): string => `./${out}/schemas/${kind}.schema.json`;
  const others = ["module", "types", "test"];
  return {
    // The server matches a pattern at any depth, so the project's own folder may be the `agents` in it.
    [schema("agent")]: [sources(""), `!*.{${others.join(",")}}.{yaml,yml}`, `!${CONFIG_FILE}`],
    ...Object.fromEntries(others.map((kind) => [schema(kind), [sources(`.${kind}`)]])),
    [schema("config")]: [CONFIG_FILE],
  };
}
