// Numbers, times and values as short text.

import type { TokenUsage } from "../../../runtime/api/sessions.js";
import { isObject } from "../../../runtime/contract/json.js";
import { shorten } from "../../../runtime/support/text.js";
import { plural } from "../../diagnostics/wording.js";
import { percent } from "../evals/results.js";
import type { Mode } from "./protocol.js";

export const MODE_NAMES: Readonly<Record<Mode, string>> = {
  live: "Real model",
  manual: "You as model",
  replay: "Replay",
};

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 3_600_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** A price has no currency of its own, so neither has a cost. */
export function cost(amount: number): string {
  return amount.toLocaleString("en", amount < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 });
}

export function rateText(rate: number | undefined): string {
  return rate === undefined ? "–" : percent(rate);
}

export function usageLine(usage: TokenUsage): string {
  return [
    usage.modelCalls > 0 && plural(usage.modelCalls, "model call"),
    usage.totalTokens > 0 && plural(usage.totalTokens, "token"),
    usage.cost && `cost ${cost(usage.cost)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function clockTime(time: number): string {
  const isToday = new Date(time).toDateString() === new Date().toDateString();
  return new Date(time).toLocaleString(
    undefined,
    isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
}

export function isMedia(value: unknown): value is { mimeType: string; data?: string; url?: string } {
  return isObject(value) && typeof value.mimeType === "string" && typeof (value.data ?? value.url) === "string";
}

export function fileSize(base64: string): string {
  const kilobytes = (base64.length * 0.75) / 1000;
  return kilobytes < 1000 ? `${Math.ceil(kilobytes)} kB` : `${(kilobytes / 1000).toFixed(1)} MB`;
}

/** A value on one line. */
export function preview(value: unknown): string {
  const short = (part: unknown): string => (isMedia(part) ? part.mimeType : shorten(JSON.stringify(part) ?? "", 120));
  const fields = isObject(value) ? Object.entries(value).slice(0, 12) : undefined;
  return fields ? fields.map(([name, part]) => `${name}: ${short(part)}`).join(", ") : short(value);
}
