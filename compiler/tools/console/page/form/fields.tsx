// A labelled field for any schema, and the fields that hold other fields.

import { createContext, type JSX, type RefObject } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../../../../runtime/contract/json.js";
import type { Keywords, Schema } from "../../../../../runtime/schema/structure.js";
import type { Issue } from "../../../../../runtime/schema/validate.js";
import { field as ownField } from "../../../../../runtime/support/json.js";
import { Button, Limited } from "../ui.js";
import {
  BooleanControl,
  ChoiceControl,
  type ControlProps,
  MediaControl,
  ParsedControl,
  StringControl,
} from "./controls.js";
import {
  blankOf,
  expanded,
  inOrderOf,
  itemOf,
  kindOf,
  memberFor,
  memberLabels,
  membersOf,
  typeLabel,
  withField,
} from "./shapes.js";

export interface FormScope {
  /** What a `$ref` is read from. */
  readonly root: JsonSchema;
  readonly issues: readonly Issue[];
  readonly mediaKinds?: Readonly<Record<string, string>> | undefined;
}

export const Scope = createContext<FormScope>({ root: {}, issues: [] });

type Path = Issue["path"];
type PartProps = ControlProps & { readonly path: Path; readonly label: string };

interface FieldProps extends Pick<ControlProps, "value" | "isRequired" | "onChange"> {
  readonly label: string;
  readonly path: Path;
  readonly schema: Schema | undefined;
  readonly onRemove?: (() => void) | undefined;
}

const GROUPS = ["object", "map", "array"];

export function Field({ label, path, schema: given, value, isRequired, onChange, onRemove }: FieldProps): JSX.Element {
  const { root, issues, mediaKinds } = useContext(Scope);
  const id = useId();
  const schema = expanded(given, root);
  const kind = kindOf(schema);
  const isGroup = GROUPS.includes(kind);
  // A group's fields show their own issues, and any other control those of all that is inside it.
  const isOwn = ({ path: at }: Issue): boolean =>
    path.every((key, index) => key === at[index]) && (at.length === path.length || !(isGroup || kind === "union"));
  const own = issues.filter(isOwn).map(({ path: at, message }) => [label, ...at.slice(path.length), message].join(" "));
  const aria = { id, "aria-describedby": `${id}-notes`, "aria-invalid": own.length > 0 };
  const isUnset = (isGroup || kind === "fixed") && value === undefined;
  const remove =
    onRemove ?? (!isRequired && !isUnset && (isGroup || kind === "fixed") ? () => onChange(undefined) : undefined);
  const Wrapper = isGroup ? "fieldset" : "div";
  return (
    <Wrapper class="field" aria-labelledby={isGroup ? `${id}-label` : undefined}>
      <div class="field-head">
        <label id={`${id}-label`} for={isGroup ? undefined : id}>
          {label}
        </label>
        <span class="type">
          {kind === "media" ? (mediaKinds?.[String(path[0])] ?? "file") : typeLabel(schema, root)}
          {isRequired ? "" : ", optional"}
        </span>
        {isUnset && (
          <Button kind="quiet" icon="plus" label={`Set ${label}`} onClick={() => onChange(blankOf(schema, root))}>
            Set
          </Button>
        )}
        {remove && <Button kind="quiet" icon="cross" label={`Remove ${label}`} onClick={remove} />}
      </div>
      {!isUnset && <Control {...{ schema, value, isRequired, aria, onChange, path, label }} />}
      <div id={`${id}-notes`}>
        {schema.description && <p class="hint">{schema.description}</p>}
        {own.length > 0 && (
          <p class="issue" role="alert">
            {own.join(". ")}
          </p>
        )}
      </div>
    </Wrapper>
  );
}

function Control(props: PartProps): JSX.Element {
  const { mediaKinds } = useContext(Scope);
  const { schema, value, path, onChange } = props;
  switch (kindOf(schema)) {
    case "fixed":
      return <code>{JSON.stringify(value)}</code>;
    case "string":
      return <StringControl {...props} />;
    case "enum":
      return <ChoiceControl {...props} />;
    case "boolean":
      return <BooleanControl {...props} />;
    case "media":
      return <MediaControl {...props} kind={mediaKinds?.[String(path[0])]} />;
    case "union":
      return <UnionControl {...props} />;
    case "array":
      return <ListControl {...props} />;
    case "map":
      return <MapControl {...props} />;
    case "object":
      return (
        <div class="nested">
          <ObjectFields schema={schema} path={path} value={isObject(value) ? value : {}} onChange={onChange} />
        </div>
      );
    default:
      return <ParsedControl {...props} />;
  }
}

interface ObjectProps {
  readonly schema: Keywords;
  readonly path: Path;
  readonly value: JsonObject;
  /** A field that is edited elsewhere. */
  readonly except?: string | undefined;
  onChange(value: JsonObject): void;
}

export function ObjectFields({ schema, path, value, except, onChange }: ObjectProps): JSX.Element {
  const { root } = useContext(Scope);
  const { properties = {}, required = [] } = schema;
  // A required field with one possible value, such as a union's tag, is filled in already.
  const isAsked = ([name, field]: [string, Schema]): boolean =>
    name !== except && !(required.includes(name) && kindOf(expanded(field, root)) === "fixed" && name in value);
  return (
    <>
      {Object.entries(properties)
        .filter(isAsked)
        .map(([name, field]) => (
          <Field
            key={name}
            label={name}
            path={[...path, name]}
            schema={field}
            value={ownField(value, name)}
            isRequired={required.includes(name)}
            onChange={(changed) => onChange(inOrderOf(schema, withField(value, name, changed)))}
          />
        ))}
    </>
  );
}

