// Telling a server's own pages from those of other sites, for the MCP route and for the command line's servers.

const LOOPBACK_IPV4 = /^127(\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}$/;

/** Whether an address, or a URL's host name, can only mean this machine. */
export function isLoopback(name: string): boolean {
  return ["localhost", "::1", "[::1]"].includes(name) || LOOPBACK_IPV4.test(name);
}

/**
 * Whether an `Origin` is that of the host that the request was sent to. This alone does not stop DNS rebinding: a page
 * whose name has been pointed at the server sends that name as both.
 */
export function isOwnOrigin(origin: string, host: string): boolean {
  return origin === `http://${host}` || origin === `https://${host}`;
}
