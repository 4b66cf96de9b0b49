// Turns a round's events into what a chat page shows. Streams and the history both come from here, and live events give
// the same parts as stored ones, so a page that is loaded again looks as it did.

import type { Source } from "../../api/events.js";
import type { InputRequest } from "../../api/sessions.js";
import type { JsonObject } from "../../contract/json.js";
import type { LastEvent, PublicEvent } from "../../remote/http.js";
import { asText } from "../../support/text.js";
import { propertiesOf } from "../../support/unknown.js";
import { CALL_CUT_OFF, CALL_FAILED } from "../client-view.js";
import { questionText } from "../questions.js";
import type { ChatShape } from "./shape.js";
import { type PartWriter, StreamedPart } from "./streamed-part.js";
import { type ChatNote, type Chunk, type Item, repeatedApprovalId, type TextKind } from "./ui-messages.js";

type EventOf<Type> = Extract<PublicEvent, { type: Type }>;

interface Call {
  readonly name: string;
  readonly input: JsonObject;
  /** The step that last showed it. Steps are numbered through the round. */
  step?: number;
  /** Set while its part says that an approval has been given. */
  isApproved?: boolean;
}

/** In the step that has the call, this sets its part back to running. In any other, it adds a part. */
function callChunk(toolCallId: string, { name, input }: Call): Chunk {
  return { type: "tool-input-available", toolCallId, toolName: name, input };
}

function sourceChunk({ id: sourceId, url, title, mediaType = "application/octet-stream", filename }: Source): Chunk {
  if (url !== undefined) return { type: "source-url", sourceId, url, ...(title !== undefined && { title }) };
  const named = { title: title ?? filename ?? sourceId, ...(filename !== undefined && { filename }) };
  return { type: "source-document", sourceId, mediaType, ...named };
}

export class Translator implements PartWriter {
  private items: Item[] = [];
  private readonly shape: ChatShape;
  private readonly round: number;
  private hasBegun = false;

  private step = 0;
  /** The number that the current message's first step has. */
  private firstStep = 1;
  private isInStep = false;
  /** Whether the step holds anything that no retry can void. */
  private hasContent = false;

  private readonly reasoning = new StreamedPart("reasoning", this);
  private readonly text = new StreamedPart("text", this);
  /** The text of the output, where the model gives it through `__finish__`. */
  private readonly answer = new StreamedPart("text", this);
  private textCount = 0;
  /** The latest turn's text or a flow's latest message, which the output need not repeat. */
  private lastText = "";
  /** Whether the reply is a structured output written as JSON, which shows as that output and not as text. */
  private isJson = false;
  /** Background children's events, while the root's model writes. They are stored before its text, and shown after. */
  private deferred: PublicEvent[] | undefined;

  /** The calls that have not ended. */
  private readonly calls = new Map<string, Call>();
  private readonly needApproval = new Set<string>();
  private readonly openRequests = new Map<string, InputRequest>();
  /** The requests that the current message shows. */
  private readonly shownRequests = new Set<string>();
  /** By request, the id under which its approval was last shown. */
  private readonly approvalIds = new Map<string, string>();
  /** The requests that the latest user's message replies to. */
  private replied: readonly string[] = [];

  constructor(shape: ChatShape, round: number) {
    this.shape = shape;
    this.round = round;
  }

  /** Takes each event of a watch with `replies`, from the round's first. */
  take(event: PublicEvent): Item[] {
    this.items = [];
    const note = event.type === "note" && propertiesOf(event.note).chatMessage ? (event.note as ChatNote) : undefined;
    if (note) this.beginReply(note.chatMessage.id, note);
    else {
      if (!this.hasBegun) this.beginReply(`round-${this.round}`, undefined);
      if (this.deferred && event.seq !== undefined && (event.path.length > 1 || event.type === "hidden-result")) {
        this.deferred.push(event);
      } else this.apply(event);
    }
    return this.items;
  }

  write(chunk: Item): void {
    this.items.push(chunk);
  }

  begin(kind: TextKind): string {
    this.openStep();
    // A client keeps a reasoning part's id, so it must not depend on how many attempts there were.
    return kind === "text" ? `t${++this.textCount}` : `r${this.step}`;
  }

