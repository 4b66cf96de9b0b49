import type { ErrorObject } from "ajv";
import type { JsonSchema } from "../../runtime/contract/json.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import type { Reporter } from "../diagnostics/reporter.js";
import { didYouMean, digits, listOf, lookalikeHint, nearest, quote } from "../diagnostics/wording.js";
import type { Declarations } from "./declarations.js";
import { intendedKey, isStepSchema, misplacedHint, providerHint, stepKeyHint, unknownKeyHint } from "./key-hints.js";
import type { Place } from "./place.js";
import { quotingHint } from "./quoting.js";
import type { FileKind } from "./schemas/index.js";
import { isKindSchema } from "./schemas/steps.js";
import { reportMisshapenStep } from "./step-shapes.js";
import { schemaErrors } from "./validators.js";

/** Keys that decide what kind of entry a map is. When one is misspelt, the map's other errors follow from that. */
const KIND_KEYS = ["agent", "function", "mcp", "api", "tool", "runtime", "module"];

const TYPE_NAMES: { readonly [type: string]: string } = {
  string: "text",
  number: "a number",
  integer: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys and values",
};

const AS_TEXT_HINT = "Put it in quotes to make it text.";

const WHOLE_ANSWER_HINT =
  "Ask for a `number`, and have the run check the answer: `{ id: count, type: integer, value: answer }`.";

interface Found {
  readonly value: unknown;
  readonly place: Place;
  /** Removes the value from the data. */
  drop(): void;
}

interface Fault extends Found {
  readonly error: ErrorObject;
  readonly schema: JsonSchema;
}

/**
 * Reports what the schema refuses and drops those values, so that the rest of the file can still be checked. `lost` are
 * the values that were not YAML. They are dropped too, and nothing is reported that follows from their damage.
 */
export function validate<Kind extends FileKind>(
  kind: Kind,
  data: unknown,
  root: Place,
  reporter: Reporter,
  lost: readonly Place[] = [],
): Declarations[Kind] {
  const holder = { data };
  const all = schemaErrors(kind, data)
    // A mixed list is reported later, when it is known which of its items are sound.
    .filter((error) => error.keyword !== "if" && error.parentSchema?.title !== "a mixed list")
    .map((error): Fault => ({ error, schema: error.parentSchema ?? {}, ...valueAt(error.instancePath, holder, root) }));
  const explained = new Set(root.isDamaged ? all.filter(followsFromDamage) : []);
  const gone = lost.map((place) => valueAt(pointerOf(place), holder, root));
  const faults = withoutMisshapenSteps(
    all.filter((fault) => !explained.has(fault)),
    (path) => valueAt(path, holder, root),
    reporter,
  );
  const settled = new Set<string>();
  const meant = new Set<string>();
  const unknownKeys = faults.filter(({ error }) => error.keyword === "additionalProperties");
  for (const fault of unknownKeys) if (reportMisspeltKind(fault, reporter)) settled.add(fault.error.instancePath);
  for (const fault of unknownKeys) {
    const { instancePath } = fault.error;
    if (!settled.has(instancePath)) meant.add(`${instancePath}/${reportUnknownKey(fault, reporter)}`);
  }
  // A misspelt `extends` would have brought a signature.
  if (meant.has("/extends")) meant.add("/signature");
  for (const fault of faults) {
    const { keyword, instancePath, params } = fault.error;
    if (keyword === "additionalProperties" || settled.has(instancePath)) continue;
    if (keyword !== "required") {
      settled.add(instancePath);
      reportValue(fault, reporter);
      fault.drop();
    } else if (!meant.has(`${instancePath}/${params.missingProperty}`)) reportMissingKey(fault, reporter);
  }
  for (const { error, place, drop } of explained) {
    if (error.keyword === "required") place.at(error.params.missingProperty).markDamaged();
    else drop();
  }
  for (const { drop } of gone) drop();
  // Every value that is left has passed the schema.
  return (holder.data ?? {}) as Declarations[Kind];
}

function followsFromDamage({ error, place }: Fault): boolean {
  if (error.keyword !== "required") return error.data === null && place.isDamaged;
  return place.at(error.params.missingProperty).isDamaged || place.at("").isDamaged;
}

function pointerOf({ parent, segment }: Place): string {
  return parent ? `${pointerOf(parent)}/${String(segment).replaceAll("~", "~0").replaceAll("/", "~1")}` : "";
}

