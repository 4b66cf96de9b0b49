// What a model meant by text. Small models write their thoughts, their output and even their calls there.

import type { AgentDefinition } from "../../contract/definition.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { FINISH, isBuiltInName } from "../../contract/names.js";
import type { Reply } from "../../core/inputs.js";
import { hasType } from "../../schema/keywords.js";
import { parseJson } from "../../schema/numbers.js";
import { formsOf } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { omit } from "../../support/json.js";
import { propertiesOf } from "../../support/unknown.js";
import type { Toolbox } from "../tools/toolbox.js";

type Verdict = NonNullable<Reply["verdict"]>;

const THOUGHTS = /\s*<(think(?:ing)?)>(.*?)(?:<\/\1>\s*|$)/gsy;
const FENCE = /^```(?:\w*\s|json)?(.*)```$/s;
/** The markup of a call in chat templates, which a server that does not know the template passes on. */
const CALL_MARKUP = /^(<\W?(tool.?call|function|invoke|python_tag)|\[TOOL_CALLS)/i;
/** A name where JSON, a Python dict or markup has the tool's, or before arguments at the very start. */
const CALLED_NAME =
  /(?:["'](?:\w*name|tool|function|action)["']\s*:\s*["']|<function=|<invoke name="|<tool_call>\s*)([\w.-]+)|^\[?([\w.-]+)(?:\(|\s*\{)/g;
/**
 * Calls that other text may surround: under the namespace that OpenAI's and Gemini's models were trained on, as ReAct's
 * action, or as the last line.
 */
const CALL_IN_TEXT =
  /(?:^|[(=>]|[:.] )(?:functions|default_api)\.([\w.-]+)(?:\(|[\s<:][^{]{0,50}\{\s*["}])|^\W{0,4}Action\W{1,6}([\w.-]+)(?:[([{]|\W{1,20}Action.Input)|^([\w.-]+)\(.*\)(?![\s\S])/gm;

/** A text without its leading `<think>` blocks. The last may lack its end, and the first its start. */
export function splitThought(text: string): { tag: string | undefined; thought: string; rest: string } {
  if (!text.includes("think")) return { tag: undefined, thought: "", rest: text };
  // Some chat templates put the opening tag in the prompt. A tag that stands as a word, or in code, is only spoken of.
  const [, before = "", bare, ending] = /^(.*?)<(?:think|\/(think(?:ing)?)>(\s*\n|$)?)/s.exec(text) ?? [];
  const isUnopened = bare && before.split("`").length % 2 && (ending !== undefined || !/[ "'(]$/.test(before));
  let tag: string | undefined;
  let thought = "";
  const rest = (isUnopened ? `<${bare}>${text}` : text).replace(THOUGHTS, (_block, name: string, inner: string) => {
    tag = name;
    thought += `${inner}\n`;
    return "";
  });
  return { tag, thought, rest };
}

/**
 * Whether a reply is a call, or leads up to one. One that is quoted in mid-sentence is only spoken of. `text` is the
 * reply without a code fence around it.
 */
function isWrittenCall({ definition, tools }: Toolbox, reply: string, text: string): boolean {
  const namesTool = (source: string, pattern: RegExp): boolean =>
    source.search(pattern) >= 0 &&
    [...source.matchAll(pattern)].some(([, ...groups]) => {
      const name = groups.join("");
      return [name, name.replace(/^(functions|tools|default_api)\./, "")].some(
        (called) => tools.has(called) || isBuiltInName(definition, called),
      );
    });
  return (
    CALL_MARKUP.test(text) ||
    namesTool(reply, CALL_IN_TEXT) ||
    (/^\[?\{|([}\]>]|```)$|^[\w.-]+\(.*\)$|\n<(tool_call|function|invoke)/s.test(text) &&
      /["'](arg\w*|param\w*|\w*input)["']\s*:|<(function|invoke|tool_call)|^\[?[\w.-]+(\(|\s*\{)|^\{[^,]*\}$/.test(
        text,
      ) &&
      namesTool(text, CALLED_NAME))
  );
}

/** The output that a text surely stands for: its fields as JSON, or the bare value of its one required field. */
function writtenOutput(
  { output, textOutput }: AgentDefinition,
  text: string,
  json: JsonValue | undefined,
  isCall: boolean,
): JsonValue | undefined {
  const { properties = {}, required = [] } = output;
  if (isObject(json)) {
    const keys = Object.keys(json);
    const own = keys.filter((key) => Object.hasOwn(properties, key));
    const isOutput = textOutput ? typeof json[textOutput] === "string" : own.length > 0;
    if (isOutput && own.length === keys.length) return json;
    if (json.name === FINISH) return json.arguments ?? json.parameters;
    if (isOutput) return textOutput || isCall ? undefined : json;
  }
  const [name = "", other] = required.length > 0 ? required : Object.keys(properties);
  if (textOutput || other || isCall) return undefined;
  const forms: JsonSchema[] = formsOf(properties[name] ?? {}, output).map(propertiesOf);
  const labels = forms.flatMap((form) => form.enum ?? []);
  if (labels.includes(text)) return { [name]: text };
  // Any other text may be the model talking, and so may an object that has no fields to fit, as for a map.
  const isValue = (form: JsonSchema): unknown =>
    form.type && form.type !== "string" && hasType(form, json) && (form.properties || !isObject(json));
  if (json !== undefined && forms.some(isValue)) return { [name]: json };
  if (forms.some((form) => hasType(form, "") && !form.enum && !form.format)) return undefined;
  if (labels.length > 0) return { [name]: text.replace(/^["'`*]{1,3}|["'`*.]{1,4}$/g, "") };
  if (forms.some((form) => form.format)) return { [name]: typeof json === "string" ? json : text };
  return typeof json === "string" ? { [name]: json } : undefined;
}

/** The output that a reply without calls gives, or what to tell the model. */
export function textVerdict(toolbox: Toolbox, whole: string): Verdict {
  const { output, textOutput, internal } = toolbox.definition;
  const trimmed = whole.trim();
  const text = FENCE.exec(trimmed)?.[1]?.trim() ?? trimmed;
  const parsed = parseJson(/^(true|false|null)$/i.test(text) ? text.toLowerCase() : text);
  const isCall = isWrittenCall(toolbox, trimmed, text);
  let value = text ? writtenOutput(toolbox.definition, text, parsed.ok ? parsed.value : undefined, isCall) : undefined;
  if (value === undefined && isCall) {
    return { problem: `You wrote a tool call as text, so nothing ran. Call the tool itself, or ${FINISH} to answer.` };
  }
  if (textOutput && trimmed) value ??= { [textOutput]: whole };
  // Text that starts as JSON does was meant as the output, so the model hears why it could not be read.
  const unreadable = !parsed.ok && /^([{[]|-?[\d.e+]+$)/.test(text) && parsed;
  const checked = value === undefined ? unreadable : validate(output, value, "model");
  if (!checked) return { problem: `A reply in words is not the output. Call ${FINISH} with your answer.` };
  if (checked.ok) return { output: omit(checked.value as JsonObject, internal) };
  return { problem: `Invalid output: ${checked.problems}. Call ${FINISH} with your answer.` };
}
