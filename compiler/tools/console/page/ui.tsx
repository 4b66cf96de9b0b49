// The small parts that every screen is made of. All text goes into the page as text, never as markup.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { isObject } from "../../../../runtime/contract/json.js";
import { clip } from "../../../../runtime/support/text.js";
import { digits } from "../../../diagnostics/wording.js";
import type { Finding } from "../../test-runner/verdict.js";
import { fileSize, isMedia } from "../format.js";

const ICONS = {
  agent: "M5 6h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V8a2 2 0 0 1 2-2zM10 6V3M7.5 10.5v1M12.5 10.5v1",
  flow: "M3 3h5v5H3zM12 12h5v5h-5zM5.5 8v4.5a2 2 0 0 0 2 2H12",
  graph: "M2 8h5v4H2zM13 3h5v4h-5zM13 13h5v4h-5zM7 10h3M13 5h-3v10h3",
  function: "M7.5 3.5C5 3.5 6.5 10 3.5 10c3 0 1.5 6.5 4 6.5M12.5 3.5c2.5 0 1 6.5 4 6.5-3 0-1.5 6.5-4 6.5",
  model: "M10 3l1.8 5.2L17 10l-5.2 1.8L10 17l-1.8-5.2L3 10l5.2-1.8z",
  person: "M10 10a3 3 0 1 0 0-6 3 3 0 0 0 0 6zM4 17c.5-3 3-4.5 6-4.5s5.5 1.5 6 4.5",
  flask: "M7.5 3h5M8.5 3v5L4 15.5a1 1 0 0 0 1 1.5h10a1 1 0 0 0 1-1.5L11.5 8V3M6 12.5h8",
  play: "M6.5 4.5v11l9-5.5z",
  check: "M4.5 10.5l3.5 3.5 7.5-8",
  cross: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  pause: "M7.5 5v10M12.5 5v10",
  stop: "M5.5 5.5h9v9h-9z",
  alert: "M10 3.5l7.5 13h-15zM10 8.5v3.5M10 14.2v.1",
  plus: "M10 4.5v11M4.5 10h11",
  minus: "M4.5 10h11",
  menu: "M3.5 5.5h13M3.5 10h13M3.5 14.5h13",
  theme: "M10 17a7 7 0 1 0 0-14 7 7 0 0 0 0 14zM10 3v14M10 7l4-2.5M10 11l6.5-4M10 15l7-4.5",
  trash: "M4 6h12M8 6V4h4v2M5.5 6l.7 10.5h7.6l.7-10.5",
  book: "M10 5.5C8.5 4.2 6 4 3 4v11c3 0 5.5.2 7 1.5 1.5-1.3 4-1.5 7-1.5V4c-3 0-5.5.2-7 1.5zM10 5.5v11",
  chat: "M3.5 4.5h13v9h-7l-3.5 3v-3h-2.5z",
} as const;

export type IconName = keyof typeof ICONS;
export type Parent = { readonly children?: ComponentChildren };
export type Tone = "info" | "good" | "warn" | "bad";

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface ButtonProps extends Parent {
  /** Without it, the button submits its form. */
  readonly onClick?: () => void;
  readonly kind?: "primary" | "quiet" | "danger";
  readonly icon?: IconName;
  /** The name of a button that shows only its icon, or a fuller name than its text. */
  readonly label?: string;
  readonly isDisabled?: boolean;
}

