// The parts that all cards which wait for a person share.

import type { JSX } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { Icon, type IconName, type Parent, type Tone } from "../ui.js";

/** Takes the focus for an element that has just appeared, unless the person is busy elsewhere. */
export function offerFocus(element: HTMLElement | null): void {
  const { activeElement, body } = document;
  if (activeElement === body || activeElement?.tagName === "MAIN") element?.focus({ preventScroll: true });
}

interface CardProps extends Parent {
  readonly icon: IconName;
  readonly tone: Tone;
  readonly title: string;
  readonly path: readonly string[];
  readonly isLocked?: boolean;
}

/** The first click of a double click may have put another card's button under the pointer. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** The focus goes to the card and not to a button, so that a stray Enter approves nothing. */
export function WaitingCard({ icon, tone, title, path, isLocked = false, children }: CardProps): JSX.Element {
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    offerFocus(card.current);
    if (document.activeElement === card.current) card.current?.scrollIntoView({ block: "nearest" });
  }, []);
  return (
    <section ref={card} class={`waiting ${tone}`} aria-label={title} tabIndex={-1}>
      <header>
        <Icon name={icon} />
        <h2>{title}</h2>
        <span class="faint clipped">{path.join(" › ")}</span>
      </header>
      <fieldset class="stack" disabled={isLocked} onClickCapture={ignoreSecondClick}>
        {children}
      </fieldset>
    </section>
  );
}

interface ChipsProps {
  readonly label: string;
  readonly options: readonly (readonly [value: string, text: string])[];
  readonly value: string;
  onChange(value: string): void;
}

const MOST_CHIPS = 16;

/** One choice among several. Many become a list that can be searched by typing. */
export function Chips({ label, options, value, onChange }: ChipsProps): JSX.Element {
  const name = useId();
  if (options.length > MOST_CHIPS) {
    return (
      <select aria-label={label} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    );
  }
  return (
    <div class="chips" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {text}
        </label>
      ))}
    </div>
  );
}

interface TextProps {
  readonly label: string;
  readonly value: string;
  readonly type?: "text" | "number" | "date";
  readonly isRequired?: boolean;
  onChange(value: string): void;
}

export function TextInput({ label, value, type = "text", isRequired = false, onChange }: TextProps): JSX.Element {
  return (
    <input
      type={type}
      step="any"
      aria-label={label}
      placeholder={label}
      required={isRequired}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
    />
  );
}
