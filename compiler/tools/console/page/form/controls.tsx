// The controls for single values. An empty one gives undefined, which leaves its field out.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { isObject, type JsonValue } from "../../../../../runtime/contract/json.js";
import type { Keywords } from "../../../../../runtime/schema/structure.js";
import { asText } from "../../../../../runtime/support/text.js";
import { describeError } from "../../../../../runtime/support/unknown.js";
import { isMedia } from "../../format.js";
import { Button, MediaView } from "../ui.js";

const MAX_FILE_BYTES = 20_000_000;

export interface ControlProps {
  readonly schema: Keywords;
  readonly value: JsonValue | undefined;
  readonly isRequired: boolean;
  /** What joins the control to its label and its messages. */
  readonly aria: { readonly id: string; readonly "aria-describedby"?: string; readonly "aria-invalid"?: boolean };
  onChange(value: JsonValue | undefined): void;
}

const EXAMPLES: Readonly<Record<string, string>> = {
  "date-time": "2030-01-31T09:30:00Z",
  time: "09:30:00Z",
  duration: "PT1H30M",
  uri: "https://",
  email: "name@example.com",
};

function placeholderOf({ default: given, format = "" }: Keywords): string {
  return given === undefined ? (EXAMPLES[format] ?? "") : `Default: ${asText(given)}`;
}

export function StringControl({ schema, value, isRequired, aria, onChange }: ControlProps): JSX.Element {
  const shared = {
    ...aria,
    value: typeof value === "string" ? value : "",
    placeholder: placeholderOf(schema),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      onChange(currentTarget.value || (isRequired ? "" : undefined)),
  };
  if (schema.format === "date") return <input type="date" {...shared} />;
  return schema.format || schema.pattern ? (
    <input type="text" {...shared} />
  ) : (
    <textarea rows={1} dir="auto" {...shared} />
  );
}

/** Text that stands for a value. The browser keeps its form from being sent while it cannot be read. */
export function ParsedControl({ schema, value, aria, onChange }: ControlProps): JSX.Element {
  const isNumber = schema.type === "number" || schema.type === "integer";
  const [text, setText] = useState(value === undefined ? "" : JSON.stringify(value, null, 2));
  const onInput = ({ currentTarget: control }: { currentTarget: HTMLInputElement | HTMLTextAreaElement }): void => {
    setText(control.value);
    try {
      const parsed =
        control.value.trim() === "" ? undefined : isNumber ? Number(control.value) : JSON.parse(control.value);
      control.setCustomValidity(typeof parsed === "number" && !Number.isFinite(parsed) ? "Enter a number." : "");
      onChange(parsed);
    } catch (error) {
      control.setCustomValidity(`Enter JSON, with text in double quotes. ${describeError(error)}`);
    }
  };
  const shared = { ...aria, value: text, onInput, placeholder: placeholderOf(schema) || (isNumber ? "" : "JSON") };
  return isNumber ? (
    <input type="text" inputMode="decimal" {...shared} />
  ) : (
    <textarea class="code" rows={2} spellcheck={false} {...shared} />
  );
}

export function ChoiceControl({ schema, value, isRequired, aria, onChange }: ControlProps): JSX.Element {
  const choices = schema.enum ?? [true, false];
  const chosen = choices.findIndex((choice) => JSON.stringify(choice) === JSON.stringify(value));
  return (
    <select {...aria} value={chosen} onChange={({ currentTarget }) => onChange(choices[Number(currentTarget.value)])}>
      <option value={-1}>{placeholderOf(schema) || (isRequired ? "Choose…" : "Not set")}</option>
      {choices.map((choice, index) => (
        <option key={index} value={index}>
          {asText(choice)}
        </option>
      ))}
    </select>
  );
}

export function BooleanControl(props: ControlProps): JSX.Element {
  if (!props.isRequired) return <ChoiceControl {...props} />;
  const { aria, value, onChange } = props;
  return (
    <input
      type="checkbox"
      {...aria}
      checked={value === true}
      onChange={({ currentTarget }) => onChange(currentTarget.checked)}
    />
  );
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** A file from this machine, or a URL that the provider fetches. */
export function MediaControl({
  value,
  aria,
  onChange,
  kind,
}: ControlProps & { kind: string | undefined }): JSX.Element {
  const [problem, setProblem] = useState<string>();
  const picker = useRef<HTMLInputElement>(null);
  const { url, mimeType } = isObject(value) ? value : {};
  const pick = async (file: File | undefined): Promise<void> => {
    if (file && file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is larger than 20 MB. Give a URL instead.`);
    setProblem(undefined);
    onChange(file && { mimeType: file.type || "application/octet-stream", data: await base64Of(file) });
  };
  const clear = (): void => {
    if (picker.current) picker.current.value = "";
    onChange(undefined);
  };
  if (typeof url === "string") {
    const set = (name: string) => (event: { currentTarget: HTMLInputElement }) =>
      onChange({ url, mimeType: String(mimeType), [name]: event.currentTarget.value });
    return (
      <div class="line">
        <input type="text" {...aria} value={url} placeholder="https://" onInput={set("url")} />
        <input type="text" class="short" aria-label="Media type" value={String(mimeType)} onInput={set("mimeType")} />
        <Button kind="quiet" onClick={clear}>
          Use a file
        </Button>
      </div>
    );
  }
  const usualType = kind === "image" ? "image/png" : kind === "audio" ? "audio/mpeg" : "application/pdf";
  return (
    <>
      <div class="line">
        <input
          type="file"
          {...aria}
          ref={picker}
          accept={kind && `${kind}/*`}
          onChange={({ currentTarget }) =>
            pick(currentTarget.files?.[0]).catch((error: unknown) => {
              clear();
              setProblem(describeError(error));
            })
          }
        />
        <Button kind="quiet" onClick={value === undefined ? () => onChange({ mimeType: usualType, url: "" }) : clear}>
          {value === undefined ? "Use a URL" : "Remove"}
        </Button>
      </div>
      {isMedia(value) && <MediaView {...value} />}
      {problem && (
        <p class="issue" role="alert">
          {problem}
        </p>
      )}
    </>
  );
}
