// What real providers refuse. docs/testing.md lists the rules.

import type { ModelRequest, PromptMessage } from "../api/models.js";
import { isObject } from "../contract/json.js";
import { MAX_TOOLS } from "../contract/limits.js";
import { propertiesOf } from "../support/unknown.js";

type Tools = ModelRequest["tools"];

const TOOL_NAME = /^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$/;
const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
const MAX_CACHE_POINTS = 4;

function* schemaProblems(schema: unknown): Generator<string> {
  if (!isObject(schema)) return;
  const { type, items, prefixItems, properties, additionalProperties, anyOf, oneOf, allOf } = schema;
  if ("$ref" in schema) yield "a $ref";
  if (Array.isArray(items)) yield "a list as items";
  if ([type].flat().includes("array") && items === undefined) yield "an array without items";
  if ([schema.exclusiveMinimum, schema.exclusiveMaximum].some((bound) => typeof bound === "boolean"))
    yield "a boolean exclusive bound";
  const fields = Object.entries(propertiesOf(properties));
  for (const [key] of fields) if (!PROPERTY_KEY.test(key)) yield `the illegal key "${key}"`;
  const inner = [items, prefixItems, additionalProperties, anyOf, oneOf, allOf, schema.not].flat();
  for (const part of [...inner, ...fields.map(([, field]) => field)]) yield* schemaProblems(part);
}

function* toolProblems(tools: Tools): Generator<string> {
  if (tools.length > MAX_TOOLS) yield `${tools.length} tools are more than ${MAX_TOOLS}`;
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) yield "two tools share a name";
  for (const { type, name, description, inputSchema, strict } of tools) {
    if (type !== "function") continue;
    if (!TOOL_NAME.test(name)) yield `the tool name "${name}" is illegal`;
    if (!description) yield `${name} has an empty description`;
    if (inputSchema.type !== "object" || inputSchema.anyOf || inputSchema.oneOf || inputSchema.allOf) {
      yield `the parameters of ${name} are not one object`;
    }
    for (const problem of schemaProblems(inputSchema)) yield `the parameters of ${name} hold ${problem}`;
    if (typeof strict !== "boolean") yield `${name} does not state strict`;
  }
}

function callIds(message: PromptMessage | undefined): string[] {
  if (message?.role !== "assistant") return [];
  return message.content.flatMap((part) =>
    part.type === "tool-call" && !part.providerExecuted ? part.toolCallId : [],
  );
}

/** What is wrong with a message coming after another. With no `next`, the prompt ends there. */
function* orderProblems(previous: PromptMessage | undefined, next: PromptMessage | undefined): Generator<string> {
  const [before = "system", role] = [previous?.role, next?.role];
  const calls = callIds(previous);
  const results = next?.role === "tool" ? next.content.map((part) => part.toolCallId) : [];
  if (calls.join() !== results.join()) yield `the calls [${calls}] are followed by the results [${results}]`;
  if (before === "system" && role !== "system" && role !== "user") yield "no user message comes first";
  if (before === "tool" && role === "user") yield "a user message follows a tool result";
  if (before === role && role !== "system") yield `two ${role} messages are in a row`;
  const isPaused = previous?.role === "assistant" && previous.content.some((part) => "providerExecuted" in part);
  if (before === "assistant" && !role && !isPaused) yield "the last message is the model's own";
}

function* contentProblems(message: PromptMessage): Generator<string> {
  if (message.content.length === 0) yield `a ${message.role} message is empty`;
  if (message.role === "system") return;
  for (const part of message.content) {
    if (part.type === "text" && !part.text && !part.providerOptions) yield "a text part is empty";
    if (part.type === "tool-call" && !part.providerExecuted && !TOOL_NAME.test(part.toolName))
      yield `the history holds the illegal tool name "${part.toolName}"`;
    if (part.type === "file" && String(part.data).startsWith("data:")) yield "a file is a data: URL";
    if (part.type !== "tool-result") continue;
    const { type, value } = part.output;
    if (value === "") yield `the result of ${part.toolName} is empty`;
    if (type === "json" && JSON.stringify(value).includes('"$ref":'))
      yield `the result of ${part.toolName} holds a $ref`;
  }
}

/** What is known of a request as far as its last message. */
interface Checked {
  readonly tools: Tools;
  readonly messages: PromptMessage[];
  readonly problems: string[];
  readonly callIds: Set<string>;
  cachePoints: number;
  /** The same number for equal tools and messages. */
  prefix: number;
}

export interface Verdict {
  readonly problems: readonly string[];
  /** Binds reasoning in the reply to the system prompt, the tools and the messages of this request. */
  sign(text: string, providerMetadata: object | undefined): void;
}

/** Checks one model's requests. A request that extends an earlier one is read only from where that one ended. */
export class ProviderRules {
  /** By the first message, which is one object for a whole round. */
  private readonly checked = new WeakMap<object, Checked>();
  private readonly prefixes = new Map<string, number>();
  /** For each piece of reasoning, the prefixes that it was signed for. */
  private readonly signatures = new Map<string, Set<number>>();

  /** Says why at least one real provider would refuse a request. */
  check({ prompt, tools, toolChoice }: ModelRequest): Verdict {
    const [first = prompt] = prompt;
    let known = this.checked.get(first);
    if (known?.tools !== tools || known.messages.some((message, index) => message !== prompt[index])) {
      const prefix = this.extended(0, tools);
      known = { tools, messages: [], problems: [...toolProblems(tools)], callIds: new Set(), cachePoints: 0, prefix };
      this.checked.set(first, known);
    }
    for (const message of prompt.slice(known.messages.length)) this.add(known, message);
    const problems = [...known.problems, ...orderProblems(prompt.at(-1), undefined)];
    if ((propertiesOf(toolChoice).type ?? "auto") !== "auto") problems.push("the tool choice is forced");
    if (tools.length === 0 && known.callIds.size > 0) problems.push("there are calls but no tools");
    if (known.cachePoints > MAX_CACHE_POINTS) problems.push(`there are more than ${MAX_CACHE_POINTS} cache points`);
    const { prefix } = known;
    const sign: Verdict["sign"] = (...reasoning) => {
      const key = JSON.stringify(reasoning);
      this.signatures.set(key, (this.signatures.get(key) ?? new Set<number>()).add(prefix));
    };
    return { problems, sign };
  }

  private add(known: Checked, message: PromptMessage): void {
    const { problems } = known;
    problems.push(...orderProblems(known.messages.at(-1), message), ...contentProblems(message));
    for (const id of callIds(message)) {
      if (known.callIds.has(id)) problems.push(`two calls share the id "${id}"`);
      known.callIds.add(id);
    }
    for (const part of message.role === "user" || message.role === "assistant" ? message.content : []) {
      if (propertiesOf(part.providerOptions?.anthropic).cacheControl) known.cachePoints++;
      if (part.type !== "reasoning") continue;
      if (this.signatures.get(JSON.stringify([part.text, part.providerOptions]))?.has(known.prefix) === false)
        problems.push("reasoning comes back after another prompt, tools or messages than it was signed for");
    }
    known.prefix = this.extended(known.prefix, message);
    known.messages.push(message);
  }

  private extended(prefix: number, by: object): number {
    const key = `${prefix} ${JSON.stringify(by)}`;
    const number = this.prefixes.get(key) ?? this.prefixes.size + 1;
    this.prefixes.set(key, number);
    return number;
  }
}