  private apply(event: PublicEvent): void {
    switch (event.type) {
      case "turn-start":
        this.beginTurn();
        break;
      case "reasoning-delta":
        this.reasoning.add(event.text);
        break;
      case "text-delta":
        if (this.text.isEmpty && this.shape.isStructured) this.isJson ||= /^\s*(\{|```)/.test(event.text);
        if (!this.isJson) this.text.add(event.text);
        break;
      case "output-delta":
        this.showOutput(event.output as JsonObject, (text) => this.text.text.startsWith(text));
        break;
      case "retry":
        if (event.path.length > 1) break;
        for (const part of [this.reasoning, this.text, this.answer]) part.rewind();
        this.isJson = false;
        break;
      case "source":
        this.endText();
        this.addPart(sourceChunk(event));
        break;
      case "message":
        this.addText(event.text);
        this.lastText = event.text;
        break;
      case "custom":
        this.write({ type: `data-${event.name}`, data: event.data, transient: true });
        break;
      case "approval-ahead":
        this.needApproval.add(event.callId);
        break;
      case "tool-call":
        this.endReply();
        if (event.name === "askClarification") break;
        this.calls.set(event.callId, { name: event.name, input: event.arguments });
        if (!this.needApproval.delete(event.callId)) this.showCall(event.callId);
        break;
      case "tool-result":
        this.endCall(event.callId, event);
        break;
      case "hidden-result":
        this.endCall(event.callId, event.failed ? { error: CALL_FAILED } : {});
        break;
      case "input-required":
        this.openRequests.set(event.request.id, event.request);
        break;
      case "reply":
        this.takeReply(event);
        break;
      case "finish":
      case "paused":
      case "failed":
      case "aborted":
        this.end(event);
        break;
      default:
    }
  }

  /** Records a user's message, and starts the assistant's message that replies to it. */
  private beginReply(id: string, note: ChatNote | undefined): void {
    if (this.hasBegun) {
      this.showRequests();
      this.closeStep();
    }
    this.hasBegun = true;
    this.firstStep = this.step + 1;
    this.shownRequests.clear();
    this.lastText = "";
    this.replied = note?.replies ?? [];
    this.write({ type: "user", id, note });
    this.write({ type: "start", messageId: `${id}-r${this.round}` });
  }

  private openStep(): void {
    if (this.isInStep) return;
    this.isInStep = true;
    this.step++;
    this.write({ type: "start-step" });
  }

  private closeStep(): void {
    this.endText();
    this.answer.end();
    if (this.isInStep) this.write({ type: "finish-step" });
    this.isInStep = this.hasContent = false;
  }

  private addPart(chunk: Chunk): void {
    this.openStep();
    this.hasContent = true;
    this.write(chunk);
  }

  private addText(text: string): void {
    const part = new StreamedPart("text", this);
    part.add(text);
    if (part.end()) this.hasContent = true;
  }

  /** A step that holds only a reply that was sent back for repair goes on, so that the next turn can repeat its text. */
  private beginTurn(): void {
    if (!this.text.isEmpty || !this.reasoning.isEmpty || this.deferred?.length) this.endReply();
    this.answer.rewind();
    if (this.hasContent) this.closeStep();
    [this.lastText, this.isJson, this.deferred] = ["", false, []];
  }

  private endText(): void {
    this.lastText = this.text.text || this.lastText;
    for (const part of [this.reasoning, this.text]) if (part.end()) this.hasContent = true;
  }

  private endReply(): void {
    const { deferred = [] } = this;
    this.deferred = undefined;
    this.endText();
    for (const event of deferred) this.apply(event);
  }

  private showOutput(output: JsonObject, isSaid: (text: string) => boolean): void {
    const { isStructured, textOutput } = this.shape;
    if (isStructured) {
      this.openStep();
      this.write({ type: "data-output", id: "output", data: output });
    }
    const text = textOutput === undefined ? undefined : output[textOutput];
    this.answer.rewind();
    if (typeof text === "string" && !isSaid(text)) this.answer.add(text);
  }

  private showCall(toolCallId: string): void {
    const call = this.calls.get(toolCallId);
    if (!call) return;
    this.addPart(callChunk(toolCallId, call));
    call.step = this.step;
  }

  private endCall(
    toolCallId: string,
    { result = null, error }: Pick<EventOf<"tool-result">, "result" | "error">,
  ): void {
    let isCutOff = false;
    for (const { id, callId, kind } of this.openRequests.values()) {
      if (callId !== toolCallId) continue;
      isCutOff = kind === "outcome-unknown";
      // It was stopped while it waited, perhaps long after the page showed it.
      this.showRequests();
      this.openRequests.delete(id);
    }
    const call = this.calls.get(toolCallId);
    if (!call) return;
    // A stream cannot change an earlier message.
    if ((call.step ?? 0) < this.firstStep) this.showCall(toolCallId);
    this.calls.delete(toolCallId);
    if (error === undefined) this.write({ type: "tool-output-available", toolCallId, output: result });
    else this.write({ type: "tool-output-error", toolCallId, errorText: isCutOff ? CALL_CUT_OFF : error });
  }

  /**
   * Shows what the round waits for. A client sends approvals by itself only if they are in the last step, beside no other
   * unfinished call, such as that of the child who asks. So they wait until the round rests, and may get a step of their own.
   */
  private showRequests(): void {
    this.endReply();
    const open = [...this.openRequests.values()];
    // One at a time, since a message answers one.
    const question = open.find((request) => request.kind === "clarification");
    const decisions = open.filter((request) => request.kind !== "clarification");
    const waiting = new Set(decisions.map(({ callId }) => callId));
    const unasked = decisions.filter(({ id }) => !this.shownRequests.has(id));
    const running = [...this.calls].filter(([id, { step }]) => step === this.step && !waiting.has(id));
    // A client would also send an approval again and again whose call is still unfinished in the last step.
    const wouldResend = question && decisions.length === 0 && running.some(([, { isApproved }]) => isApproved);
    if (wouldResend) this.shownRequests.delete(question.id);
    if (wouldResend || (unasked.length > 0 && running.length > 0)) this.closeStep();
    for (const { id, callId, kind, function: name, arguments: input, withheld } of unasked) {
      if (!this.calls.has(callId)) this.calls.set(callId, { name, input });
      const { step = 0 } = this.calls.get(callId) ?? {};
      if (!this.isInStep || step !== this.step) {
        const errorText = kind === "outcome-unknown" ? CALL_CUT_OFF : "The call has not run, and needs approval.";
        if (step >= this.firstStep) this.write({ type: "tool-output-error", toolCallId: callId, errorText });
        this.showCall(callId);
      }
      const approvalId = this.approvalIds.has(id) ? repeatedApprovalId(id, this.step) : id;
      this.approvalIds.set(id, approvalId);
      this.write({ type: "tool-approval-request", toolCallId: callId, approvalId });
      if (withheld) this.addPart({ type: "data-withheld", data: { toolCallId: callId, withheld } });
      if (kind === "outcome-unknown")
        this.addText(`The call of ${name} was cut off, and may have acted. Run it again?`);
      this.shownRequests.add(id);
    }
    if (!question || this.shownRequests.has(question.id)) return;
    this.shownRequests.add(question.id);
    this.addText(questionText(question));
    const { type, choices } = question;
    this.addPart({ type: "data-question", data: { question: question.question, type, ...(choices && { choices }) } });
  }

  private takeReply({ id, callId: toolCallId, kind, choice, reason, answer }: EventOf<"reply">): void {
    const isByMessage = this.replied.includes(id);
    // The log does not say where the round rested, but it was before this.
    if (!isByMessage) this.showRequests();
    if (kind === "clarification" && !isByMessage) {
      const text = [answer].flat().map(asText).join(", ");
      this.beginReply(id, { chatMessage: { id, role: "user", parts: [{ type: "text", text }] } });
    }
    this.openRequests.delete(id);
    if (kind === "clarification") return;
    const approved = choice !== "denied" && choice !== "error";
    const approval = { id: this.approvalIds.get(id) ?? id, approved, ...(reason !== undefined && { reason }) };
    const call = this.calls.get(toolCallId);
    const isInStep = approved && call && this.isInStep && call.step === this.step;
    this.write({
      type: "decided",
      requestId: id,
      toolCallId,
      approval,
      running: isInStep ? callChunk(toolCallId, call) : undefined,
    });
    if (call) call.isApproved = approved;
    if (approved) return;
    this.calls.delete(toolCallId);
    if ((call?.step ?? 0) >= this.firstStep) this.write({ type: "tool-output-denied", toolCallId });
  }

  private end(event: LastEvent): void {
    if (event.type !== "finish") this.answer.rewind();
    this.endReply();
    if (event.type === "finish") this.showOutput(event.output, (text) => text.trim() === this.lastText.trim());
    else if (event.type === "paused") {
      const known = [...this.openRequests.keys()].flatMap((id) =>
        event.requests.filter((request) => request.id === id),
      );
      this.openRequests.clear();
      for (const request of [...known, ...event.requests]) this.openRequests.set(request.id, request);
      this.showRequests();
    } else {
      if (event.type === "aborted") this.showRequests();
      const shown = [...this.calls].filter(([, { step = 0 }]) => step >= this.firstStep);
      for (const [id] of shown) this.endCall(id, { error: CALL_FAILED });
    }
    this.closeStep();
    if (event.type === "failed") {
      const { code, message, retryable = false } = event.error;
      this.write({ type: "message-metadata", messageMetadata: { error: { code, message, retryable } } });
      this.write({ type: "error", errorText: message });
    } else if (event.type === "aborted") this.write({ type: "abort" });
    else this.write({ type: "finish", finishReason: event.type === "finish" ? "stop" : "tool-calls" });
  }
}
