// MCP over a pair of Node streams, for one caller, until its input ends.

import { PassThrough, type Readable, type Writable } from "node:stream";
import { isJSONRPCRequest, type JSONRPCMessage, SdkErrorCode } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { MAX_TIMEOUT_MS } from "../../contract/limits.js";
import { errorCode } from "../../support/unknown.js";
import { formOf, takesForms } from "./elicitation.js";
import { createServer, type McpCaller } from "./server.js";

/** How long requests that came just before the end of the input get for their responses. Clients kill a server soon after. */
const LAST_RESPONSES_MS = 1500;

/** Holds the end of the input back while requests are open, since the library drops their responses once it sees the end. */
class DrainingTransport extends StdioServerTransport {
  private readonly open = new Set<unknown>();
  private readonly input: Readable;
  private readonly held: PassThrough;

  constructor(input: Readable, output: Writable) {
    const held = new PassThrough();
    super(held, output);
    this.input = input;
    this.held = held;
  }

  override async start(): Promise<void> {
    const { input, held, onmessage } = this;
    this.onmessage = (message) => {
      if (isJSONRPCRequest(message)) this.open.add(message.id);
      onmessage?.(message);
    };
    await super.start();
    const onEnd = (): void => {
      setTimeout(() => held.end(), LAST_RESPONSES_MS);
      setImmediate(() => this.endIfIdle());
    };
    input.once("end", onEnd).once("error", onEnd).pipe(held, { end: false });
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    await super.send(message);
    if (!("method" in message)) this.open.delete(message.id);
    this.endIfIdle();
  }

  private endIfIdle(): void {
    if (this.input.readableEnded && this.open.size === 0) this.held.end();
  }
}

/** A cancelled call aborts its run. A closed connection leaves it to be recovered. */
const onCancel: McpCaller["onCancel"] = ({ mcpReq: { signal } }, cancel) => {
  const listener = (): void => {
    if (errorCode(signal.reason) !== SdkErrorCode.ConnectionClosed) cancel();
  };
  if (signal.aborted) listener();
  signal.addEventListener("abort", listener);
  return () => signal.removeEventListener("abort", listener);
};

const formSender: McpCaller["formSender"] = (server) => {
  if (!takesForms(server.getClientCapabilities())) return undefined;
  return ({ context, request, signal }) =>
    context.mcpReq.send({ method: "elicitation/create", params: formOf(request) }, { signal, timeout: MAX_TIMEOUT_MS });
};

/** Resolves once the connection has closed. `onerror` hears of the messages that could not be read or sent. */
export function serveStreams(
  caller: Omit<McpCaller, "onCancel" | "formSender">,
  { input, output }: { input: Readable; output: Writable },
  onerror: (error: Error) => void,
): Promise<void> {
  const transport = new DrainingTransport(input, output);
  serveStdio(() => createServer({ ...caller, onCancel, formSender }), { transport, onerror });
  return new Promise((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
  });
}
