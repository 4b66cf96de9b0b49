// Forms made from a schema. Values are checked by the runtime's own validator before they are sent.

import type { JSX } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import { isObject, type JsonSchema, type JsonValue } from "../../../../../runtime/contract/json.js";
import { type Issue, validate } from "../../../../../runtime/schema/validate.js";
import { Button, type Parent } from "../ui.js";
import { ParsedControl } from "./controls.js";
import { Field, type FormScope, ObjectFields, Scope } from "./fields.js";
import { blankOf, expanded, kindOf } from "./shapes.js";

const MOST_ISSUES = 100;

/** A value that is being edited. */
export interface Draft {
  readonly schema: JsonSchema;
  readonly value: JsonValue | undefined;
  /** Empty until `check` has failed. From then on they follow each edit. */
  readonly issues: readonly Issue[];
  /** Rises with each `reset`, so that controls which hold text of their own start afresh. */
  readonly generation: number;
  set(value: JsonValue | undefined): void;
  reset(value?: JsonValue): void;
  check(): boolean;
}

export function useDraft(schema: JsonSchema, first?: JsonValue): Draft {
  const blank = (): JsonValue | undefined => blankOf(expanded(schema, schema), schema);
  const [value, set] = useState(() => first ?? blank());
  const [isChecked, setChecked] = useState(false);
  const [generation, setGeneration] = useState(0);
  const findIssues = (): readonly Issue[] => {
    if (value === undefined) return [{ path: [], message: "is required" }];
    const checked = validate(schema, value, "caller", MOST_ISSUES);
    return checked.ok ? [] : checked.issues;
  };
  return {
    schema,
    value,
    issues: isChecked ? findIssues() : [],
    generation,
    set,
    reset(next) {
      set(next ?? blank());
      setChecked(false);
      setGeneration(generation + 1);
    },
    check() {
      setChecked(true);
      return findIssues().length === 0;
    },
  };
}

interface DraftProps extends Pick<FormScope, "mediaKinds"> {
  readonly draft: Draft;
  /** What the whole value is called. */
  readonly label: string;
  readonly except?: string | undefined;
}

/** A draft's fields, or its JSON for those who would rather paste. */
export function DraftFields({ draft, label, except, mediaKinds }: DraftProps): JSX.Element {
  const [isJson, setJson] = useState(false);
  const id = useId();
  const { schema: root, value, issues, set } = draft;
  const schema = expanded(root, root);
  const names = Object.keys(schema.properties ?? {});
  const isPlain = kindOf(schema) === "object";
  const unplaced = issues.filter(({ path: [name] }) => isJson || (isPlain && !names.includes(String(name))));
  if (isPlain && names.length === 0) return <p class="hint">There is nothing to fill in.</p>;
  return (
    <Scope.Provider value={{ root, issues, mediaKinds }}>
      <div class="draft" key={draft.generation}>
        {isJson ? (
          <div class="field">
            <div class="field-head">
              <label for={id}>{label} as JSON</label>
            </div>
            <ParsedControl schema={{}} value={value} isRequired aria={{ id }} onChange={set} />
          </div>
        ) : isPlain ? (
          <ObjectFields schema={schema} path={[]} value={isObject(value) ? value : {}} except={except} onChange={set} />
        ) : (
          <Field label={label} path={[]} schema={schema} value={value} isRequired onChange={set} />
        )}
        {unplaced.length > 0 && (
          <p class="issue" role="alert">
            {unplaced.map(({ path, message }) => `${path.join(".") || label} ${message}`).join(". ")}
          </p>
        )}
        {isPlain && except === undefined && (
          <div class="as-json">
            <Button kind="quiet" onClick={() => setJson(!isJson)}>
              {isJson ? "Edit as a form" : "Edit as JSON"}
            </Button>
          </div>
        )}
      </div>
    </Scope.Provider>
  );
}

interface FormProps extends Parent {
  readonly label: string;
  readonly drafts?: readonly Draft[];
  readonly class?: string;
  /** Called once every draft is valid. */
  onSubmit(): void;
}

/** Ctrl+Enter or ⌘+Enter sends it from any field. If it is invalid, the focus goes to the first field that is. */
export function Form({ label, drafts = [], onSubmit, children, ...rest }: FormProps): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  return (
    <form
      ref={form}
      class={rest.class ?? "stack"}
      aria-label={label}
      onKeyDown={({ key, ctrlKey, metaKey }) =>
        key === "Enter" && (ctrlKey || metaKey) && form.current?.requestSubmit()
      }
      onSubmit={(event) => {
        event.preventDefault();
        if (drafts.filter((draft) => !draft.check()).length === 0) onSubmit();
        else requestAnimationFrame(() => form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus());
      }}
    >
      {children}
    </form>
  );
}