function UnionControl(props: PartProps): JSX.Element {
  const { root } = useContext(Scope);
  const { schema, value, aria, label, isRequired, onChange } = props;
  const members = membersOf(schema, root) ?? [];
  const [chosen, setChosen] = useState(() => memberFor(value, members, root));
  const member = members[chosen];
  const choose = (index: number): void => {
    setChosen(index);
    onChange(members[index] && blankOf(members[index], root));
  };
  return (
    <>
      <select {...aria} value={chosen} onChange={({ currentTarget }) => choose(Number(currentTarget.value))}>
        <option value={-1}>{isRequired ? "Choose a kind…" : "Not set"}</option>
        {memberLabels(members, root).map((name, index) => (
          <option key={index} value={index}>
            {name}
          </option>
        ))}
      </select>
      {member && kindOf(member) !== "fixed" && (
        <>
          <label class="unseen" for={`${aria.id}-value`}>
            Value of {label}
          </label>
          <Control key={chosen} {...props} schema={member} isRequired aria={{ id: `${aria.id}-value` }} />
        </>
      )}
    </>
  );
}

/** An item of a list or a map. Its id keeps the text being typed with it when another item is removed. */
interface Entry {
  readonly id: number;
  readonly key: string;
  readonly value: JsonValue | undefined;
}

let entryCount = 0;

interface Entries {
  readonly entries: readonly Entry[];
  /** For the element that holds the entries and, last, the button that adds one. */
  readonly holder: RefObject<HTMLDivElement>;
  add(key: string, value: JsonValue | undefined): void;
  change(entry: Entry, change: Partial<Entry>): void;
  remove(entry: Entry): void;
}

function useEntries(first: JsonValue | undefined, onChange: (entries: readonly Entry[]) => void): Entries {
  const [entries, setEntries] = useState<readonly Entry[]>(() =>
    Object.entries(typeof first === "object" ? (first ?? {}) : {}).map(([key, value]) => ({
      id: entryCount++,
      key,
      value,
    })),
  );
  const holder = useRef<HTMLDivElement>(null);
  const count = useRef(entries.length);
  // The keyboard goes on in a new entry, or at the button that adds one once a removal has taken the focus away.
  useLayoutEffect(() => {
    const button = holder.current?.querySelector<HTMLElement>(":scope > .button");
    if (entries.length < count.current) button?.focus();
    if (entries.length > count.current)
      button?.previousElementSibling?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    count.current = entries.length;
  }, [entries.length]);
  const set = (changed: readonly Entry[]): void => {
    setEntries(changed);
    onChange(changed);
  };
  return {
    entries,
    holder,
    add: (key, value) => set([...entries, { id: entryCount++, key, value }]),
    change: (entry, change) => set(entries.map((one) => (one === entry ? { ...one, ...change } : one))),
    remove: (entry) => set(entries.filter((one) => one !== entry)),
  };
}

function ListControl({ schema, value, path, label, onChange }: PartProps): JSX.Element {
  const { root } = useContext(Scope);
  const item = itemOf(schema, root);
  const { entries, holder, add, change, remove } = useEntries(value, (all) =>
    onChange(all.map((entry) => entry.value ?? null)),
  );
  return (
    <div ref={holder} class="nested">
      <Limited items={entries} fromEnd>
        {(entry, index) => (
          <Field
            key={entry.id}
            label={`${label} ${index + 1}`}
            path={[...path, index]}
            schema={item}
            value={entry.value}
            isRequired
            onChange={(changed) => change(entry, { value: changed })}
            onRemove={() => remove(entry)}
          />
        )}
      </Limited>
      <Button
        kind="quiet"
        icon="plus"
        isDisabled={entries.length === schema.maxItems}
        onClick={() => add("", blankOf(item, root))}
      >
        Add to {label}
      </Button>
    </div>
  );
}

function MapControl({ schema, value, path, label, onChange }: PartProps): JSX.Element {
  const { root } = useContext(Scope);
  const item = expanded(schema.additionalProperties, root);
  const labels = expanded(schema.propertyNames, root).enum?.map(String);
  const { entries, holder, add, change, remove } = useEntries(value, (all) =>
    onChange(Object.fromEntries(all.map((entry) => [entry.key, entry.value ?? null]))),
  );
  const unused = labels?.filter((name) => !entries.some(({ key }) => key === name));
  const keyControl = (entry: Entry, index: number): JSX.Element => {
    const isRepeated = entries.findIndex(({ key }) => key === entry.key) < index;
    const shared = {
      "aria-label": `${label} key ${index + 1}`,
      value: entry.key,
      onInput: ({ currentTarget }: { currentTarget: { value: string } }) => change(entry, { key: currentTarget.value }),
    };
    if (!unused) {
      return (
        <input
          type="text"
          placeholder="Key"
          {...shared}
          ref={(input) => input?.setCustomValidity(isRepeated ? "This key is there twice." : "")}
        />
      );
    }
    return (
      <select {...shared}>
        {[entry.key, ...unused].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    );
  };
  return (
    <div ref={holder} class="nested">
      <Limited items={entries} fromEnd>
        {(entry, index) => (
          <div key={entry.id} class="pair">
            {keyControl(entry, index)}
            <Field
              label={`${label} value ${index + 1}`}
              path={[...path, entry.key]}
              schema={item}
              value={entry.value}
              isRequired
              onChange={(changed) => change(entry, { value: changed })}
              onRemove={() => remove(entry)}
            />
          </div>
        )}
      </Limited>
      <Button
        kind="quiet"
        icon="plus"
        isDisabled={unused?.length === 0}
        onClick={() => add(unused?.[0] ?? "", blankOf(item, root))}
      >
        Add to {label}
      </Button>
    </div>
  );
}
