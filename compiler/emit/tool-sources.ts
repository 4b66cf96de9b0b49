// The generated files that hold tool sources: one for each kind, with its tools' argument types.

import type { JsonSchema } from "../../runtime/contract/json.js";
import { portableKeys } from "../../runtime/schema/portable-keys.js";
import { mapSubschemas } from "../../runtime/schema/structure.js";
import type { Project } from "../model/ir.js";
import { CONFIG_FILE, LOCK_FILE } from "../model/paths.js";
import type { ToolSchemas, ToolSource, ToolSourceKind } from "../model/tool-sources.js";
import { type Identifiers, SOURCE_FILES } from "./identifiers.js";
import { OutputFile } from "./output-file.js";
import { literal, RawCode, stringLiteral } from "./text.js";
import { exportAlias } from "./types.js";

interface SourceEmitter {
  /** The files that its header names. */
  readonly origin: string;
  /** The expression that makes the runtime's `ToolSource`. */
  value(file: OutputFile, source: ToolSource): string;
}

const EMITTERS: { readonly [Kind in ToolSourceKind]: SourceEmitter } = {
  mcp: {
    origin: `${CONFIG_FILE} and ${LOCK_FILE}`,
    value: (file, source) =>
      `${file.packageValue("mcpServer", "/mcp")}(${literal({ name: source.name, transport: source.settings, tools: declaredTools(source) }, "", 80)})`,
  },
  tool: { origin: "the agents' `tool` entries", value: exportValue },
  api: {
    origin: `${CONFIG_FILE} and its OpenAPI documents`,
    value: (file, { name, settings, tools }) => {
      const operations = Object.fromEntries(tools.map((tool) => [tool.name, operationValue(tool.declared)]));
      return `${file.packageValue("openApi", "/openapi")}(${literal({ name, ...settings, operations }, "", 80)})`;
    },
  },
};

/** The entry's own `input` checks a call, so the schema is repeated only where that one is simpler or has other keys. */
function operationValue({ request, inputSchema }: ToolSchemas): object {
  const isExact = !/"(\$ref|prefixItems)"/.test(JSON.stringify(inputSchema)) && portableKeys(inputSchema).size === 0;
  return { ...request, inputSchema: isExact ? undefined : withoutDescriptions(inputSchema) };
}

function withoutDescriptions({ description: _description, ...rules }: JsonSchema): JsonSchema {
  return mapSubschemas(rules, withoutDescriptions);
}

/** The source of an AI SDK tool. It is imported when a round starts, so other agents bundle neither it nor its libraries. */
function exportValue(file: OutputFile, { name, tools }: ToolSource): string {
  const exported = tools[0]?.declared.exported;
  const imported = (from: string, member: string): string => `(await import(${stringLiteral(from)})).${member}`;
  const values = [
    exported && imported(file.userSpecifier(exported.file), exported.export),
    exported?.sdk && imported(exported.sdk, "asSchema"),
  ];
  const load = new RawCode(`async () => [${values.filter(Boolean).join(", ")}]`);
  return literal({ name, needsHandler: exported?.runner === "host" || undefined, load }, "", 80);
}

function declaredTools({ tools }: ToolSource): object {
  return Object.fromEntries(tools.map((tool) => [tool.name, tool.declared]));
}

export function sourceFiles(project: Project, identifiers: Identifiers): OutputFile[] {
  const files = new Map<ToolSourceKind, OutputFile>();
  for (const source of project.sources) {
    const { origin, value } = EMITTERS[source.kind];
    const file = files.get(source.kind) ?? new OutputFile(SOURCE_FILES[source.kind].file, project, identifiers, origin);
    files.set(source.kind, file);
    for (const tool of source.tools)
      exportAlias(file, identifiers.toolArguments(tool).name, tool.input, "give", tool.description);
    const { name } = identifiers.source(source);
    const [type, mark] = source.kind === "tool" ? ["ToolExport", ""] : ["ToolSource", "/* @__PURE__ */ "];
    file.exportValue(name, `const ${name}: ${file.coreType(type)}`, `= ${mark}${value(file, source)};`);
  }
  return [...files.values()];
}
