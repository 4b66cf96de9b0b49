import { setTimeout as sleep } from "node:timers/promises";
import { OutcomeUnknownError } from "@agentc/core";
import { createHandler } from "@agentc/core/serve";
import {
  callStep,
  errorStep,
  finishStep,
  parallelStep,
  scriptedModel,
  spawnStep,
  textStep,
} from "@agentc/core/testing";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { gate, held, lastValues, userText } from "../support/runs.js";
import { outline, page, partsModel, plain, SDKS } from "./chat-support.js";
import { auth, FILES, REFUND, served } from "./support.js";

const generated = await loadAgents({
  ...FILES,
  "agents/triage.yaml": {
    name: "triage",
    signature: "text, doc?:file, photos?:image[] -> reply:string, urgent:boolean, why!?:string",
  },
  "agents/scraper.yaml": {
    name: "scraper",
    signature: "wish:string -> reply:string",
    functions: [{ name: "read", description: "Reads a page.", signature: "url?:string -> found:json" }],
  },
  "agents/foreman.yaml": {
    name: "foreman",
    signature: "wish:string -> reply:string",
    functions: [{ name: "note", description: "Notes.", signature: "text -> id:number" }],
    persistentAgents: [{ agent: "payer", mode: "non-blocking", awaitable: true }],
  },
  "agents/payer.yaml": {
    name: "payer",
    description: "Pays.",
    signature: "task -> done",
    functions: [{ name: "pay", description: "Pays.", signature: "->", approval: "required" }],
  },
  "agents/checkout.yaml": {
    name: "checkout",
    signature: "wish:string -> outcome:string",
    functions: [{ name: "pay", description: "Pays.", signature: "->", approval: "required" }],
    steps: [
      { parallel: [{ function: "pay" }, { ask: "How many?", type: "number" }] },
      { return: { outcome: '"Done"' } },
    ],
  },
  "agents/booking.yaml": {
    name: "booking",
    signature: "wish:string -> outcome:string",
    steps: [
      { say: "Looking for {{wish}}." },
      { id: "sure", ask: "Book it?", type: "boolean" },
      { id: "seat", ask: "Which seat?", choices: ["aisle", "window"] },
      { return: { outcome: "sure ? seat : 'none'" } },
    ],
  },
});

const YES = { approved: true };
const ask = (question, more = {}) => callStep("askClarification", { question, ...more });
const CLERK = callStep("clerk", { task: "Tidy" });
const SHRED = callStep("shred", { paper: "old" });
const outage = () => {
  throw Object.assign(new Error("SECRET outage"), { statusCode: 503, responseHeaders: { "retry-after-ms": "0" } });
};

