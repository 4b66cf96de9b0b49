import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { sessionObject } from "../../../runtime/engines/cloudflare/addresses.js";
import type { SessionStore } from "../../../runtime/stores/store.js";
import { commit, contents, key } from "../../stores/commits.js";
import { describeStoreContract } from "../../stores/contract.js";
import { bundleWorker, Workerd } from "./workerd.js";

const workerd = await new Workerd().start(
  await bundleWorker(fileURLToPath(new URL("store-worker.ts", import.meta.url))),
  {
    compatibility_date: "2026-04-01",
    durable_objects: { bindings: [{ name: "STORES", class_name: "Store" }] },
    migrations: [{ new_sqlite_classes: ["Store"] }],
  },
);
afterAll(() => workerd.kill());

/** Few at a time, since workerd has only so many sockets. */
const lanes = Array.from({ length: 16 }, () => Promise.resolve<unknown>(undefined));
let sent = 0;

function openStore() {
  const name = randomUUID();
  const call = async (method: string, args: unknown[]) => {
    const response = await fetch(workerd.url, {
      method: "POST",
      headers: { connection: "close" },
      body: JSON.stringify({ name, method, args }),
    });
    if (!response.ok) throw new Error(await response.text());
    const { result } = await response.json();
    return method === "revisions" ? result.map((revision) => revision ?? undefined) : result;
  };
  const inLane = (method: string, args: unknown[]) => {
    const lane = sent++ % lanes.length;
    const result = lanes[lane].then(() => call(method, args));
    lanes[lane] = result.catch(() => undefined);
    return result;
  };
  const methodOf = (_: object, method: string) => (method === "then" ? undefined : (...args) => inLane(method, args));
  return new Proxy({}, { get: methodOf }) as SessionStore;
}

describeStoreContract("Durable Object", openStore);

test("a record past the row limit can grow, shrink and go, and nothing of an earlier value stays", async () => {
  const store = openStore();
  const text = (length: number, character: string) => JSON.stringify(character.repeat(length));
  const values = [text(900_000, "😀"), text(1_300_000, "語"), text(400_001, "a"), "1", text(799_998, "b"), null, "2"];
  for (const [index, json] of values.entries()) {
    const records = index === 0 ? { "a/b": json, b: text(500_000, "k") } : { "a/b": json };
    await store.commit(key("s"), commit(index + 1, { records: Object.entries(records) }));
    const whole = contents(await store.read(key("s"))) ?? {};
    expect(Object.keys(whole).sort()).toEqual(json === null ? ["b"] : ["a/b", "b"]);
    expect([(whole["a/b"] ?? null) === json, whole.b.length]).toEqual([true, 500_002]);
    if (index === 0) continue;
    const news = await store.read(key("s"), { uid: "u1", version: index });
    expect(news?.records.map(([name, value]) => [name, value === json])).toEqual([["a/b", true]]);
  }
});

test("a child's id leads to its root's object, whatever the root is called", () => {
  const objects = { idFromName: (name: string) => name, idFromString: (id: string) => id, get: () => undefined };
  const objectOf = (id: string, scope = "") => sessionObject(objects, { scope, id });
  const call = "0123456789abcdef012345.3-0";
  const text = fc.array(fc.constantFrom("a", "-", "agent", "-agent", "-call", "-call-", call, call.slice(0, 22)));
  const property = fc.property(text, text, (rootParts, nameParts) => {
    const [root, name] = [rootParts.join(""), nameParts.join("")];
    expect(objectOf(`${root}-agent-${name}`)).toBe(objectOf(root));
    expect(objectOf(`${root}-call-${call}-agent-${name}`)).toBe(objectOf(root));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 * Number(process.env.PROPERTY_SCALE ?? 1) });
  const apart = [
    objectOf("a"),
    objectOf("a", "acme"),
    objectOf("a-call-1"),
    objectOf("a-call-2"),
    objectOf("a-agents"),
  ];
  expect(new Set(apart).size).toBe(apart.length);
});