/** Reports and drops each step whose whole shape is wrong. Returns the faults outside those. */
function withoutMisshapenSteps(faults: readonly Fault[], find: (path: string) => Found, reporter: Reporter): Fault[] {
  const misshapen = new Set<string>();
  const seen = new Set<string>();
  const isInside = (path: string): boolean =>
    misshapen.has(path) || (path !== "" && isInside(path.slice(0, path.lastIndexOf("/"))));
  for (const fault of faults) {
    const { instancePath } = fault.error;
    const isOfKey = !isStepSchema(fault.schema) && isKindSchema(fault.schema);
    const path = isOfKey ? instancePath.slice(0, instancePath.lastIndexOf("/")) : instancePath;
    if (!(isOfKey || isStepSchema(fault.schema)) || seen.has(path) || isInside(path)) continue;
    seen.add(path);
    const { value, place, drop } = find(path);
    if (!reportMisshapenStep(propertiesOf(value), place, reporter)) continue;
    misshapen.add(path);
    drop();
  }
  return faults.filter(({ error }) => !isInside(error.instancePath));
}

function valueAt(path: string, holder: object, root: Place): Found {
  let [parent, key, place] = [holder, "data", root];
  for (const escaped of path.split("/").slice(1)) {
    parent = Reflect.get(parent, key) ?? {};
    key = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    place = place.at(Array.isArray(parent) ? Number(key) : key);
  }
  const drop = (): void => {
    Reflect.deleteProperty(parent, key);
    place.markDamaged();
  };
  return { value: Reflect.get(parent, key), place, drop };
}

function openKeys({ error, schema }: Fault): string[] {
  return Object.keys(schema.properties ?? {}).filter((key) => key !== "$schema" && !(key in propertiesOf(error.data)));
}

function reportMisspeltKind(fault: Fault, reporter: Reporter): boolean {
  const key: string = fault.error.params.additionalProperty;
  const lacksRequired = openKeys(fault).some((open) => fault.schema.required?.includes(open));
  if (fault.place.parent?.segment !== "functions" || !lacksRequired || intendedKey(key, openKeys(fault))) return false;
  const intended = nearest(key, KIND_KEYS);
  if (!intended || key === "functions") return false;
  reporter.report("unknown-key", fault.place.at(key).key, `There is no key ${quote(key)} in an entry.`, {
    hint: `Did you mean ${quote(intended)}?`,
  });
  fault.drop();
  return true;
}

/** Reports and drops a key that its map does not take. Returns the key that was probably meant. */
function reportUnknownKey(fault: Fault, reporter: Reporter): string | undefined {
  const { error, schema, place } = fault;
  const key: string = error.params.additionalProperty;
  const open = openKeys(fault);
  const allowed = Object.keys(schema.properties ?? {}).filter((name) => name !== "$schema");
  const stepHint = isStepSchema(schema) ? stepKeyHint(key, allowed) : undefined;
  const intended = stepHint ? undefined : intendedKey(key.split(":")[0] ?? key, open);
  reporter.report("unknown-key", place.at(key).key, `There is no key ${quote(key)} in ${schema.title}.`, {
    hint: stepHint ?? unknownKeyHint({ key, owner: place, allowed, open, intended }),
  });
  Reflect.deleteProperty(propertiesOf(error.data), key);
  if (intended) place.at(intended).markDamaged();
  // Without the key, a step may end where it did not, or do nothing.
  else if (isStepSchema(schema)) place.at(key).markDamaged();
  return intended;
}

function reportMissingKey({ error, schema, place }: Fault, reporter: Reporter): void {
  const key: string = error.params.missingProperty;
  const { description } = propertiesOf(schema.properties?.[key]);
  reporter.report("missing-key", place, `The key ${quote(key)} is missing from ${schema.title}.`, {
    hint: `Add ${quote(key)}. ${description}`,
  });
  place.at(key).markDamaged();
}

