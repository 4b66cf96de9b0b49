// An entry such as `{ name, tool: ./tools.ts#weather }`. Each export is a source of one tool.

import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import { defined } from "../../model/objects.js";
import { exportOf, type ToolExport } from "../../model/tool-sources.js";
import type { EntryDeclaration } from "../../syntax/declarations.js";
import type { Place } from "../../syntax/place.js";
import type { AnalysisContext } from "../functions/entries.js";
import { approving, fillsOf, type Member } from "../functions/members.js";

export function exportedToolMember(
  written: string,
  entry: EntryDeclaration,
  place: Place,
  { handlers, sources }: AnalysisContext,
): Member | undefined {
  const reference = place.at("tool");
  const found = handlers.resolveTool(written, reference);
  const { name, idempotent, timeoutMs } = entry;
  if (!found || name === undefined) return undefined;
  const { file, facts, description } = found;
  const { inputSchema = {}, outputSchema, runner = "tool", ...more } = facts ?? {};
  const exported: ToolExport = defined({ file, export: found.export, runner, ...more });
  const source = { kind: "tool", name: `${file}#${found.export}` } as const;
  const declared = defined({ inputSchema, outputSchema, exported });
  const offered = { name: found.export, read: () => ({ description, declared }) };
  const offer = { ...source, label: `The tool ${quote(found.export)}`, settings: {}, tools: [offered] };
  const tool = sources.use(
    offer,
    offered,
    reference,
    "Give the tool an object schema, with any union in one of its fields.",
  );
  if (!tool) return undefined;
  // Where the types name no arguments, only the tool's own schema can say which it has.
  const isOpen = inputSchema.properties === undefined;
  const fills = isOpen ? fillsOf(entry, place) : sources.fills([tool], entry, place)(tool);
  const properties = Object.fromEntries(fills.map(({ argument }) => [argument, {}]));
  const member: Member = {
    callable: {
      target: { kind: "source", source, tool },
      name,
      description: entry.description ?? tool.description,
      input: isOpen ? { ...tool.input, properties } : tool.input,
      idempotent: idempotent === true || undefined,
      timeoutMs,
    },
    place: place.at("name"),
    entry: place,
    fills,
    isTyped: facts !== undefined,
  };
  return approving(entry, place)(member);
}

/** Reports what a tool that runs at its provider cannot have. The runtime never sees a call before it has run. */
export function checkProviderTool({ callable, fills, place, entry }: Member, reporter: Reporter): void {
  const exported = exportOf(callable.target);
  if (exported?.runner !== "provider") return;
  const given = { approval: callable.approval, inputs: fills.length > 0, timeoutMs: callable.timeoutMs };
  for (const [key, value] of Object.entries({ ...given, needsApproval: exported.needsApproval })) {
    if (!value) continue;
    const at = entry && key !== "needsApproval" ? entry.at(key).key : place;
    reporter.report(
      "invalid-value",
      at,
      `${quote(callable.name)} runs at its provider, so it cannot take ${quote(key)}.`,
      {
        hint: "Remove it, and limit the tool with the provider's own settings. To control each call, write a function of your own.",
      },
    );
  }
}
