// What a model meant by text. Small models write their thoughts, their output and even their calls there.

import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { FINISH, isReservedName } from "../../contract/names.js";
import type { Reply } from "../../core/inputs.js";
import { parseJson } from "../../schema/numbers.js";
import { validate } from "../../schema/validate.js";
import { omit } from "../../support/json.js";
import type { Toolbox } from "../tools/toolbox.js";

type Verdict = NonNullable<Reply["verdict"]>;

const THOUGHT = /^\s*<(think(?:ing)?)>(.*?)(?:<\/\1>\s*|$)/s;
const FENCE = /^```(?:\w*\s|json)?(.*)```$/s;
/** The markup of a call in chat templates, which a server that does not know the template passes on. */
const CALL_MARKUP = /^(<\W?(tool.?call|function|invoke|python_tag)|\[TOOL_CALLS)/i;
/** A tool's name as a call has it: in JSON, in markup, or before brackets at the very start. */
const CALLED_NAME =
  /(?:"(?:name|tool|function|action)"\s*:\s*"|<function=|<invoke name="|<tool_call>\s*)([\w.-]+)|^\[?([\w.-]+)\(/g;

/** A text without its leading `<think>` block, which may lack its end. */
export function splitThought(text: string): { tag: string | undefined; thought: string; rest: string } {
  const [whole = "", tag, thought = ""] = THOUGHT.exec(text) ?? [];
  return { tag, thought, rest: text.slice(whole.length) };
}

/** Whether a text is a call, or leads up to one. One that is quoted in mid-sentence is only spoken of. */
function isWrittenCall({ tools }: Toolbox, text: string): boolean {
  if (CALL_MARKUP.test(text)) return true;
  if (!/^\[?\{|([}\]>]|```)$|^[\w.-]+\(.*\)$|\n<(tool_call|function|invoke)/s.test(text)) return false;
  const hasArguments = /"(arg\w*|param\w*|\w*input)"\s*:|<(function|invoke|tool_call)|^\[?[\w.-]+\(|^\{[^,]*\}$/.test(
    text,
  );
  return (
    hasArguments &&
    [...text.matchAll(CALLED_NAME)].some(
      ([, named, called = named ?? ""]) => tools.has(called) || isReservedName(called),
    )
  );
}

/** The output that a text surely stands for: its fields as JSON, or the bare value of its one required field. */
function writtenOutput(toolbox: Toolbox, text: string, json: JsonValue | undefined): JsonValue | undefined {
  const { output, textOutput } = toolbox.definition;
  const { properties = {}, required = [] } = output;
  if (isObject(json)) {
    const keys = Object.keys(json);
    const own = keys.filter((key) => Object.hasOwn(properties, key));
    const isOutput = textOutput ? typeof json[textOutput] === "string" : own.length > 0;
    if (isOutput && own.length === keys.length) return json;
    if (json.name === FINISH) return json.arguments ?? json.parameters;
    return isOutput && !textOutput && !isWrittenCall(toolbox, text) ? json : undefined;
  }
  const [name = "", other] = required.length > 0 ? required : Object.keys(properties);
  const { type, format, enum: labels } = (properties[name] ?? {}) as JsonSchema;
  if (textOutput || other || !type || isWrittenCall(toolbox, text)) return undefined;
  if (labels?.includes(text)) return { [name]: text };
  if (labels) return { [name]: text.replace(/^["'`*]{1,3}|["'`*.]{1,4}$/g, "") };
  if (format) return { [name]: text };
  // Any other text may be the model talking, and not the value.
  return type === "string" || json === undefined || json === null ? undefined : { [name]: json };
}

/** The output that a reply without calls gives, or what to tell the model. */
export function textVerdict(toolbox: Toolbox, whole: string): Verdict {
  const { output, textOutput, internal } = toolbox.definition;
  const trimmed = whole.trim();
  const text = FENCE.exec(trimmed)?.[1]?.trim() ?? trimmed;
  const parsed = parseJson(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
  let value = text ? writtenOutput(toolbox, text, parsed.ok ? parsed.value : undefined) : undefined;
  if (value === undefined && isWrittenCall(toolbox, text)) {
    return { problem: `You wrote a tool call as text, so nothing ran. Call the tool itself, or ${FINISH} to answer.` };
  }
  if (textOutput && trimmed) value ??= { [textOutput]: whole };
  // Text that starts as JSON does was meant as the output, so the model hears why it could not be read.
  const unreadable = !parsed.ok && /^([{[]|-?[\d.e+]+$)/.test(text) && parsed;
  const checked = value === undefined ? unreadable : validate(output, value, "model");
  if (!checked) return { problem: `Call ${FINISH} with your answer.` };
  if (checked.ok) return { output: omit(checked.value as JsonObject, internal) };
  return { problem: `Invalid output: ${checked.problems}. Call ${FINISH} with your answer.` };
}
