// Calls that the provider has run itself. They stay in the reply, and are recorded as calls that have ended.

import type { AssistantPart, ResponsePart, ToolCallPart } from "../../api/models.js";
import type { JsonValue } from "../../contract/json.js";
import type { PlannedCall } from "../../core/inputs.js";

import { copy } from "../../support/json.js";
import { asText } from "../../support/text.js";
import type { EffectContext } from "../context.js";
import type { Toolbox } from "../tools/toolbox.js";

/** A result in the form that the AI SDK gives back to providers' packages. */
export function providerResult({
  toolCallId = "",
  toolName = "",
  result = null,
  isError,
}: ResponsePart): AssistantPart {
  const output = { type: isError ? "error-json" : "json", value: copy(result) as JsonValue } as const;
  return { type: "tool-result", toolCallId, toolName, output };
}

/**
 * The provider's calls that end with a reply, of which `content` has the provider's own parts. Anthropic may give the
 * result of one a reply later than the call.
 */
export function endedCalls(
  { state, thread, history }: EffectContext,
  { tools }: Toolbox,
  content: readonly AssistantPart[],
): PlannedCall[] {
  return content.flatMap((part) => {
    if (!("toolCallId" in part)) return [];
    const { toolCallId, toolName } = part;
    const find = (parts: readonly { type: string; toolCallId?: string }[], type = "tool-call") =>
      parts.find((other) => other.type === type && other.toolCallId === toolCallId);
    // Some providers report a call and never its result.
    if (part.type === "tool-call" && (find(content, "tool-result") || /^srvtoolu/.test(toolCallId))) return [];
    let call = find(content);
    for (let index = thread.messageCount; !call && index-- > history.start; )
      call = find(state.messages.get(`${thread.id}/${index}`)?.message.content ?? []);
    const { type = "", value = null } = "output" in part ? part.output : {};
    return {
      toolCallId,
      toolName,
      name: tools.get(toolName)?.name ?? toolName,
      builtIn: false,
      arguments: (call as ToolCallPart | undefined)?.input ?? {},
      needsApproval: false,
      plan: { kind: "answer", outcome: type === "error-json" ? { error: asText(value) } : { value } },
    };
  });
}
