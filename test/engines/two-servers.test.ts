import { spawn } from "node:child_process";
import { once } from "node:events";
import { createClient } from "@agentc/core/client";
import { expect, it, onTestFinished } from "vitest";
import { freshDatabase } from "../support/postgres.js";
import { createProject } from "../support/project.js";

const project = createProject({
  "agents/shop.yaml": {
    name: "shop",
    signature: "question, customerId -> reply",
    functions: [
      { name: "find", description: "Finds.", signature: " -> server:string", idempotent: true },
      {
        name: "refund",
        description: "Refunds.",
        signature: "customerId -> server:string",
        inputs: { customerId: "customerId" },
        approval: "required",
      },
    ],
  },
  "server.ts": `
    import { existsSync, writeFileSync } from "node:fs";
    import { postgresStore } from "@agentc/core/postgres";
    import { createHandler } from "@agentc/core/serve";
    import { callStep, scriptedModel, textStep } from "@agentc/core/testing";
    import { serve } from "@hono/node-server";
    import pg from "pg";
    import { createShop } from "./generated/index.js";

    const [server, connectionString] = process.argv.slice(2);
    const steps = [callStep("find"), callStep("refund"), textStep("Refunded")];
    const model = scriptedModel({ shop: ({ prompt }) => steps[prompt.filter(({ role }) => role === "tool").length] });
    async function find(_, { sessionId }) {
      writeFileSync("finding-" + sessionId, "");
      while (!existsSync("found-" + sessionId)) await new Promise((resolve) => setTimeout(resolve, 10));
      return { server };
    }
    const store = postgresStore(new pg.Pool({ connectionString }));
    const shop = createShop({ models: { main: model }, functions: { find, refund: () => ({ server }) }, store, leaseMs: 3000 });
    const auth = ({ headers }) => ({ scope: headers.get("x-user"), input: { customerId: "C-1" }, canApprove: true });
    serve({ fetch: createHandler({ agents: [shop], auth }), port: 0, hostname: "127.0.0.1" }, ({ port }) => console.log(String(port)));`,
});
for (const name of ["pg", "@hono", "tsx"]) project.link(name);
project.build();

async function startServer(name: string, database: string) {
  const args = ["--import", "tsx", "server.ts", name, database];
  const child = spawn(process.execPath, args, { cwd: project.dir, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => child.kill("SIGKILL"));
  const url = `http://127.0.0.1:${Number(String(await once(child.stdout, "data")))}`;
  const as = (user: string) => createClient({ url, agent: "shop", headers: { "x-user": user } });
  return { child, as, client: as("ann") };
}

/** Starts a run on server `a`, and watches it on `b` until it pauses. `meanwhile` runs during its first call. */
async function pausedThroughOther(sessionId: string, meanwhile) {
  const database = await freshDatabase();
  const [a, b] = await Promise.all([startServer("a", database), startServer("b", database)]);
  await a.client.start({ question: "Refund me" }, { sessionId });
  await expect.poll(() => project.exists(`finding-${sessionId}`), { timeout: 60_000 }).toBe(true);
  const events = [];
  for await (const event of b.client.watch(sessionId)) {
    events.push(event);
    if (event.type !== "tool-call" || event.name !== "find") continue;
    await meanwhile(a, b);
    project.write({ [`found-${sessionId}`]: "" });
  }
  const types = "turn-start tool-call tool-result turn-start tool-call input-required paused";
  expect(events.map(({ type }) => type).join(" ")).toBe(types);
  return { a, b, foundBy: events[2].result.server, decisions: { [events.at(-1).requests[0].id]: true } };
}

it("watches and resumes through one server a run that started on the other", async () => {
  const { a, b, foundBy, decisions } = await pausedThroughOther("s", async (_, { client, as }) => {
    await expect(client.forward({ question: "More" }, { sessionId: "s" })).rejects.toMatchObject({
      code: "session-busy",
    });
    expect(await as("bob").getSession("s")).toBeUndefined();
  });
  expect(foundBy).toBe("a");
  expect(await b.client.resume({ sessionId: "s", decisions })).toEqual({ reply: "Refunded" });
  await expect(a.client.resume({ sessionId: "s", decisions })).rejects.toMatchObject({ code: "invalid-answer" });
  const [{ calls }] = (await a.client.getSession("s")).rounds;
  expect(calls[1]).toMatchObject({ result: { server: "b" }, decisions: [{ by: "ann" }] });
  expect(calls[1].arguments).toEqual({});
});

it("takes a run over from a server that is killed while the other watches", async () => {
  const { b, foundBy, decisions } = await pausedThroughOther("k", async ({ child }) => {
    child.kill("SIGKILL");
    await once(child, "close");
  });
  expect(foundBy).toBe("b");
  expect(await b.client.resume({ sessionId: "k", decisions })).toEqual({ reply: "Refunded" });
});
