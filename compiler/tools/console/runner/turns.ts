// The calls that wait for the person at the page, who stands in for the model or for a function without a handler.

import type { ModelResponse } from "../../../../runtime/api/models.js";
import type { RunContext } from "../../../../runtime/api/options.js";
import type { HostFunctionDefinition } from "../../../../runtime/contract/definition.js";
import type { JsonObject, JsonValue } from "../../../../runtime/contract/json.js";
import { dottedName } from "../../../../runtime/contract/names.js";
import { CHARS_PER_TOKEN } from "../../../../runtime/effects/model/context-window.js";
import { unlessAborted } from "../../../../runtime/support/async.js";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import type { ModelPrompt, Turn, TurnReply } from "../protocol.js";

export const SESSION_ID_LENGTH = 16;

/** The console's session that a call is part of. A persistent child's id begins with its root's. */
export function sessionOf({ sessionId = "" }: RunContext): string {
  return sessionId.slice(0, SESSION_ID_LENGTH);
}

/** A guess at the tokens of a value. Only a provider knows those of a file, so its bytes are left out. */
function estimate(value: unknown): { total: number } {
  const text = JSON.stringify(value, (_key, part: unknown) => (propertiesOf(part).type === "file" ? undefined : part));
  return { total: Math.ceil(text.length / CHARS_PER_TOKEN) };
}

interface Waiting {
  readonly session: string;
  readonly turn: Turn;
  resolve(reply: TurnReply): void;
}

/** A turn's id is the call's idempotency key, so it is the same when another process takes the session over. */
export class Turns {
  readonly #waiting = new Set<Waiting>();
  readonly #onChange: (session: string) => void;

  constructor(onChange: (session: string) => void) {
    this.#onChange = onChange;
  }

  of(session: string): Turn[] {
    return [...this.#waiting].filter((waiting) => waiting.session === session).map(({ turn }) => turn);
  }

  get hasWaitingFunction(): boolean {
    return [...this.#waiting].some(({ turn }) => turn.kind === "function");
  }

  /** Returns false if no such turn is waiting. */
  reply(session: string, id: string, reply: TurnReply): boolean {
    const found = [...this.#waiting].find((waiting) => waiting.session === session && waiting.turn.id === id);
    found?.resolve(reply);
    return found !== undefined;
  }

  async askAsModel(request: ModelPrompt, ctx: RunContext): Promise<ModelResponse> {
    const { text, calls = [] } = await this.#ask(
      { kind: "model", id: ctx.idempotencyKey, path: ctx.path, ...request },
      ctx,
    );
    const parts = calls.map(({ name, arguments: args }, index) => ({
      type: "tool-call",
      toolCallId: `call_${request.prompt.length}_${index}`,
      toolName: name,
      input: JSON.stringify(args),
    }));
    const content = [...(text ? [{ type: "text", text }] : []), ...parts];
    return {
      content,
      usage: { inputTokens: estimate([request.prompt, request.tools]), outputTokens: estimate([text, calls]) },
      finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop" },
    };
  }

  async askAsFunction(entry: HostFunctionDefinition, args: JsonObject, ctx: RunContext): Promise<JsonValue> {
    const call = { name: dottedName(entry), arguments: args, output: entry.output ?? {} };
    const { result = {}, error } = await this.#ask(
      { kind: "function", id: ctx.idempotencyKey, path: ctx.path, ...call },
      ctx,
    );
    if (error !== undefined) throw new Error(error);
    return result;
  }

  async #ask(turn: Turn, ctx: RunContext): Promise<TurnReply> {
    const waiting: Waiting = { session: sessionOf(ctx), turn, resolve: () => undefined };
    const reply = new Promise<TurnReply>((resolve) => {
      waiting.resolve = resolve;
    });
    this.#waiting.add(waiting);
    this.#onChange(waiting.session);
    try {
      return await unlessAborted(reply, ctx.signal);
    } finally {
      this.#waiting.delete(waiting);
      this.#onChange(waiting.session);
    }
  }
}
