// A checked project, as the page draws it.

import { dottedName } from "../../../runtime/contract/names.js";
import { spelling } from "../../analysis/types/assignability.js";
import type { Agent } from "../../model/ir.js";
import { elementOf, fieldsOf, MEDIA_KIND, type Schema } from "../../model/schemas.js";
import { flowChart } from "../../reports/flow-chart.js";
import type { AgentDetail, AgentSummary } from "./protocol.js";

export function agentSummary({ name, file, settings, flow, functions, persistentAgents }: Agent): AgentSummary {
  const inline = functions.flatMap(({ target }) => (target.kind === "agent" ? target.agent : []));
  return {
    name,
    file,
    description: settings.description,
    isFlow: flow !== undefined,
    functionCount: functions.length - inline.length,
    children: [
      ...Array.from(new Set(inline), (child) => ({ name: child, isPersistent: false })),
      ...persistentAgents.map(({ agent }) => ({ name: agent, isPersistent: true })),
    ],
  };
}

/** A field's type, with `image`, `audio` or `file` where the checker says `media`. */
function typeOf(schema: Schema): string {
  const kind = schema[MEDIA_KIND] ?? elementOf(schema)[MEDIA_KIND] ?? "file";
  return spelling(schema).replace(/^media\b/, kind);
}

function fieldList(schema: Schema): string {
  return fieldsOf(schema)
    .map((field) => `${field.name}${field.isRequired ? "" : "?"}:${typeOf(field.schema)}`)
    .join(", ");
}

export function agentDetail(agent: Agent): AgentDetail {
  const { input, context } = agent.settings;
  const mediaKinds = Object.fromEntries(
    fieldsOf(input).flatMap(({ name, schema }) => {
      const kind = schema[MEDIA_KIND] ?? elementOf(schema)[MEDIA_KIND];
      return kind ? [[name, kind]] : [];
    }),
  );
  const functions = agent.functions.filter(({ target }) => target.kind !== "agent");
  return {
    ...agentSummary(agent),
    signature: `${fieldList(input)} → ${fieldList(agent.visibleOutput)}`,
    input,
    context,
    mediaKinds,
    functions: functions.map((entry) => ({
      name: dottedName(entry),
      needsApproval: Boolean(entry.approval),
    })),
    skills: agent.settings.skills?.map(({ name }) => name) ?? [],
    chart: agent.flow && flowChart(agent, agent.flow, (name) => `agent:${name}`),
  };
}
