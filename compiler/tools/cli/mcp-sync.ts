import { createRequire } from "node:module";
import path from "node:path";
import { AgentError } from "../../../runtime/api/errors.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { Connection } from "../../../runtime/tool-sources/mcp/connection.js";
import {
  CLIENT_PACKAGE,
  type ClientPackage,
  installedClient,
  type TransportSettings,
} from "../../../runtime/tool-sources/mcp/endpoint.js";
import type { ListedTool } from "../../../runtime/tool-sources/mcp/tool-list.js";
import { escapeControls } from "../../diagnostics/terminal-text.js";
import { plural } from "../../diagnostics/wording.js";
import { CONFIG_FILE, LOCK_FILE } from "../../model/paths.js";
import { loadConfig } from "../project/load.js";
import { type Lock, parseLock, readLock, renderLock, updateTools, writeLock } from "../project/mcp-lock.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

export interface SyncOptions extends ProjectOptions {
  readonly check?: boolean | undefined;
}

type Listing = { readonly name: string } & ({ readonly tools: ListedTool[] } | { readonly failure: string });

export async function mcpSync(options: SyncOptions): Promise<ExitCode> {
  const loaded = loadConfig(options);
  if (!loaded) return 1;
  const { root, config } = loaded;
  const reading = readLock(root);
  const isDamaged = "problem" in reading;
  const locked: Lock = isDamaged ? new Map() : reading.lock;
  if (config.mcpServers.size === 0 && locked.size === 0) {
    print(process.stdout, `There are no servers under \`mcpServers\` in ${CONFIG_FILE}.`);
    return 0;
  }
  if (isDamaged) print(process.stderr, `${LOCK_FILE} cannot be read: ${reading.problem}`);

  const client = projectClient(root);
  const listings = await Promise.all(
    [...config.mcpServers].map(([name, transport]) => listServer(name, transport, root, client)),
  );
  const { lock, changed } = mergeListings(locked, listings);
  // A missing package fails every server in the same words.
  const failures = new Set(listings.flatMap((listing) => ("failure" in listing ? listing.failure : [])));
  for (const failure of failures) print(process.stderr, `error: ${failure}`);

  if (options.check && changed) {
    print(process.stderr, `${LOCK_FILE} is out of date. Run \`agentc mcp sync\`.`);
    return 1;
  }
  // A damaged file may hold the only copy of a failed server's tools.
  if (changed && !(isDamaged && failures.size > 0)) {
    writeLock(root, lock);
    print(process.stdout, `Wrote ${LOCK_FILE}. Review it, then run \`agentc build\`.`);
  } else if (failures.size === 0) {
    print(process.stdout, `${LOCK_FILE} is up to date.`);
  }
  return failures.size > 0 ? 1 : 0;
}

/** Prints each server's changes on the way. A server that failed keeps what is locked. */
function mergeListings(locked: Lock, listings: readonly Listing[]): { lock: Lock; changed: boolean } {
  const lock = new Map<string, readonly ListedTool[]>();
  let changed = false;
  for (const listing of listings) {
    const { name } = listing;
    const before = locked.get(name);
    if ("failure" in listing) {
      if (before) lock.set(name, before);
      print(process.stdout, `${name}: failed${before ? ", so its locked tools are kept" : ""}`);
      continue;
    }
    const { tools, changes } = updateTools(before ?? [], listing.tools);
    lock.set(name, tools);
    changed ||= !before || changes.length > 0;
    print(process.stdout, [`${name}: ${plural(tools.length, "tool")}`, ...changes].join("\n  "));
  }
  const dropped = [...locked.keys()].filter((name) => !lock.has(name));
  for (const name of dropped) print(process.stdout, `${name}: no longer in ${CONFIG_FILE}`);
  return { lock, changed: changed || dropped.length > 0 };
}

async function listServer(name: string, settings: JsonObject, root: string, client: ClientPackage): Promise<Listing> {
  // The config's schema has checked the settings.
  const transport = settings as JsonObject & TransportSettings;
  const connection = new Connection({ name, transport, env: process.env, projectRoot: root, client });
  try {
    const tools = await connection.snapshot();
    // One server's oversized or too deep schema must not make the lock unreadable for all.
    const reading = parseLock(renderLock(new Map([[name, tools]])));
    if ("lock" in reading) return { name, tools };
    return { name, failure: `The tools of the MCP server "${name}" do not fit in ${LOCK_FILE}: ${reading.problem}` };
  } catch (error) {
    if (error instanceof AgentError) return { name, failure: error.message };
    throw error;
  } finally {
    await connection.close();
  }
}

/** The project's own copy, since the command may be installed elsewhere. Failing that, the one that the runtime finds. */
function projectClient(root: string): ClientPackage {
  const require = createRequire(path.join(root, "package.json"));
  try {
    require.resolve(CLIENT_PACKAGE);
  } catch {
    return installedClient;
  }
  return { main: async () => require(CLIENT_PACKAGE), stdio: async () => require(`${CLIENT_PACKAGE}/stdio`) };
}

/** A server's text may hold control characters, with which it could redraw the terminal and hide a change. */
function print(stream: NodeJS.WriteStream, text: string): void {
  stream.write(`${escapeControls(text)}\n`);
}
