import type { McpServer, NamedType, Preset, SharedModule } from "../model/ir.js";
import { CONFIG_FILE, LOCK_FILE } from "../model/paths.js";
import { exportFunctionTypes } from "./functions.js";
import { fileOf, type Identifiers, MCP_FILE, MODELS_FILE, TYPES_FILE } from "./identifiers.js";
import { OutputFile } from "./output-file.js";
import { Code, literal, propertyName, stringLiteral } from "./text.js";
import { exportAlias, exportNamedTypes } from "./types.js";

export function typesFile(types: readonly NamedType[], identifiers: Identifiers): OutputFile {
  const file = new OutputFile(TYPES_FILE, identifiers);
  exportNamedTypes(file, types);
  return file;
}

export function moduleFile(module: SharedModule, identifiers: Identifiers): OutputFile {
  const file = new OutputFile(fileOf("modules", module.name), identifiers, module.file);
  exportNamedTypes(file, module.types);
  for (const declared of module.functions) {
    const anyAgent = file.coreType("JsonObject");
    exportFunctionTypes(file, declared, { input: anyAgent, context: anyAgent });
  }
  return file;
}

export function modelsFile(presets: readonly Preset[], identifiers: Identifiers): OutputFile {
  const file = new OutputFile(MODELS_FILE, identifiers, CONFIG_FILE);
  const keys = presets.map(({ name }) => `  readonly ${propertyName(name)}: ${file.coreType("ModelPreset")};\n`);
  const values = presets.map(({ name, ...preset }) => {
    const load = new Code(`() => import(${stringLiteral(preset.package)})`);
    return `  ${propertyName(name)}: ${literal({ ...preset, load }, "  ", name.length + 2)},\n`;
  });
  file.exportValue("models", `const models: {\n${keys.join("")}} = {\n${values.join("")}};`);
  return file;
}

export function mcpFile(servers: readonly McpServer[], identifiers: Identifiers): OutputFile {
  const file = new OutputFile(MCP_FILE, identifiers, `${CONFIG_FILE} and ${LOCK_FILE}`);
  for (const { name, transport, tools } of servers) {
    for (const tool of tools) exportAlias(file, identifiers.toolArguments(tool).name, tool.input, tool.description);
    const value = { name, transport, tools: Object.fromEntries(tools.map((tool) => [tool.name, tool.locked])) };
    const call = `/* @__PURE__ */ ${file.packageValue("mcpServer", "/mcp")}(${literal(value, "", 80)})`;
    const constant = identifiers.server(name).name;
    file.exportValue(constant, `const ${constant}: ${file.coreType("ToolServer")} = ${call};`);
  }
  return file;
}