export function Button({ onClick, kind, icon, label, isDisabled = false, children }: ButtonProps): JSX.Element {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={`button ${kind ?? ""}`}
      aria-label={label}
      title={label}
      disabled={isDisabled}
      onClick={onClick}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

const STATUSES = {
  running: ["info", "Running", undefined],
  paused: ["warn", "Waiting for you", "pause"],
  completed: ["good", "Completed", "check"],
  passed: ["good", "Passed", "check"],
  failed: ["bad", "Failed", "cross"],
  terminated: ["", "Stopped", "stop"],
  stopped: ["", "Stopped", "stop"],
} as const;

/** `isBrief` shows the icon alone. */
export function StatusBadge({ status, isBrief }: { status: keyof typeof STATUSES; isBrief?: boolean }): JSX.Element {
  const [tone, text, icon] = STATUSES[status];
  return (
    <span class={`${isBrief ? "mark" : "badge"} ${tone}`} title={text}>
      {icon ? <Icon name={icon} /> : <span class="spinner" />}
      <span class={isBrief ? "unseen" : ""}>{text}</span>
    </span>
  );
}

export function Loading({ children = "Loading…" }: Parent): JSX.Element {
  return (
    <p class="loading" role="status">
      <span class="spinner" />
      {children}
    </p>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Callout(props: Parent & { tone: Tone; title?: string; actions?: ComponentChildren }): JSX.Element {
  const { tone, title, actions, children } = props;
  return (
    <div class={`callout ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : tone === "info" ? "chat" : "alert"} />
      <div class="grow">
        {title && <strong>{title}</strong>}
        {children && <div class="prose">{children}</div>}
      </div>
      {actions && <div class="actions">{actions}</div>}
    </div>
  );
}

export function ErrorNote({ error }: { error: string | undefined }): JSX.Element | null {
  return error === undefined ? null : <Callout tone="bad">{error}</Callout>;
}

/** What stands in for something that has not been read yet. */
export function Pending({ error }: { error: string | undefined }): JSX.Element {
  return <div class="padded">{error === undefined ? <Loading /> : <ErrorNote error={error} />}</div>;
}

export function Tabs(props: {
  label: string;
  tabs: readonly (readonly [text: string, href: string, isCurrent: boolean])[];
}): JSX.Element {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(([text, href, isCurrent]) => (
        <a key={href} href={href} aria-current={isCurrent ? "page" : undefined}>
          {text}
        </a>
      ))}
    </nav>
  );
}

/** Its content is made only while it is open. */
export function Disclosure(
  props: Parent & { summary: ComponentChildren; class?: string; isOpen?: boolean },
): JSX.Element {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? props.isOpen ?? false;
  return (
    <details
      class={props.class}
      open={isOpen}
      onToggle={({ currentTarget: { open } }) => open !== isOpen && setChoice(open)}
    >
      <summary>{props.summary}</summary>
      {isOpen && <div class="disclosed">{props.children}</div>}
    </details>
  );
}

/** The browser's own modal, which traps the focus, closes on Escape and gives the focus back. */
export function Dialog({
  title,
  onClose,
  isWide,
  children,
}: Parent & { title: string; onClose(): void; isWide?: boolean }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    dialog.current?.showModal();
    // The browser would choose the close button, where Enter throws a form away.
    dialog.current?.querySelector<HTMLElement>("form input")?.focus();
  }, []);
  return (
    <dialog ref={dialog} class={isWide ? "wide" : ""} aria-labelledby={id} onClose={onClose}>
      <header>
        <h2 id={id}>{title}</h2>
        <Button kind="quiet" icon="cross" label="Close" onClick={() => dialog.current?.close()} />
      </header>
      <div class="stack">{children}</div>
    </dialog>
  );
}

interface LimitedProps<Item> {
  readonly items: readonly Item[];
  readonly children: (item: Item, index: number) => ComponentChildren;
  readonly step?: number;
  /** Shows the last items rather than the first. */
  readonly fromEnd?: boolean;
}

/** A list of any length, of which the page holds only as much as was asked for. */
export function Limited<Item>({ items, children, step = 50, fromEnd = false }: LimitedProps<Item>): JSX.Element {
  const [count, setCount] = useState(step);
  const hidden = Math.max(0, items.length - count);
  const first = fromEnd ? hidden : 0;
  const more = hidden > 0 && (
    <button type="button" class="more" onClick={() => setCount(count * 2)}>
      Show {fromEnd ? "earlier" : "more"} ({digits(hidden)} hidden)
    </button>
  );
  return (
    <>
      {fromEnd && more}
      {items.slice(first, first + count).map((item, index) => children(item, first + index))}
      {!fromEnd && more}
    </>
  );
}

const LONGEST_TEXT = 20_000;

export function Text({ text, isCode }: { text: string; isCode?: boolean }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const isCut = !isWhole && text.length > LONGEST_TEXT;
  return (
    <div class={isCode ? "prose code" : "prose"} dir="auto">
      {isCut ? clip(text, LONGEST_TEXT) : text}
      {isCut && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show all {digits(text.length)} characters
        </button>
      )}
    </div>
  );
}

/** A message of agentc's own, with what it has in backticks set as code. */
export function Sentence({ text }: { text: string }): JSX.Element {
  return (
    <span class="prose">
      {text.split(/`([^`\n]+)`/).map((piece, index) =>
        index % 2 ? (
          <code key={index} class="quoted">
            {piece}
          </code>
        ) : (
          piece
        ),
      )}
    </span>
  );
}

export function Json({ value }: { value: unknown }): JSX.Element {
  return <Text isCode text={JSON.stringify(value, null, 2) ?? ""} />;
}

/** A file. One that has a URL is named and never fetched. */
export function MediaView({
  mimeType,
  data,
  url,
}: {
  mimeType: string;
  data?: string | undefined;
  url?: string | undefined;
}): JSX.Element {
  const isPicture = data !== undefined && /^image\/(png|jpeg|gif|webp)$/.test(mimeType);
  return (
    <span class="media">
      {isPicture && <img src={`data:${mimeType};base64,${data}`} alt="" />}
      <span>
        {mimeType} · {data === undefined ? url : fileSize(data)}
      </span>
    </span>
  );
}

/** An object as named fields, with its text readable. Anything deeper is JSON. */
export function Value({ value, isField }: { value: unknown; isField?: boolean }): JSX.Element {
  if (typeof value === "string") return <Text text={value} />;
  if (isMedia(value)) return <MediaView {...value} />;
  if (Array.isArray(value) && value.length > 0 && value.every(isMedia))
    return <>{value.map((file) => MediaView(file))}</>;
  if (isField || !isObject(value) || Object.keys(value).length === 0) {
    const line = JSON.stringify(value) ?? "";
    return line.length < 70 ? <code>{line}</code> : <Json value={value} />;
  }
  return (
    <dl class="fields">
      <Limited items={Object.entries(value)}>
        {([name, field]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Value value={field} isField />
            </dd>
          </div>
        )}
      </Limited>
    </dl>
  );
}

export function Labelled({ label, children }: Parent & { label: string }): JSX.Element {
  return (
    <section class="labelled">
      <h3>{label}</h3>
      {children}
    </section>
  );
}

export function Findings({ findings }: { findings: readonly Finding[] }): JSX.Element {
  return (
    <Limited items={findings}>
      {({ title, diff }, index) => (
        <div key={index} class="finding">
          <Sentence text={title} />
          {diff && (
            <div class="prose code">
              {diff.map(([sign, text], line) => (
                <div key={line} class={sign === "-" ? "good" : sign === "+" ? "bad" : "faint"}>
                  <span class="sign">{sign === "-" ? "expected" : sign === "+" ? "actual" : ""}</span>
                  {text}
                </div>
              ))}
            </div>
          )}
        </div>
      )}
    </Limited>
  );
}
