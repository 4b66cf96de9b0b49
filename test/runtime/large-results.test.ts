import { callStep, errorStep, scriptedModel, textStep } from "@agentc/core/testing";
import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { eventLog, lastValues, scripted } from "../support/runs.js";
import { promptText, stating } from "../support/small-window.js";

// Files, errors and text that take far more room than their place in the transcript shows.

const { createDesk } = await loadAgents({
  "agents/desk.yaml": {
    name: "desk",
    signature: "task, sheet?:file -> reply",
    functions: [{ name: "get", description: "Gets.", signature: "-> doc?:file, text?" }, { runtime: "javascript" }],
  },
});
const [task, get, done] = [{ task: "Go." }, callStep("get"), textStep("Done.")];
const csv = (text) => ({ mimeType: "text/csv", data: btoa(text) });
const lastOf = (model) => lastValues(model.requests.at(-1))[0];

it("a long text file in a result can be searched to its end", async () => {
  const functions = { get: () => ({ doc: csv(`${"a,1\n".repeat(50_000)}total,4711`) }) };
  const search = callStep("searchInput", { name: "result-1", text: "total" });
  const { agent, model } = scripted(createDesk, { desk: [get, search, done] }, { functions });
  await agent.forward(task);
  expect(promptText(model.requests[1]).length).toBeLessThan(5_000);
  expect(lastOf(model)).toContain("total,4711");
});

it.each([
  ["NOK", "[1 match]"],
  ["T12", "No match"],
  ["OK\t12\nNOK", "[1 match]"],
  ["C:\\new", "[1 match]"],
  ["new", "[1 match]"],
])("a search for %j does not match the letters of JSON's escapes", async (text, expected) => {
  const functions = { get: () => ({ text: `${"OK\t12\n".repeat(20_000)}NOK C:\\new` }) };
  const search = callStep("searchInput", { name: "result-1", text });
  const { agent, model } = scripted(createDesk, { desk: [get, search, done] }, { functions });
  await agent.forward(task);
  expect(lastOf(model).slice(0, expected.length)).toBe(expected);
});

it.each([
  ["Text/CSV; charset=windows-1252", "\x805"],
  ["text/csv", "\xff\xfe\xac\x205\0"],
  ["text/csv; charset=utf-16", "\xfe\xff\x20\xac\x005"],
])("a file of the type %s keeps its euro sign", async (mimeType, bytes) => {
  const functions = { get: () => ({ doc: { mimeType, data: btoa(bytes) } }) };
  const { agent, model } = scripted(createDesk, { desk: [get, done] }, { functions });
  await agent.forward(task);
  expect(lastOf(model)).toEqual({ doc: "€5" });
});

it("a text file from toModelOutput is redacted, previewed and searched like any text", async () => {
  const key = "sk-live-9f8e7d6c5b4a39281706abcd";
  const data = btoa(`${"a,1\n".repeat(50_000)}total,${key}`);
  const toModelOutput = () => ({ type: "content", value: [{ type: "file-data", mediaType: "text/csv", data }] });
  const tool = { description: "Exports.", execute: () => "ok", toModelOutput };
  const options = {
    functions: { get() {} },
    env: { BILLING_API_KEY: key },
    requestFunctions: () => [{ name: "dump", tool }],
  };
  const search = callStep("searchInput", { name: "result-1", text: "total" });
  const { agent, model } = scripted(createDesk, { desk: [callStep("dump"), search, done] }, options);
  await agent.forward(task);
  expect(promptText(model.requests[1]).length).toBeLessThan(5_000);
  expect(lastOf(model)).toContain("total,[redacted]");
});

it("the sandbox gets a text file's text", async () => {
  const code = callStep("runJavaScript", { code: "inputs.sheet.text.split(',')[1]" });
  const { agent, model } = scripted(createDesk, { desk: [code, done] }, { functions: { get() {} } });
  await agent.forward({ ...task, sheet: csv("total,4711") });
  expect(lastOf(model)).toBe("4711");
});

it("a long error keeps its last line", async () => {
  const functions = { get: () => Promise.reject(new Error(`${"warning\n".repeat(5_000)}missing libfoo`)) };
  const { agent, model } = scripted(createDesk, { desk: [get, done] }, { functions });
  await agent.forward(task);
  expect(lastOf(model)).toMatch(/^warning\n.*\[…\].*missing libfoo$/s);
});

it("a file that overflows the window by itself is left out, and nothing is compacted", async () => {
  const functions = { get: () => ({ doc: { mimeType: "application/pdf", data: btoa("%PDF") } }) };
  const desk = [get, errorStep(stating(250_000, 200_000)), done];
  const log = eventLog();
  await scripted(createDesk, { desk }, { functions, contextWindow: 200_000 }).agent.forward(task, log);
  expect(log.of("compaction")).toEqual([]);
  expect(log.of("warning").map(({ message }) => message)).toEqual([expect.stringContaining("application/pdf")]);
});

it("text with more tokens than was estimated leaves the window as it is", async () => {
  const script = (request) => {
    const tokens = promptText(request).match(/語/g)?.length ?? 0;
    if (request.isSummary) return textStep("Read.");
    return tokens > 16_000 ? errorStep(stating(tokens, 16_000)) : gets++ < 5 ? get : done;
  };
  let gets = 0;
  const options = { functions: { get: () => ({ text: "語".repeat(5_000) }) }, contextWindow: 16_000 };
  const log = eventLog();
  await createDesk({ ...options, models: { main: scriptedModel({ desk: script }) } }).forward(task, log);
  expect([...new Set(log.of("compaction").map(({ contextWindow }) => contextWindow))]).toEqual([16_000]);
});

it("a round that a model makes up is refused", async () => {
  const read = callStep("readInput", { name: "task", round: 99 });
  const { agent, model } = scripted(createDesk, { desk: [read, done] }, { functions: { get() {} } });
  await agent.forward(task);
  expect(lastOf(model)).toContain("no such round");
});
