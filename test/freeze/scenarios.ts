// The sessions that samples hold. Frozen samples name them, so add scenarios and plans, but change none.

import { longText } from "./plans.js";
import type { SessionMaker } from "./session-maker.js";

export interface Scenario {
  /** The root agent. Default `lead`. */
  readonly agent?: "brief";
  /** Leaves the session as it is to be frozen. */
  make(session: SessionMaker): Promise<unknown>;
  /** A call that is made once the engine's workers have gone. */
  enqueue?(session: SessionMaker): Promise<unknown>;
  /** Whether the session has work in flight when it is frozen. */
  readonly inFlight?: boolean;
  /** What a person is asked after the deploy. */
  readonly asks?: string[];
  /** How each round has ended once the session is at rest: its reply or its error's code. */
  readonly outcomes: string[];
  /** The plan of the new round. Default `again`. */
  readonly next?: string;
  /** Every call of a handler after the deploy, the new round's included, in any order. */
  readonly calls: string[];
}

const AGAIN = "charge again acme";
const document = longText("document", 9000);
const photo = { mimeType: "image/png", data: "iVBORw0KGgoAAAANSUhEUg==" };
const linkedPhoto = { mimeType: "image/png", url: "http://127.0.0.1/photo.png" };

/** A session whose only round is cut off while `holds` calls are open. */
function cutOff(plan: string, calls: string[], more: Partial<Scenario> = {}, holds = 1): Scenario {
  const make = (session) => session.start(plan, { holds });
  return { make, inFlight: true, outcomes: [`«${plan}»`], calls: [...calls, AGAIN], ...more };
}

const AT_REST = {
  history: {
    async make(session) {
      await session.round("keep", { input: { document, photo } });
      await session.round("fail");
      await session.aborted("claimed");
      await session.round("look", { input: { photo: linkedPhoto }, tenant: "globex" });
    },
    outcomes: ["«keep»", "model-failed", "aborted", "«look»"],
    next: "recall",
    calls: ["lookUp again"],
  },
  context: {
    async make(session) {
      await session.round("again");
      await session.round("again", { tenant: "globex" });
      await session.round("again");
    },
    outcomes: ["«again»", "«again»", "«again»"],
    calls: ["charge again globex"],
  },
  window: {
    agent: "brief",
    async make(session) {
      await session.round("fetch", { input: { document, photo } });
      for (const plan of ["plain", "look", "plain", "approve"]) await session.round(plan);
    },
    asks: ["approval refund"],
    outcomes: ["«fetch»", "«plain»", "«look»", "«plain»", "«approve»"],
    next: "recall",
    calls: ["refund approved", "lookUp again"],
  },
  pieces: {
    make: (session) => session.round("plain", { input: { document: longText("document", 900_000) } }),
    outcomes: ["«plain»"],
    next: "recall-pieces",
    calls: [AGAIN],
  },
  failed: {
    make: (session) => session.round("fail", { input: { photo } }),
    outcomes: ["model-failed"],
    calls: [AGAIN],
  },
  aborted: { make: (session) => session.aborted("wait"), outcomes: ["aborted"], calls: [AGAIN] },
  approval: {
    make: (session) => session.round("approve"),
    asks: ["approval refund"],
    outcomes: ["«approve»"],
    calls: ["refund approved", AGAIN],
  },
  // One reply, with a call in each phase that can wait.
  paused: {
    make: (session) => session.round("pause"),
    asks: ["approval refund", "clarification", "outcome-unknown charge", "approval refund"],
    outcomes: ["«pause»"],
    next: "recall-result",
    calls: ["refund approved", "refund approved", AGAIN],
  },
  repaired: {
    make: (session) => session.round("repair"),
    asks: ["approval refund"],
    outcomes: ["«repair»"],
    calls: ["refund approved", AGAIN],
  },
  notice: {
    async make(session) {
      await session.round("background");
      await session.release();
    },
    outcomes: ["«background»"],
    calls: [AGAIN],
  },
  // The mail is for a child whose own inline child, which no middleware wraps, waits for an approval.
  mail: {
    async make(session) {
      await session.round("mail");
      await session.release();
      await session.round("post");
    },
    asks: ["approval refund"],
    outcomes: ["«mail»", "«post»"],
    calls: ["refund approved", AGAIN],
  },
  persistent: {
    make: (session) => session.round("consult"),
    outcomes: ["«consult»"],
    next: "follow-up",
    calls: [AGAIN],
  },
  replaced: { make: (session) => session.round("replace"), outcomes: ["«replace»"], next: "follow-up", calls: [AGAIN] },
  nested: { make: (session) => session.round("nest"), outcomes: ["«nest»"], next: "follow-down", calls: [AGAIN] },
} satisfies Record<string, Scenario>;

const unknownCharge = { asks: ["outcome-unknown charge"] };

const IN_FLIGHT = {
  prepare: cutOff("prepare", ["charge after acme"]),
  model: cutOff("turn", ["charge after acme"]),
  complete: cutOff("complete", []),
  claimed: cutOff("claimed", [], unknownCharge),
  idempotent: cutOff("idempotent", ["lookUp held"]),
  parallel: cutOff("parallel", ["lookUp held"], { ...unknownCharge, next: "recall-result" }, 2),
  enter: cutOff("enter", ["lookUp a"]),
  child: cutOff("child", ["lookUp held"]),
  leave: cutOff("leave", []),
  wait: cutOff("wait", [], { next: "follow-up" }),
  blocking: cutOff("blocking", ["lookUp held"], { next: "follow-down" }),
  background: cutOff("background", []),
  listening: cutOff("listen", [], { ...unknownCharge, make: (session) => session.start("listen", { listen: true }) }),
  // The last to be made, so that it is frozen before its timer fires.
  timeout: cutOff("timeout", []),
} satisfies Record<string, Scenario>;

const QUEUED = {
  queued: cutOff("look", ["lookUp a"], {
    make: async () => {},
    enqueue: (session) => session.start("look", { holds: 0 }),
  }),
  unclaimed: cutOff("approve", ["refund approved"], {
    make: (session) => session.round("approve"),
    enqueue: (session) => session.approve(),
  }),
} satisfies Record<string, Scenario>;

export const SCENARIOS: Record<string, Scenario> = { ...AT_REST, ...QUEUED, ...IN_FLIGHT };

/** The sessions of a host that runs calls itself, and of one that hands them to an engine. */
export const IN_PROCESS = Object.keys({ ...AT_REST, ...IN_FLIGHT });
export const ON_ENGINE = Object.keys({ ...QUEUED, ...IN_FLIGHT });
