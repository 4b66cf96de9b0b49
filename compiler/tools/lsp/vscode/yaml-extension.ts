// Red Hat's YAML extension would repeat agentc's errors and completions from the schemas that `agentc init` sets up.
// A schema that another extension contributes wins over the settings, so it gets an empty one for agentc's files.

import fs from "node:fs";
import path from "node:path";
import { extensions, Uri } from "vscode";
import { parseDocument } from "yaml";
import { CONFIG_FILE, isWithin } from "../../../model/paths.js";
import { findUpward } from "../../project/disk.js";
import { installationOf } from "../installation.js";

interface YamlExtension {
  registerContributor(scheme: string, schemaOf: (uri: string) => string | undefined, contentOf: () => string): boolean;
}

export async function withholdSchemas(): Promise<void> {
  const yaml = await extensions.getExtension<YamlExtension>("redhat.vscode-yaml")?.activate();
  yaml?.registerContributor(
    "agentc",
    (uri) => (isServed(Uri.parse(uri)) ? "agentc://schemas/empty.json" : undefined),
    () => "{}",
  );
}

/** Whether a file is the settings or a source of a project that has a language server. */
function isServed({ scheme, fsPath }: Uri): boolean {
  const root = scheme === "file" ? findUpward(path.dirname(fsPath), CONFIG_FILE) : undefined;
  if (root === undefined || installationOf(root) === undefined) return false;
  const folder = parseDocument(fs.readFileSync(path.join(root, CONFIG_FILE), "utf8")).get("agents");
  const file = path.relative(root, fsPath).replaceAll(path.sep, "/");
  return file === CONFIG_FILE || isWithin(file, path.posix.join(typeof folder === "string" ? folder : "agents", "."));
}
