import type { ModelRequest, PromptMessage } from "../api/models.js";
import { MAX_TOOLS } from "../contract/limits.js";
import { propertiesOf } from "../support/unknown.js";

const TOOL_NAME = /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/;

function hasRef(value: unknown): boolean {
  return JSON.stringify(value).includes('"$ref":');
}

function* toolProblems({ tools, toolChoice }: ModelRequest): Generator<string> {
  if (tools.length > MAX_TOOLS) yield `${tools.length} tools are more than ${MAX_TOOLS}`;
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) yield "two tools share a name";
  if ((propertiesOf(toolChoice).type ?? "auto") !== "auto") yield "the tool choice is forced";
  for (const { name, description, inputSchema, strict } of tools) {
    if (!TOOL_NAME.test(name)) yield `the tool name "${name}" is illegal`;
    if (!description) yield `${name} has an empty description`;
    if (inputSchema.type !== "object" || inputSchema.anyOf || inputSchema.oneOf || inputSchema.allOf) {
      yield `the parameters of ${name} are not one object`;
    }
    if (hasRef(inputSchema)) yield `the parameters of ${name} hold a $ref`;
    if (typeof strict !== "boolean") yield `${name} does not state strict`;
  }
}

function* messageProblems(message: PromptMessage, next: PromptMessage | undefined): Generator<string> {
  if (message.content.length === 0) yield `a ${message.role} message is empty`;
  if (message.role === "system") return;
  const calls: string[] = [];
  for (const part of message.content) {
    if (part.type === "text" && !part.text && !part.providerOptions) yield "a text part is empty";
    if (part.type === "tool-call") {
      calls.push(part.toolCallId);
      if (!TOOL_NAME.test(part.toolName)) yield `the history holds the illegal tool name "${part.toolName}"`;
    }
    if (part.type !== "tool-result") continue;
    if (part.output.value === "") yield `the result of ${part.toolName} is empty`;
    if (part.output.type === "json" && hasRef(part.output.value)) yield `the result of ${part.toolName} holds a $ref`;
  }
  if (new Set(calls).size < calls.length) yield "two calls of one reply share an id";
  const results = next?.role === "tool" ? next.content.map((part) => part.toolCallId) : [];
  if (calls.join() !== results.join()) yield `the calls [${calls}] are followed by the results [${results}]`;
}

/** Why at least one real provider would refuse this request. docs/testing.md lists the rules. */
export function providerProblems(request: ModelRequest): string[] {
  const { prompt, tools } = request;
  const problems = [
    ...toolProblems(request),
    ...prompt.flatMap((message, index) => [...messageProblems(message, prompt[index + 1])]),
  ];
  if (prompt.find((message) => message.role !== "system")?.role !== "user")
    problems.push("no user message comes first");
  if (prompt.at(-1)?.role === "assistant") problems.push("the last message is the model's own");
  if (tools.length === 0 && prompt.some((message) => message.role === "tool"))
    problems.push("there are calls but no tools");
  return problems;
}

/** Signed reasoning is bound to the system prompt, the tools and the messages that came before it. */
export class ReasoningLedger {
  private readonly prefixes = new Map<string, Set<string>>();

  sign(request: ModelRequest, reasoning: object): void {
    const key = JSON.stringify(reasoning);
    this.prefixes.set(
      key,
      (this.prefixes.get(key) ?? new Set<string>()).add(JSON.stringify([request.tools, request.prompt])),
    );
  }

  problems({ prompt, tools }: ModelRequest): string[] {
    return prompt.flatMap((message, index) => {
      const parts = message.role === "assistant" ? message.content : [];
      const moved = parts.some((part) => {
        if (part.type !== "reasoning") return false;
        const signed = this.prefixes.get(JSON.stringify({ text: part.text, providerMetadata: part.providerOptions }));
        return signed !== undefined && !signed.has(JSON.stringify([tools, prompt.slice(0, index)]));
      });
      return moved ? ["reasoning comes back after another prompt, tools or messages than it was signed for"] : [];
    });
  }
}