describe.each(SDKS)("useChat of %s", (_name, sdk) => {
  function desk(scripts, agent = {}, options = {}) {
    const server = served(generated, scripts, { agent });
    return { ...server, ...page(sdk, server.handler, options) };
  }

  function other(create, main) {
    const agent = create({ models: { main } });
    onTestFinished(() => agent.close());
    return { agent, ...page(sdk, createHandler({ agents: [agent], auth }), { agent: agent.definition.name }) };
  }

  /** A page whose root has these steps, and may spawn a child that asks to pay. */
  function foreman(steps) {
    const pay = vi.fn();
    const model = scriptedModel({ foreman: steps, payer: [callStep("pay"), textStep("Paid")] });
    const bound = { functions: { note: () => ({ id: 7 }) }, agents: { payer: { functions: { pay } } } };
    return { pay, model, ...other((options) => generated.createForeman({ ...options, ...bound }), model) };
  }

  describe("replies", () => {
    it("shows a result with keys that the client's parser refuses", async () => {
      const found = JSON.parse('{"a":[{"__proto__":1}],"constructor":{"prototype":2},"b":{"constructor":"kept"}}');
      const main = scriptedModel({ scraper: [callStep("read", {}), textStep("Done")] });
      const ui = other(
        (options) => generated.createScraper({ ...options, functions: { read: () => ({ found }) } }),
        main,
      );
      await ui.say("Hi");
      expect([ui.chat.error, ui.shown().at(-1)]).toEqual([undefined, "read:output-available | Done"]);
      expect(ui.chat.lastMessage.parts[1].output).toEqual({
        found: { a: [{ __proto___: 1 }], constructor_: { prototype: 2 }, b: { constructor: "kept" } },
      });
    });

    it("streams reasoning, text, sources and calls, and goes on in a second round", async () => {
      const source = { type: "source", sourceType: "url", id: "s1", url: "https://example.com/", title: "Post" };
      const file = { type: "source", sourceType: "document", id: "s2", mediaType: "text/plain", title: "Terms" };
      const call = { type: "tool-call", toolCallId: "1", toolName: "lookUp", input: '{"order":"7"}' };
      const main = partsModel(
        [{ type: "reasoning-delta", id: "r", delta: "Hm." }, "Let me ", () => ui.shows("Let me "), "look.", call],
        ["It is sent.", source, file],
        ["Bye."],
      );
      const onData = vi.fn();
      const lookUp = (_args, { emit }) => {
        emit("progress", { done: 1 });
        return { state: "sent", cost: "SECRET" };
      };
      const ui = desk({}, { models: { main }, functions: { lookUp } }, { onData });
      await ui.say("Where?", { metadata: { tab: 1 } });
      expect(plain(ui.chat.lastMessage.parts)).toEqual([
        { type: "step-start" },
        { type: "reasoning", id: "r1", text: "Hm.", state: "done" },
        { type: "text", text: "Let me look.", state: "done" },
        {
          type: "tool-lookUp",
          toolCallId: expect.any(String),
          state: "output-available",
          input: { order: "7" },
          output: { state: "sent" },
        },
        { type: "step-start" },
        { type: "text", text: "It is sent.", state: "done" },
        { type: "source-url", sourceId: "s1", url: "https://example.com/", title: "Post" },
        { type: "source-document", sourceId: "s2", mediaType: "text/plain", title: "Terms" },
      ]);
      expect(onData).toHaveBeenCalledWith({ type: "data-progress", data: { done: 1 }, transient: true });
      await ui.say("Thanks");
      expect(ui.shown().slice(2)).toEqual(["Thanks", "Bye."]);
      await ui.expectSameHistory();
    });

    it.each([
      ["through __finish__", finishStep({ reply: "Done." }), "Done."],
      ["as text and through __finish__", { text: "Done.", ...finishStep({ reply: "Done." }) }, "Done."],
      ["after other text", { text: "Well.", ...finishStep({ reply: "Done." }) }, "Well. | Done."],
    ])("shows an answer once that comes %s", async (_how, step, shown) => {
      const ui = desk({ desk: [step] });
      await ui.say("Hi");
      expect(ui.shown()).toEqual(["Hi", shown]);
      await ui.expectSameHistory();
    });

    it("streams a structured output as data, and its one string as text", async () => {
      const piece = (delta) => ({ type: "tool-input-delta", id: "f", delta });
      const [start, rest] = ['{"why":"SECRET","reply":"On ', 'it","urgent":true}'];
      const main = partsModel(
        [
          { type: "tool-input-start", id: "f", toolName: "__finish__" },
          ...[piece(start), () => ui.shows("On "), piece(rest)],
          { type: "tool-call", toolCallId: "f", toolName: "__finish__", input: start + rest },
        ],
        ['{"reply":"Later",', '"urgent":false}'],
      );
      const ui = other(generated.createTriage, main);
      await ui.say("Fire");
      expect(ui.chat.lastMessage.parts[1]).toEqual({
        type: "data-output",
        id: "output",
        data: { reply: "On it", urgent: true },
      });
      await ui.say("Dust");
      expect(ui.shown()).toEqual(["Fire", "On it", "Dust", "Later"]);
      await ui.expectSameHistory();
    });

    it("sorts files into the media inputs", async () => {
      const model = scriptedModel({ triage: [finishStep({ reply: "Seen", urgent: false })] });
      const ui = other(generated.createTriage, model);
      const files = [
        { type: "file", mediaType: "image/png", filename: "a.png", url: "data:image/png;base64,AAAA" },
        { type: "file", mediaType: "application/pdf", url: "data:application/pdf;base64,BBBB" },
        { type: "file", mediaType: "image/png", url: "https://example.com/b.png" },
      ];
      await ui.chat.sendMessage({ files });
      expect(JSON.stringify(model.requests[0].prompt)).toMatch(/input doc.*BBBB.*input photos.*AAAA.*b\.png/);
      await ui.expectSameHistory();
      await ui.say("More", { files: [files[1], files[1]] });
      expect(ui.chat.error.message).toContain("takes no more files");
    });

    it.each([
      ["goes further", ["Hel", "lo there"], "Hello there"],
      ["differs", ["Help is near"], "~Hello ~ | Help is near"],
      ["is shorter", ["Hell"], "~Hello ~ | Hell"],
    ])("does not repeat the text of a failed call whose retry %s", async (_how, retry, shown) => {
      const ui = desk({}, { models: { main: partsModel(["Hello ", () => ui.shows("Hello "), outage], retry) } });
      await ui.say("Hi");
      expect(ui.shown()).toEqual(["Hi", shown]);
      await ui.expectSameHistory();
    });

    it("reveals nothing of a handler's or a provider's error, and regenerate carries an outage's round on", async () => {
      const lookUp = vi.fn(() => Promise.reject(new Error("SECRET handler")));
      const down = errorStep("SECRET provider", { status: 503 });
      const steps = [callStep("lookUp", { order: "1" }), down, down, textStep("Sorry")];
      const ui = desk({ desk: steps }, { functions: { lookUp } });
      await ui.say("Hi");
      expect([ui.chat.status, ui.chat.error.message]).toEqual(["error", "The model failed."]);
      expect(ui.chat.lastMessage.metadata.error).toMatchObject({ code: "model-failed", retryable: true });
      await ui.expectSameHistory();
      await ui.chat.regenerate();
      expect(ui.shown()).toEqual(["Hi", "lookUp:output-error | Sorry"]);
      expect(lookUp).toHaveBeenCalledTimes(1);
      await ui.expectSameHistory();
    });

    it("ends quietly when the run is aborted", async () => {
      const hold = gate();
      const ui = desk({ desk: [callStep("lookUp", { order: "1" })] }, { functions: { lookUp: hold.wait } });
      const sending = ui.say("Hi");
      await hold.reached;
      await ui.agent.abort("c", { scope: "ann" });
      await sending;
      expect([ui.chat.status, ...ui.shown()]).toEqual(["ready", "Hi", "lookUp:output-error"]);
      await ui.expectSameHistory();
    });
  });

  describe("approvals", () => {
    it("takes two at once, and goes on in the same message", async () => {
      const refund = vi.fn(() => ({ receipt: "R-1" }));
      const steps = [parallelStep(REFUND, callStep("refund", { amount: 9 })), textStep("One is paid")];
      const ui = desk({ desk: steps }, { functions: { refund } });
      await ui.say("Refund");
      await ui.expectSameHistory();
      await ui.decide(YES, { approved: false, reason: "Too much" });
      expect(ui.shown()).toEqual(["Refund", "refund:output-available | refund:output-denied | One is paid"]);
      expect(refund.mock.calls.map(([{ amount }]) => amount)).toEqual([5]);
      expect(lastValues(ui.model.requests[1])[1]).toContain("Too much");
      await ui.expectSameHistory();
    });

    it("takes a hidden child's beside the root's, on a page that was loaded again", async () => {
      const clerk = [callStep("file", { paper: "new" }), SHRED, finishStep({ done: "Tidied" })];
      const first = desk({ desk: [parallelStep(REFUND, CLERK), textStep("Done")], clerk });
      await first.say("Go");
      await first.expectSameHistory();
      const ui = await first.reload();
      expect(ui.shown()[1]).toBe("clerk:input-available | refund:approval-requested | shred:approval-requested");
      await ui.decide(YES, YES);
      expect(ui.shown()[1]).toBe("clerk:output-available | refund:output-available | shred:output-available | Done");
      await ui.expectSameHistory();
    });

    it.each([
      ["asks a question", [ask("Which?")], true],
      ["asks a question, and is denied", [ask("Which?")], false],
      ["waits for it", [callStep("companion.waitForResult", { name: "p" }), textStep("Over")], true],
    ])("takes a background child's from an earlier round, in one that %s", async (_, steps, approved) => {
      const ui = foreman([spawnStep("payer", { name: "p", initialMessage: "Go" }), textStep("Started"), ...steps]);
      await ui.say("Start");
      await vi.waitUntil(async () => (await ui.agent.getSession("c", { scope: "ann" })).pending.length, 20_000);
      await ui.say("And?");
      await ui.decide({ approved });
      await sleep(200);
      expect([ui.posts.length, ui.chat.status, ui.pay.mock.calls.length]).toEqual([3, "ready", Number(approved)]);
      const ending = expect.stringContaining(approved ? "pay:output-available" : "pay:output-denied");
      expect(outline(await ui.history())).toEqual(["Start", expect.any(String), "And?", ending]);
    });

    it("takes one that is shown again, and leaves no buttons for it in the history", async () => {
      const ui = other(
        (options) => generated.createCheckout({ ...options, functions: { pay() {} } }),
        scriptedModel({}),
      );
      await ui.say("Buy");
      await ui.say("three");
      await ui.decide(YES);
      expect(ui.shown().at(-1)).toContain("pay:output-available");
      expect(outline(await ui.history()).join()).not.toContain("approval-requested");
    });

    it("refuses one from a user who may not approve", async () => {
      const ui = desk({ desk: [REFUND] }, {}, { user: "ann" });
      await ui.say("Refund");
      await ui.decide(YES);
      expect(ui.chat.error.message).toContain("forbidden");
      expect(outline(await ui.history())).toEqual(["Refund", "refund:approval-requested"]);
    });

    it("denies one for a new message, which the model then reads", async () => {
      const ui = desk({ desk: [REFUND, textStep("Kept")] }, {}, { user: "ann" });
      await ui.say("Refund");
      await ui.say("No, keep it");
      expect(lastValues(ui.model.requests[1])[0]).toContain("A person denied");
      expect(userText(ui.model.requests[1])).toContain("No, keep it");
      expect(outline(await ui.history())).toEqual(["Refund", "refund:output-denied", "No, keep it", "Kept"]);
      const { rounds } = await ui.agent.getSession("c", { scope: "ann" });
      expect(rounds[0].calls[0].decisions).toMatchObject([{ approved: false, by: "ann" }]);
    });

    it.each([
      [true, "output-available", 2],
      [false, "output-denied", 1],
    ])("asks whether to run a call again whose outcome is unknown: %s", async (approved, state, runs) => {
      const refund = vi.fn(() => ({ receipt: "R-1" })).mockRejectedValueOnce(new OutcomeUnknownError("SECRET"));
      const ui = desk({ desk: [REFUND, textStep("So")] }, { functions: { refund } });
      await ui.say("Refund");
      await ui.decide(YES);
      expect(ui.shown()[1]).toMatch(/^refund:approval-requested \| .* may have acted/);
      await ui.expectSameHistory();
      await ui.decide({ approved });
      expect(ui.shown()[1]).toMatch(new RegExp(`^refund:${state} .* So$`));
      expect(refund).toHaveBeenCalledTimes(runs);
      await ui.expectSameHistory();
    });
  });

  describe("questions", () => {
    it("shows one at a time, and takes any answer", async () => {
      const both = parallelStep(ask("Colour?", { choices: ["red", "blue"] }), ask("How many?", { type: "number" }));
      const ui = desk({ desk: [both, textStep("Ordered")] });
      for (const text of ["Socks", "green, please", "3"]) {
        await ui.say(text);
        await ui.expectSameHistory();
      }
      expect(ui.shown()).toEqual(["Socks", "Colour?\n\n1. red\n2. blue", "green, please", "How many?", "3", "Ordered"]);
      expect(lastValues(ui.model.requests[1])).toEqual([{ answer: "green, please" }, { answer: 3 }]);
    });

    it("takes a child's, and shows the child's result in the next message", async () => {
      const ui = desk({ desk: [CLERK, textStep("Done")], clerk: [ask("Where?"), finishStep({ done: "Filed" })] });
      await ui.say("File it");
      await ui.say("Top shelf");
      expect(ui.shown().slice(1)).toEqual([
        "clerk:input-available | Where?",
        "Top shelf",
        "clerk:output-available | Done",
      ]);
      await ui.expectSameHistory();
    });

    it("refuses an answer from a tab that still shows an earlier one", async () => {
      const ui = desk({ desk: [ask("One?"), ask("Two?"), textStep("Done")] });
      await ui.say("Hi");
      const stale = await ui.reload();
      await ui.say("first");
      await stale.say("first again");
      expect(stale.chat.error.message).toContain("has been answered");
      await ui.say("second");
      expect(ui.shown()).toEqual(["Hi", "One?", "first", "Two?", "second", "Done"]);
    });

    it("denies an approval beside the question that a message answers", async () => {
      const ui = desk({ desk: [parallelStep(REFUND, ask("Why?")), textStep("Fine")] }, {}, { user: "ann" });
      await ui.say("Refund");
      await ui.say("Torn");
      expect(ui.shown().slice(1)).toEqual(["refund:approval-requested | Why?", "Torn", "Fine"]);
      expect(outline(await ui.history()).slice(1)).toEqual(["refund:output-denied | Why?", "Torn", "Fine"]);
    });

    it("shows a flow's messages, and asks again when the flow cannot use an answer", async () => {
      const ui = other(generated.createBooking, scriptedModel({}));
      for (const text of ["Rome", "not now", "Yes!", "2"]) await ui.say(text);
      expect(ui.shown().filter((_, index) => index % 2)).toEqual([
        "Looking for Rome. | Book it? (yes or no)",
        "Book it? (yes or no)",
        "Which seat?\n\n1. aisle\n2. window",
        "window",
      ]);
      await ui.expectSameHistory();
    });
  });

  describe("editing and regenerating", () => {
    it("replaces a reply, and then an earlier message with all that followed it", async () => {
      const ui = desk({ desk: ["A1", "B1", "B2", "B3", "A2", "C1"].map(textStep) });
      await ui.say("a");
      await ui.say("b");
      await ui.chat.regenerate();
      await ui.chat.regenerate();
      expect(ui.shown()).toEqual(["a", "A1", "b", "B3"]);
      await ui.expectSameHistory();
      await ui.say("a, edited", { messageId: ui.chat.messages[0].id });
      await ui.say("c");
      expect(ui.shown()).toEqual(["a, edited", "A2", "c", "C1"]);
      expect(JSON.stringify(ui.model.requests.at(-1).prompt)).not.toMatch(/A1|B\d/);
      await ui.expectSameHistory();
    });

    it("replaces a reply that waits for an approval", async () => {
      const ui = desk({ desk: [REFUND, textStep("No refund")] });
      await ui.say("Refund");
      await ui.chat.regenerate();
      expect(ui.shown()).toEqual(["Refund", "No refund"]);
      await ui.expectSameHistory();
    });

    it("tells the model of the calls that the page keeps above an edited answer", async () => {
      const ui = foreman([callStep("note", { text: "socks" }), ask("Colour?"), textStep("Red"), textStep("Blue")]);
      await ui.say("Socks");
      await ui.say("red");
      await ui.say("blue", { messageId: ui.chat.messages[2].id });
      expect(userText(ui.model.requests.at(-1))).toMatch(
        /note\(\{"text":"socks"\}\), so do not.*\{"id":7\}\nYou asked/,
      );
    });

    it("keeps the question when its answer is edited", async () => {
      const ui = desk({ desk: [ask("Colour?"), ...["Red socks", "Blue socks", "Blue again"].map(textStep)] });
      await ui.say("Socks");
      await ui.say("red");
      await ui.say("blue", { messageId: ui.chat.messages[2].id });
      await ui.chat.regenerate();
      expect(ui.shown()).toEqual(["Socks", "Colour?", "blue", "Blue again"]);
      expect(userText(ui.model.requests.at(-1))).toMatch(
        /^<question>\nSocks\n<.*You asked: Colour\?\s+The answer: blue$/s,
      );
      await ui.expectSameHistory();
    });
  });

  describe("reconnecting", () => {
    it("replays a reply from its start, and then streams the rest", async () => {
      const hold = gate();
      const call = { type: "tool-call", toolCallId: "1", toolName: "askClarification", input: '{"question":"Which?"}' };
      const first = desk({}, { models: { main: partsModel([call], ["One, ", hold.wait, "two."]) } });
      await first.say("Count");
      const sending = first.say("Up");
      await first.shows("One, ");
      await first.chat.stop();
      await sending;
      const ui = await first.reload();
      expect(ui.shown()).toEqual(["Count", "Which?", "Up"]);
      const resuming = ui.chat.resumeStream();
      await ui.shows("One, ");
      hold.open();
      await resuming;
      expect(ui.shown()).toEqual(["Count", "Which?", "Up", "One, two."]);
      await ui.expectSameHistory();
    });

    it("replays a whole message whose approval has been given", async () => {
      const hold = gate();
      const first = desk({ desk: [{ text: "Asking.", ...REFUND }, held(hold, textStep("Paid"))] });
      await first.say("Refund");
      const deciding = first.decide(YES);
      await hold.reached;
      const ui = await first.reload();
      const resuming = ui.chat.resumeStream();
      await ui.shows("refund:output-available");
      hold.open();
      await Promise.all([deciding, resuming]);
      expect(ui.shown()).toEqual(["Refund", "Asking. | refund:output-available | Paid"]);
      await first.expectSameHistory();
    });

    it("takes a request off a page that is loaded while the approved call runs", async () => {
      const hold = gate();
      const first = desk({ desk: [REFUND, textStep("Paid")] }, { functions: { refund: hold.wait } });
      await first.say("Refund");
      const deciding = first.decide(YES);
      await hold.reached;
      const ui = await first.reload();
      const resuming = ui.chat.resumeStream();
      await ui.shows("refund:input-available");
      hold.open({ receipt: "R-1" });
      await Promise.all([deciding, resuming]);
      expect([ui.posts, ui.shown()]).toEqual([[], first.shown()]);
    });

    it("finds nothing to resume in a new, a finished or a paused chat", async () => {
      const ui = desk({ desk: [textStep("Hello"), REFUND] });
      await ui.chat.resumeStream();
      for (const text of ["Hi", "Refund"]) {
        expect(ui.chat.status).toBe("ready");
        await ui.say(text);
        expect((await ui.send("GET", "/agents/desk/chat/c/stream")).status).toBe(204);
      }
    });

    it("takes over a session that other routes began and answered", async () => {
      const first = desk({ desk: [ask("Which?"), textStep("That"), textStep("This")] });
      const { requests } = await (await first.run({ sessionId: "c" })).json();
      await first.send("POST", "/agents/desk/sessions/c/resume", { body: { answers: { [requests[0].id]: "Left" } } });
      const ui = await first.reload();
      expect(ui.shown()).toEqual(["Hi", "Which?", "Left", "That"]);
      await ui.chat.regenerate({ messageId: ui.chat.messages[0].id });
      expect(ui.shown()).toEqual(["Hi", "This"]);
      await ui.expectSameHistory();
    });
  });
});
