// Starts its share of the sessions, then keeps taking over whatever the other worker dropped.
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { postgresStore } from "@agentc/core/postgres";
import pg from "pg";
import { createShop } from "./generated/index.js";
import { decisionsFor, shopOptions } from "./shop.js";

const { url, ledger, sessions } = JSON.parse(process.env.SETTINGS);
const shop = createShop({
  // Written at once, so that a kill loses no line.
  ...shopOptions((line) => appendFileSync(ledger, `${line}\n`)),
  store: postgresStore(new pg.Pool({ connectionString: url })),
  leaseMs: 4000,
});

/** Losing a race to the other worker is expected. Anything else ends this one with an error. */
function unlessRace(error) {
  if (!["session-busy", "input-required", "invalid-answer", "lease-lost"].includes(error.code)) throw error;
}

const known = new Set((await shop.listSessions()).map(({ sessionId }) => sessionId));
for (const sessionId of sessions.filter((id) => !known.has(id))) {
  shop.forward({ order: sessionId }, { sessionId, requestId: "first" }).catch(unlessRace);
}

for (;;) {
  await shop.recover();
  const paused = (await shop.listSessions()).filter(({ status }) => status === "paused");
  const resumes = paused.map(async ({ sessionId }) => {
    const { pending } = await shop.getSession(sessionId);
    await shop.resume({ sessionId, decisions: decisionsFor(pending, readFileSync(ledger, "utf8")) }).catch(unlessRace);
  });
  await Promise.all([...resumes, sleep(500)]);
}
