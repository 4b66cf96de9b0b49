import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const call = (name, args) => ({
  tool_calls: [{ index: 0, id: name, type: "function", function: { name, arguments: JSON.stringify(args) } }],
});

/** A model on loopback. Each reply is a list of texts, calls, and gates at which its stream waits, or `{ status, message }`. */
export async function streamingModel() {
  const [replies, prompts] = [[], []];
  const server = http.createServer(async (request, response) => {
    prompts.push(JSON.stringify((await json(request)).messages));
    const pieces = replies.shift() ?? [];
    if (pieces.status) return response.writeHead(pieces.status).end(JSON.stringify({ error: pieces }));
    const send = (choice) => response.write(`data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const piece of pieces) {
      if (piece.wait) await piece.wait();
      else send({ delta: typeof piece === "string" ? { content: piece } : piece });
    }
    const usage = { prompt_tokens: 1000, completion_tokens: 20 };
    response.write(`data: ${JSON.stringify({ choices: [], usage })}\n\n`);
    send({ delta: {}, finish_reason: pieces.some((piece) => piece.tool_calls) ? "tool_calls" : "stop" });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, replies, prompts };
}
