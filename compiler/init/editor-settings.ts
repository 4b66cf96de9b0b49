import { posix } from "node:path";
import { CONFIG_FILE } from "../paths.js";
import type { Folders } from "../syntax/parse-project.js";

/** A folder's name as a pattern that matches only itself, in a glob or an ignore file. */
export function literalPattern(folder: string): string {
  return folder.replace(/[*?[\]{}()]|^[!#]/g, "\\$&");
}

/** yaml-language-server's `yaml.schemas` setting: which files each of the project's schemas is for. */
export function schemaAssociations({ agents, out }: Folders): { [schema: string]: string[] } {
  const sources = (suffix: string): string => posix.join(literalPattern(agents), `**/*${suffix}.{yaml,yml}`);
  const schema = (kind: string): string => `./${out}/schemas/${kind}.schema.json`;
  const others = ["module", "types", "test"];
  return {
    // The server matches a pattern at any depth, so the project's own folder may be the `agents` in it.
    [schema("agent")]: [sources(""), `!*.{${others.join(",")}}.{yaml,yml}`, `!${CONFIG_FILE}`],
    ...Object.fromEntries(others.map((kind) => [schema(kind), [sources(`.${kind}`)]])),
    [schema("config")]: [CONFIG_FILE],
  };
}
