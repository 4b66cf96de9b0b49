// A text or reasoning part while it is written. The protocol cannot take text back, so when a model call is tried again,
// the new attempt skips what is already on the page. If it says something else, the old part is marked as discarded.

import type { Chunk, TextKind } from "./ui-messages.js";

const DISCARDED = { agentc: { discarded: true } };

export interface PartWriter {
  write(chunk: Chunk): void;
  /** Makes room for a new part, and gives its id. */
  begin(kind: TextKind): string;
}

export class StreamedPart {
  private id: string | undefined;
  private shown = "";
  /** How much of `shown` the current attempt has said. */
  private confirmed = 0;
  private readonly kind: TextKind;
  private readonly deltaType: `${TextKind}-delta`;
  private readonly writer: PartWriter;

  constructor(kind: TextKind, writer: PartWriter) {
    this.kind = kind;
    this.deltaType = `${kind}-delta`;
    this.writer = writer;
  }

  /** What the current attempt has said. */
  get text(): string {
    return this.shown.slice(0, this.confirmed);
  }

  get isEmpty(): boolean {
    return this.confirmed === 0;
  }

  add(text: string): void {
    let delta = text;
    if (this.confirmed < this.shown.length) {
      const repeated = this.shown.slice(this.confirmed, this.confirmed + text.length);
      if (text.startsWith(repeated)) {
        this.confirmed += repeated.length;
        delta = text.slice(repeated.length);
      } else delta = this.discard() + text;
    }
    if (!delta) return;
    if (this.id === undefined) {
      this.id = this.writer.begin(this.kind);
      this.writer.write({ type: `${this.kind}-start`, id: this.id });
    }
    this.shown += delta;
    this.confirmed = this.shown.length;
    this.writer.write({ type: this.deltaType, id: this.id, delta });
  }

  /** Begins another attempt. */
  rewind(): void {
    this.confirmed = 0;
  }

  /** Closes the part, and tells whether any text of it stands. */
  end(): boolean {
    if (this.confirmed < this.shown.length) this.add(this.discard());
    const isKept = this.id !== undefined;
    this.close({});
    return isKept;
  }

  /** Gives the current attempt's text, which needs a new part. */
  private discard(): string {
    const { text } = this;
    this.close({ providerMetadata: DISCARDED });
    return text;
  }

  private close(fields: { providerMetadata?: typeof DISCARDED }): void {
    if (this.id !== undefined) this.writer.write({ type: `${this.kind}-end`, id: this.id, ...fields });
    [this.id, this.shown, this.confirmed] = [undefined, "", 0];
  }
}
