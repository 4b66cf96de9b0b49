// The generated files that hold tool sources: one for each kind, with its tools' argument types.

import type { Project } from "../model/ir.js";
import { CONFIG_FILE, LOCK_FILE } from "../model/paths.js";
import type { SourceKind, ToolSource } from "../model/tool-sources.js";
import { type Identifiers, SOURCE_FILES } from "./identifiers.js";
import { OutputFile } from "./output-file.js";
import { literal } from "./text.js";
import { exportAlias } from "./types.js";

interface SourceEmitter {
  /** The files that its header names. */
  readonly origin: string;
  /** The expression that makes the runtime's `ToolSource`. */
  value(file: OutputFile, source: ToolSource): string;
}

const EMITTERS: { readonly [Kind in SourceKind]: SourceEmitter } = {
  mcp: {
    origin: `${CONFIG_FILE} and ${LOCK_FILE}`,
    value: (file, source) =>
      `${file.packageValue("mcpServer", "/mcp")}(${literal({ name: source.name, transport: source.settings, tools: declaredTools(source) }, "", 80)})`,
  },
};

function declaredTools({ tools }: ToolSource): object {
  return Object.fromEntries(tools.map((tool) => [tool.name, tool.declared]));
}

export function sourceFiles(project: Project, identifiers: Identifiers): OutputFile[] {
  const files = new Map<SourceKind, OutputFile>();
  for (const source of project.sources) {
    const { origin, value } = EMITTERS[source.kind];
    const file = files.get(source.kind) ?? new OutputFile(SOURCE_FILES[source.kind].file, project, identifiers, origin);
    files.set(source.kind, file);
    for (const tool of source.tools)
      exportAlias(file, identifiers.toolArguments(tool).name, tool.input, "give", tool.description);
    const { name } = identifiers.source(source);
    file.exportValue(
      name,
      `const ${name}: ${file.coreType("ToolSource")}`,
      `= /* @__PURE__ */ ${value(file, source)};`,
    );
  }
  return [...files.values()];
}
