import { createHandler } from "@agentc/core/serve";
import { callStep, textStep } from "@agentc/core/testing";
import { expect, it } from "vitest";
import { fn } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";
import { errorResult, eventLog, lastResults, lastValues, scripted, toolNames } from "../support/runs.js";
import { PNG, skillText, withSkills } from "./support.js";

const ODD_TEXT = '`${process.exit(1)}` */ "{{q}}" </script> \\u0041 \u2028\nimport x from "./y.js";';
const LONG_TEXT = `${"Filler line.\n".repeat(5000)}The needle.\n${"Filler line.\n".repeat(500)}`;

const agents = await loadAgents({
  ...withSkills("a", ["../skills"]),
  ...withSkills("whole", ["../skills"], { autoUpgrade: false }),
  ...withSkills("own", [], { functions: [fn("readSkill")] }),
  "skills/pdf/SKILL.md": skillText("pdf-tools", "Fill the form.", "Use for: {{forms}}"),
  "skills/pdf/references/Forms Guide.md": "The guide.",
  "skills/pdf/references/api.md": "The API.",
  "skills/pdf/a/README.md": "First.",
  "skills/pdf/b/README.md": "Second.",
  "skills/pdf/scripts/fill.py": ODD_TEXT,
  "skills/pdf/scripts/__init__.py": "",
  "skills/pdf/logo.png": PNG,
  "skills/pdf/.env": "LEAK",
  "skills/notes/SKILL.md": skillText("notes"),
  "skills/notes/long.md": LONG_TEXT,
});

const done = textStep("done");

async function read(args: object) {
  const { agent, model } = scripted(agents.createA, { a: [callStep("readSkill", args), done] });
  await agent.forward({ q: "?" });
  return lastResults(model.requests[1])[0];
}

it("lists names and descriptions in the prompt, and gives the instructions and files on request", async () => {
  const { agent, model } = scripted(agents.createA, { a: [callStep("readSkill", { name: "pdf-tools" }), done] });
  await agent.forward({ q: "?" });
  const [first, second] = model.requests;
  expect(first.system).toContain("\n- notes: About notes.\n- pdf-tools: Use for: {{forms}}\n");
  expect(JSON.stringify(first)).not.toContain("Fill the form.");
  expect(toolNames(first)).toContain("readSkill");
  expect(lastValues(second)[0]).toMatch(/^Fill the form\.\n\n.*references\/api\.md, scripts/);
});

it("keeps a script's text as it is", async () => {
  expect(await read({ name: "pdf-tools", file: "scripts/fill.py" })).toEqual({ type: "text", value: ODD_TEXT });
});

it.each([
  ["pdf-tools", "./references/api.md", "The API."],
  ["pdf-tools", "/references/api.md", "The API."],
  ["PDF Tools", "references\\API.md", "The API."],
  ["pdf", "/mnt/skills/pdf/references/api.md", "The API."],
  ["pdf-tools", "{baseDir}/references/api.md#errors", "The API."],
  ["pdf-tools", "[API](references/api.md)", "The API."],
  ["pdf-tools", " `api.md`", "The API."],
  ["pdf-tools", "references/api", "The API."],
  ["pdf-tools", "references/Forms%20Guide.md", "The guide."],
  ["skills/pdf/references/api.md", undefined, "The API."],
  ["pdf-tools", "../references/api.md", "The API."],
  ["notes", "../pdf/references/api.md", "The API."],
  ["pdf-tools", "scripts/__init__.py", "This file is empty."],
  ...["SKILL.md", "pdf/skill.md", "", ".", "pdf-tools", null].map((file) => ["pdf-tools", file, "Fill the form."]),
])("reads %s with the file %j", async (name, file, text) => {
  expect(await read({ name, file })).toEqual({ type: "text", value: expect.stringContaining(text) });
});

it.each([
  ["note", undefined, "Did you mean notes? There are: notes, pdf-tools."],
  ["constructor", undefined, "no such skill"],
  ["pdf-tools", "references/apis.md", "Did you mean references/api.md?"],
  ["pdf-tools", "README.md", "a/README.md, b/README.md"],
  ["pdf-tools", "scripts/", "That is a folder. Give one of: scripts/__init__.py"],
  ["pdf-tools", "logo.png", "not text"],
  ["pdf-tools", ".env", "no such file"],
  ["pdf-tools", "../../package.json", "no such file"],
  ["pdf-tools", "../other/SKILL.md", "no such file"],
  ["pdf-tools", "../other/references/api.md", "no such file"],
  ["notes", "missing/long.md", "Did you mean long.md?"],
  ["pdf-tools", "__proto__", "no such file"],
])("tells the model what is wrong with %s and %j", async (name, file, text) => {
  expect(await read({ name, file })).toEqual(errorResult(text));
});

it("keeps a large file out of the prompt like any result, unless autoUpgrade is off", async () => {
  const long = callStep("readSkill", { name: "notes", file: "long.md" });
  const search = callStep("searchInput", { name: "result-1", text: "needle" });
  const kept = scripted(agents.createA, { a: [long, search, done] });
  await kept.agent.forward({ q: "?" });
  expect(lastValues(kept.model.requests[1])[0].length).toBeLessThan(2000);
  expect(lastValues(kept.model.requests[2])[0]).toContain("The needle.");
  const whole = scripted(agents.createWhole, { whole: [long, done] });
  await whole.agent.forward({ q: "?" });
  expect(lastValues(whole.model.requests[1])).toEqual([LONG_TEXT]);
});

it("leaves out a requested function named readSkill", async () => {
  const log = eventLog();
  const rival = { name: "readSkill", description: "Mine.", inputSchema: { type: "object" }, handler: () => "mine" };
  const { agent, model } = scripted(agents.createA, { a: [done] }, { requestFunctions: () => [rival] });
  await agent.forward({ q: "?" }, log);
  expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("readSkill is reserved") }]);
  expect(toolNames(model.requests[0]).filter((name) => name === "readSkill")).toHaveLength(1);
});

it("shows a client no skill's text, but does show the result of an agent's own readSkill", async () => {
  const functions = { readSkill: () => ({ y: "Own result." }) };
  const served = {
    a: scripted(agents.createA, { a: [callStep("readSkill", { name: "notes" }), done] }).agent,
    own: scripted(agents.createOwn, { own: [callStep("readSkill", { x: "1" }), done] }, { functions }).agent,
  };
  const handler = createHandler({ agents: Object.values(served), auth: () => ({ scope: "one" }) });
  const stream = async (name: string) => {
    const headers = { accept: "text/event-stream", "content-type": "application/json" };
    const body = JSON.stringify({ input: { q: "?" } });
    return (
      await handler(new Request(`http://localhost/agents/${name}/runs`, { method: "POST", headers, body }))
    ).text();
  };
  const events = await stream("a");
  expect(events).toContain("tool-result");
  expect(events).not.toContain("Steps of notes.");
  expect(await stream("own")).toContain("Own result.");
});
