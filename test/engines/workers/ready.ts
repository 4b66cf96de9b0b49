import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { type Client, serveCall } from "../scenarios/remote.js";

/** What the test gave `nodeProcess`, and the release. */
export const settings = JSON.parse(String(process.env.SETTINGS));

/** Serves these agents on loopback, and tells the test that started this process where. `bind` replaces agents that were closed. */
export async function ready(first: Record<string, Client> = {}, bind?: () => Record<string, Client>) {
  let agents = first;
  const server = createServer(async (request, response) => {
    const call = await text(request);
    const { body } = await serveCall(new Request("http://127.0.0.1", { method: "POST", body: call }), agents);
    for await (const bytes of body ?? []) response.write(bytes);
    if (bind && JSON.parse(call).method === "closeDuring") agents = bind();
    response.end();
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.on("disconnect", () => process.exit());
  process.send?.(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
}
