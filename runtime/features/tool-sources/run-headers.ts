import { AgentError } from "../../api/errors.js";
import type { RunContext } from "../../api/options.js";
import { isRecord } from "../../schema/structure.js";
import { propertiesOf } from "../../support/unknown.js";

/**
 * The headers that the host gives one source for one run. Anything else fails the call, which would otherwise go out with
 * the declared credentials in place of this user's.
 */
export async function headersFrom(
  hooks: unknown,
  ctx: RunContext,
  option: "mcp" | "apis",
  source: string,
): Promise<Record<string, string>> {
  const { headers } = propertiesOf(hooks);
  const given: unknown = typeof headers === "function" ? await headers.call(hooks, ctx) : undefined;
  const named = given instanceof Headers ? Object.fromEntries(given) : given;
  if (isRecord(named) && Object.values(named).every((value) => typeof value === "string"))
    return named as Record<string, string>;
  const message = `Nothing was sent: ${option}.${source}.headers must be a function that returns an object of strings.`;
  throw new AgentError(option === "mcp" ? "mcp-failed" : "api-failed", message);
}
