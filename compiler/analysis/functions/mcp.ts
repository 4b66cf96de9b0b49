import { fingerprint, portableKeys } from "../../../runtime/schema/portable-keys.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import { defined, fieldsOf, type McpServer, type McpTool, type Project } from "../../model/ir.js";
import { CONFIG_FILE, compareText, LOCK_FILE } from "../../model/paths.js";
import { type EntryDeclaration, isList, itemsOf, type LockedTool } from "../../syntax/declarations.js";
import type { ParsedProject } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import type { List } from "../../syntax/schemas/parts.js";
import type { Config } from "../config.js";
import { toolInput, UnsupportedSchema } from "./mcp-schema.js";
import { approving, fillsOf, knownNames, type Member } from "./members.js";

/**
 * A tool's name in the characters that providers allow. One in another script gets a suffix made from the whole name if
 * no Latin letter is left, or if too little is left to tell it from the server's other tools.
 */
function functionName(name: string, all: readonly string[]): string {
  const plain = (text: string): string => text.replace(/[^\w-]/gu, "_");
  if (/^\p{ASCII}*$/u.test(name)) return plain(name);
  const isDistinct = /[a-z]/i.test(name) && !all.some((other) => other !== name && plain(other) === plain(name));
  if (isDistinct) return plain(name);
  return [...(name.match(/[a-z][a-z\d]*/gi) ?? ["tool"]), fingerprint(name)].join("_");
}

/** Turns `mcp` entries into functions, from the lock file alone. */
export class LockedTools {
  readonly #used = new Map<string, Map<string, McpTool>>();
  readonly #project: ParsedProject;
  readonly #config: Config;
  readonly #reporter: Reporter;

  constructor(project: ParsedProject, config: Config, reporter: Reporter) {
    this.#project = project;
    this.#config = config;
    this.#reporter = reporter;
  }

  /** The servers and tools that entries have asked for. */
  get servers(): McpServer[] {
    return [...this.#config.mcpServers].flatMap(([name, transport]) => {
      const tools = [...(this.#used.get(name)?.values() ?? [])].sort((a, b) => compareText(a.name, b.name));
      return tools.length > 0 ? [{ name, transport, tools }] : [];
    });
  }

  get declared(): Project["declaredServers"] {
    return Array.from(this.#config.mcpServers.keys(), (server) => {
      const locked = this.#project.lock?.data.servers?.[server]?.tools ?? [];
      const members = locked.flatMap((tool) =>
        tool?.name ? [{ name: tool.name, description: tool.description }] : [],
      );
      return { name: server, members: members.sort((a, b) => compareText(a.name, b.name)) };
    });
  }

  members(server: string, entry: EntryDeclaration, place: Place): Member[] | undefined {
    const locked = this.#lockedTools(server, place.at("mcp"));
    if (!locked) return undefined;
    const listed = (key: string, list: List<string>, known: string[]): Set<string> =>
      knownNames(list, place.at(key), known, `The server ${quote(server)}`, this.#reporter);
    const all = locked.map(([{ name = "" }]) => name);
    const only = entry.only && listed("only", entry.only, all);
    const approval = isList(entry.approval) ? listed("approval", entry.approval, all) : undefined;
    const idempotent =
      typeof entry.idempotent === "object" ? listed("idempotent", entry.idempotent, all) : entry.idempotent;
    const tools = locked
      .filter(([{ name = "" }]) => only?.has(name) ?? true)
      .flatMap(([tool, at]) => this.#tool(server, tool, at, place.at("mcp")))
      .sort((a, b) => compareText(a.name, b.name));
    const fills = fillsOf(entry, place);
    // `inputs` may name an argument as the server does, or as the model sees it.
    const keyOf = (tool: McpTool, argument: string): string =>
      portableKeys(tool.locked.inputSchema).get(argument) ?? argument;
    const takes = (tool: McpTool, argument: string): boolean =>
      Object.hasOwn(tool.input.properties ?? {}, keyOf(tool, argument));
    for (const { argument, place: at } of fills.filter((fill) => !tools.some((tool) => takes(tool, fill.argument)))) {
      const known = new Set(tools.flatMap((tool) => fieldsOf(tool.input).map((field) => field.name)));
      this.#reporter.report("unknown-variable", at.key, `None of these tools has an argument ${quote(argument)}.`, {
        hint: () => suggest(argument, known, "They take no arguments."),
      });
    }
    const members = tools.map(
      (tool): Member => ({
        callable: {
          target: { kind: "mcp", server, tool },
          name: functionName(tool.name, all),
          namespace: server.replaceAll(".", "_"),
          description: tool.description,
          input: tool.input,
          approval: approval?.has(tool.name) ? "required" : undefined,
          idempotent: (typeof idempotent === "object" ? idempotent.has(tool.name) : idempotent) || undefined,
          timeoutMs: entry.timeoutMs,
        },
        place: place.at("mcp"),
        fills: fills
          .filter(({ argument }) => takes(tool, argument))
          .map((fill) => ({ ...fill, argument: keyOf(tool, fill.argument) })),
        isTyped: true,
      }),
    );
    return members.map(approving(entry, place));
  }

  #lockedTools(server: string, reference: Place): [LockedTool, Place][] | undefined {
    const { config, lock } = this.#project;
    if (!this.#config.mcpServers.has(server)) {
      if (config.place.at("mcpServers").at(server).isDamaged) return undefined;
      this.#reporter.report("unknown-server", reference, `There is no MCP server ${quote(server)}.`, {
        hint: () =>
          suggest(server, this.#config.mcpServers.keys(), `Declare it under \`mcpServers\` in ${CONFIG_FILE}.`),
      });
      return undefined;
    }
    if (lock?.place.isDamaged) return undefined;
    const servers = lock?.data.servers ?? {};
    if (lock && Object.hasOwn(servers, server)) {
      return itemsOf(servers[server]?.tools, lock.place.at("servers").at(server).at("tools"));
    }
    this.#reporter.report("missing-lock", reference, `The tools of ${quote(server)} are not in ${LOCK_FILE}.`, {
      hint: "Run `agentc mcp sync`, and check the file in.",
    });
    return undefined;
  }

  #tool(server: string, locked: LockedTool, at: Place, reference: Place): McpTool[] {
    const { name = "", description, inputSchema = {}, outputSchema } = locked;
    const used = this.#used.get(server) ?? new Map<string, McpTool>();
    this.#used.set(server, used);
    try {
      const tool = used.get(name) ?? {
        name,
        description: description?.trim() ? description : name,
        input: toolInput(inputSchema),
        locked: defined({ inputSchema, outputSchema }),
      };
      used.set(name, tool);
      return [tool];
    } catch (error) {
      if (!(error instanceof UnsupportedSchema)) throw error;
      this.#reporter.report(
        "unsupported-schema",
        reference,
        `The schema of the tool ${quote(name)} ${error.message}.`,
        {
          hint: "Leave this tool out by listing the others under `only`.",
          related: [[at.at("inputSchema"), "its schema"]],
        },
      );
      return [];
    }
  }
}
