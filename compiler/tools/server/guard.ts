// Who may reach `agentc serve`. Any page in the developer's browser can send requests to a loopback port.
import { createHash, timingSafeEqual } from "node:crypto";
import { isLoopback, isOwnOrigin } from "../../../runtime/serve/origins.js";

/**
 * Why a request is refused, if another site's page may have sent it. Such a page has another `Origin` or, once its name
 * has been pointed at this machine, another `Host`. On any other address the server has many names, and a token.
 */
export function crossSiteProblem({ headers }: Request, address: string): string | undefined {
  const [host, origin] = [headers.get("host")?.toLowerCase() ?? "", headers.get("origin")];
  if (isLoopback(address) && !isLoopback(host.replace(/:\d+$/, ""))) return "The Host header must name this machine.";
  return origin === null || isOwnOrigin(origin, host)
    ? undefined
    : "A page of another origin may not call this server.";
}

/** Compares digests, so that the time taken tells nothing of the token. */
export function hasToken({ headers }: Request, token: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  const [, given = ""] = /^Bearer +(.*)$/i.exec(headers.get("authorization") ?? "") ?? [];
  return timingSafeEqual(digest(given), digest(token));
}