function reportValue(fault: Fault, reporter: Reporter): void {
  const { error, schema, place } = fault;
  const { segment, parent } = place;
  const subject = !parent
    ? "This file"
    : typeof segment === "number"
      ? `An item of ${quote(`${parent.segment}`)}`
      : quote(segment);
  const invalid = (problem: string, hint = schema.description ?? "Choose one of these."): void =>
    reporter.report("invalid-value", place, `${subject} ${problem}.`, {
      hint,
      fixes: hint === AS_TEXT_HINT ? place.quotingFixes(place.locate().excerpt?.length) : undefined,
    });
  switch (error.keyword) {
    case "false schema":
      reporter.report("unknown-key", place.key, "An entry of a group cannot have a `namespace` of its own.", {
        hint: "It takes the group's namespace. Remove this key, or move the entry to another group.",
      });
      break;
    case "not":
      reporter.report("invalid-value", place, "Groups do not nest.", {
        hint: "Move this one up beside its parent. To reuse one function of a module, write `function: module.name`.",
      });
      break;
    case "enum": {
      const allowed: string[] = error.params.allowedValues.map(String);
      const written = typeof error.data === "string" ? error.data : "";
      const isWhole = written === "integer" && allowed.includes("single_choice");
      const hint =
        segment === "provider" ? providerHint(written) : isWhole ? WHOLE_ANSWER_HINT : didYouMean(written, allowed);
      const mayBeCondition = segment === "approval" && allowed.includes("conditional") && written.length < 100;
      const asCondition = `For a condition, write ${quote(`{ when: '${written.replaceAll("'", "''")}' }`)}.`;
      invalid(
        `must be ${listOf(allowed, "or", allowed.length)}`,
        hint ?? (mayBeCondition && /\W/.test(written) ? asCondition : undefined),
      );
      break;
    }
    case "minimum":
    case "maximum":
      invalid(`must be at ${error.keyword === "minimum" ? "least" : "most"} ${digits(error.params.limit)}`);
      break;
    case "type":
      if (!reportTrap(fault, reporter))
        invalid(`must be ${expected(schema)}, but is ${found(error.data)}`, typeHint(fault));
      break;
    default:
      invalid("is empty", schema.description ?? "Give it a value, or remove it.");
  }
}

/** Mistakes of quoting and indentation that still parse, as something else. */
function reportTrap({ error, schema, place }: Fault, reporter: Reporter): boolean {
  const key = String(place.segment);
  const owner = String(place.parent?.segment);
  const misplaced =
    ["types", "vars", "inputs", "models", "mcpServers", "apis"].includes(owner) && misplacedHint(key, place.source);
  if (misplaced) {
    reporter.report("unknown-key", place.key, `${quote(key)} is inside ${quote(owner)}.`, { hint: misplaced });
    return true;
  }
  if (schema.type !== "string" || found(error.data) !== TYPE_NAMES.object) return false;
  const text = Object.entries(propertiesOf(error.data)).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : "..."}`,
  );
  if (key !== "signature" || !text.join().includes("->")) return false;
  const message = "This `signature` needs quotes: YAML reads a colon before a space as a new key.";
  reporter.report("yaml-syntax", place, message, {
    hint: quotingHint(key, text.join(" ")),
    fixes: place.quotingFixes(),
  });
  return true;
}

function expected({ type }: JsonSchema): string {
  return [type ?? []]
    .flat()
    .map((name) => TYPE_NAMES[name])
    .join(", or ");
}

function found(value: unknown): string {
  if (value === null) return "empty";
  if (typeof value === "number" || typeof value === "boolean") return quote(String(value));
  return TYPE_NAMES[Array.isArray(value) ? "array" : typeof value] ?? "something else";
}

function typeHint({ error: { data }, schema, place }: Fault): string | undefined {
  const takes = (type: string): boolean => [schema.type].flat().some((name) => name === type);
  const lookalike = typeof data === "string" ? lookalikeHint(data) : undefined;
  if (lookalike) return lookalike;
  if (place.parent?.segment === "providerOptions") return "Put the options one level down, under the provider's name.";
  if (!place.parent) return `Write ${schema.title} as \`key: value\` lines, with a space after each colon.`;
  if (data === null) return "Give it a value, or remove it. A value that starts with `#` needs quotes.";
  // Here text is one of a few words, so quotes would not help.
  if (propertiesOf(schema.then).enum) return schema.description;
  if (takes("string") && typeof data !== "object") return AS_TEXT_HINT;
  if (takes("boolean") && typeof data === "string" && /^(yes|no|on|off|y|n|true|false)$/i.test(data)) {
    return "Write `true` or `false`, without quotes.";
  }
  if (takes("array")) return "Start each item with `- `, or write `[one, two]`.";
  if (typeof data === "string" && place.parent.segment === "functions") {
    return "An entry starts with `name:`, `agent:`, `function:`, `mcp:`, `api:` or `runtime:`.";
  }
  if (typeof data === "string" && (takes("integer") || takes("number")))
    return "Write digits alone, without quotes or units.";
  return schema.description ?? "If this is text with a colon, or that starts with `[` or `{`, put it in quotes.";
}
