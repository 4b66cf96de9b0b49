// Most files are plain YAML without a mistake, and js-yaml reads those several times as fast as the `yaml` package. Any
// other file is left to `yaml`, which alone knows the positions and the traps that diagnostics need.
import {
  COLLECTION_STYLE,
  CORE_SCHEMA,
  constructFromEvents,
  EVENT_ID,
  type Event,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  YAMLException,
} from "js-yaml";
import { MAX_NESTING, MAX_TOKENS } from "../model/limits.js";

/** No character makes more than a few tokens, so a text this short is within `MAX_TOKENS`. */
const MOST_CHARS = MAX_TOKENS / 8;

/** What the two packages may read differently: odd spaces, a line of spaces, an escaped line end, and odd `---` or `...`. */
const ODD_TEXT = /[\t\r\u0085\u2028\u2029\ufeff]|^ +(?:$|---)|^\.\.\.|\\\n/m;

/** A key that is text under any schema. */
const PLAIN_KEY = /^(?!(?:null|true|false|__proto__)$)[a-z_$][\w$.-]{0,200}$/i;

/** One word that starts as a number does, but is no short decimal. */
const ODD_NUMBER = /^(?!-?(?:0|[1-9]\d{0,14})(?:\.\d{1,14})?$)[-+.\d]\S*$/;

/** A comment that may be the rest of a text, as in `ticket #12`. */
const CUT_TEXT = / #[^\s#]/y;

const LINE_START = /(?<=\n *)/y;
const KEY_START = /(?<=(?:^|\n) *(?:- +)*["']?)/y;

/** The data of a text that `readYaml` would read alike and report nothing of. Undefined when that is in any doubt. */
export function readPlainYaml(text: string): { data: unknown } | undefined {
  if (text === "") return { data: null };
  if (text.length > MOST_CHARS || ODD_TEXT.test(text)) return undefined;
  try {
    const events = parseEvents(text, { maxDepth: MAX_NESTING / 2 });
    if (!isPlain(events, text)) return undefined;
    return { data: constructFromEvents(events, { source: text, schema: CORE_SCHEMA })[0] };
  } catch (error) {
    if (error instanceof YAMLException) return undefined;
    throw error;
  }
}

interface Collection {
  readonly isMap: boolean;
  readonly isFlow: boolean;
  nodes: number;
}

/** Whether the events are of one map, with no anchors, tags or directives, and only plain keys and values. */
function isPlain(events: readonly Event[], text: string): boolean {
  const [, root] = events;
  // In a file that is all in braces, `yaml` refuses a comment at the start of a line.
  if (root?.type !== EVENT_ID.MAPPING || (root.style === COLLECTION_STYLE.FLOW && text.includes("\n#"))) return false;
  const open: Collection[] = [];
  return events.every((event, index) => {
    if (event.type === EVENT_ID.DOCUMENT) return index === 0 && !event.explicitEnd && event.directives.length === 0;
    if (event.type === EVENT_ID.POP) {
      open.pop();
      return true;
    }
    if (event.type === EVENT_ID.ALIAS || event.anchorStart >= 0 || event.tagStart >= 0) return false;
    const parent = open.at(-1);
    const isKey = parent?.isMap === true && parent.nodes++ % 2 === 0;
    if (event.type === EVENT_ID.SCALAR)
      return (isKey ? isPlainKey : isPlainValue)(event, text, parent?.isFlow === true);
    const isMap = event.type === EVENT_ID.MAPPING;
    const isFlow = event.style === COLLECTION_STYLE.FLOW;
    open.push({ isMap, isFlow, nodes: 0 });
    // In `[a: b]`, a pair without braces may be a text that was cut.
    return !isKey && !(isMap && isFlow && text[event.start] !== "{");
  });
}

function isPlainKey({ style, valueStart, valueEnd }: ScalarEvent, text: string, isInFlow: boolean): boolean {
  if (style > SCALAR_STYLE.DOUBLE_QUOTED || !PLAIN_KEY.test(text.slice(valueStart, valueEnd))) return false;
  // js-yaml accepts a key on the line of the list item before it.
  return isInFlow || matchesAt(KEY_START, text, valueStart);
}

function isPlainValue({ style, valueStart, valueEnd }: ScalarEvent, text: string, isInFlow: boolean): boolean {
  if (style !== SCALAR_STYLE.PLAIN) return true;
  const written = text.slice(valueStart, valueEnd);
  if (written === "" || ODD_NUMBER.test(written) || matchesAt(CUT_TEXT, text, valueEnd)) return false;
  // In brackets, a comma may have cut a call in two. Outside, `yaml` may misread a text that starts below a comment.
  return isInFlow ? !written.includes("(") : !matchesAt(LINE_START, text, valueStart);
}

function matchesAt(sticky: RegExp, text: string, offset: number): boolean {
  sticky.lastIndex = offset;
  return sticky.test(text);
}
