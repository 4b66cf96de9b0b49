// Keeps the environment's credentials out of results, as when a function reads `.env` or shows a request's headers.

import { converted, keysIn, redact, SHORTEST_PASSWORD } from "../../contract/credentials.js";
import { mapStrings } from "../../contract/environment.js";
import type { CallOutcome } from "../../core/call-state.js";
import { featuresOf } from "../../features/registry.js";
import { memoised } from "../../support/memo.js";
import type { AgentBindings } from "../bindings.js";
import type { EffectContext } from "../context.js";

/** Reading the process's environment takes longer than a whole turn, so it is read at most this often. */
const REREAD_MS = 1000;

const lastRead = memoised((_: AgentBindings) => ({ at: 0, keys: new Map<string, string>() }));

function keysOf(bindings: AgentBindings): ReadonlyMap<string, string> {
  const read = lastRead(bindings);
  if (Date.now() - read.at >= REREAD_MS) {
    read.at = Date.now();
    read.keys = keysIn(bindings.env);
    // CSV doubles the quotes in a text.
    for (const [key, name] of [...read.keys]) read.keys.set(key.replaceAll('"', '""'), name);
  }
  return read.keys;
}

/** An `Authorization` header. Other base64 is left alone, since a file or a signed token would not survive a change. */
const BASIC_LOGIN = /(?<=\bBasic )[\w+/]{11,}=*/g;

/** The name of a variable whose value is somewhere in this one. */
function findKey(value: unknown, keys: ReadonlyMap<string, string>): string | undefined {
  if (typeof value === "string" && value.length >= SHORTEST_PASSWORD) {
    // The pattern is much slower than a plain search, and every string of every result comes here.
    const text = value.includes("Basic ")
      ? value.replace(BASIC_LOGIN, (login) => `${login} ${converted(atob, login)}`)
      : value;
    for (const [key, name] of keys) if (text.includes(key)) return name;
  } else if (typeof value === "object" && value !== null) {
    for (const part of Object.values(value)) {
      const name = findKey(part, keys);
      if (name) return name;
    }
  }
  return undefined;
}

/** A call's outcome with `[redacted]` in place of each credential. It warns of one, since the result has changed. */
export function withoutKeys(
  { bindings, definition, emit }: EffectContext,
  call: string,
  outcome: CallOutcome,
): CallOutcome {
  const keys = keysOf(bindings);
  if (keys.size === 0) return outcome;
  let name: string | undefined;
  const hideLogin = (login: string): string => (findKey(converted(atob, login), keys) ? "[redacted]" : login);
  const hide = <Value>(value: Value): Value => {
    const found = findKey(value, keys);
    name ??= found;
    return found ? mapStrings(value, (text) => redact(text.replace(BASIC_LOGIN, hideLogin), [...keys.keys()])) : value;
  };
  const { rewriteTextFiles } = featuresOf(definition).find((feature) => feature.rewriteTextFiles) ?? {};
  const hidden = hide(rewriteTextFiles?.(outcome, hide) ?? outcome);
  const advice = "If it is meant to be seen, start the variable's name with PUBLIC_.";
  if (name)
    emit({ type: "warning", message: `The value of ${name} was redacted from the result of ${call}. ${advice}` });
  return hidden;
}
