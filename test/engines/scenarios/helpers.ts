import { randomUUID } from "node:crypto";
import { callStep } from "@agentc/core/testing";
import { afterAll, beforeAll, expect, vi } from "vitest";
import type { ModelCall } from "./bindings.js";
import type { Release } from "./bundle.js";
import type { Driver, HostUnderTest } from "./driver.js";
import { type Journal, startJournal } from "./journal.js";
import type { Client } from "./remote.js";

/** For `vi.waitFor`: long enough for any host to notice a dead worker on a busy machine. */
export const PATIENTLY = { timeout: 90_000, interval: 100 };

export type Stage<Of extends Driver = Driver> = ReturnType<typeof useHost<Of>>;

/** Runs a host for the tests of the current file or `describe`. */
export function useHost<Of extends Driver>(open: (journalUrl: string) => Promise<Of>) {
  let journal: Journal;
  let driver: Of;
  beforeAll(async () => {
    journal = await startJournal();
    driver = await open(journal.url);
    await driver.start("first");
  });
  afterAll(async () => {
    await driver?.close();
    journal.close();
  });
  return {
    get journal() {
      return journal;
    },
    get driver() {
      return driver;
    },
    get desk() {
      return driver.client("desk");
    },
    get coordinator() {
      return driver.client("coordinator");
    },
    get orders() {
      return driver.client("orders");
    },
    get kiosk() {
      return driver.client("kiosk");
    },
    async deploy(release: Release) {
      await (driver.stop ? driver.stop() : driver.kill());
      await driver.start(release);
    },
  };
}

export type Survives = HostUnderTest["survives"];

export const newId = () => `s-${randomUUID()}`;

export const companionStep = (tool: string, args: object = {}) => callStep(`companion.${tool}`, args);

/** The tool results that a model call was the first to see. */
export function resultsIn(call: ModelCall | undefined) {
  return call?.news.flatMap((message) =>
    message.role === "tool" ? message.content.map(({ output }) => output.value) : [],
  );
}

/** What a call resolves to or throws. It never rejects, so it may be awaited late. */
export function outcomeOf(call: Promise<unknown>) {
  return call.catch((error: unknown) => error);
}

/** How a run that a crash cut short ends or pauses. */
export async function afterCrash(agent: Client, survives: Survives, options: object, run: Promise<unknown>) {
  if (survives === "callers") return run;
  const resume = async () => {
    const outcome = await outcomeOf(agent.resume(options));
    expect(outcome).not.toMatchObject({ code: "session-busy" });
    return outcome;
  };
  return vi.waitFor(resume, PATIENTLY);
}

/** The same reply to each open request. */
export function toEach<Value>({ requests }: { requests: { id: string }[] }, value: Value) {
  return Object.fromEntries(requests.map(({ id }) => [id, value]));
}
