import { describe, expect, it } from "vitest";
import { eventually, stub, tool } from "../mcp/stubs.js";
import { call, calls, DESK, deskProject, modelServer, run, runJson, start, untilHeld } from "./run-support.js";

const model = modelServer();
const ASK = ["desk", "--input", '{"question":"Why?"}'];
const IN_SESSION = ["desk", "--session", "s1"];
const ASK_IN_SESSION = [...ASK, "--session", "s1"];

describe("a run", () => {
  it("prints the output alone on stdout, and calls and usage on stderr", async () => {
    model.script("desk", calls(call("writer", { topic: "tea" })), { content: "Because." });
    model.script("writer", calls(call("echo", { text: "hi" })), { content: "A draft" });
    const project = deskProject(model);
    const { status, stdout, stderr } = await run(project, ASK_IN_SESSION);
    expect(stderr).toMatchInlineSnapshot(`
      "• writer {"topic":"tea"}
        • echo {"text":"hi"}
      logged hi
      written
        ✓ echo → {"text":"hi"}
      ✓ writer → {"draft":"A draft"}
      4 model calls, 40 tokens in, 20 out
        desk: 2 model calls, 20 tokens in, 10 out
        writer: 2 model calls, 20 tokens in, 10 out
      Continue with: agentc run desk --session s1
      "
    `);
    expect([status, stdout]).toEqual([0, "Because.\n"]);
    expect(project.exists("generated")).toBe(false);
    expect([project.exists(".agentc/sessions.db"), project.read(".agentc/.gitignore")]).toEqual([true, "*\n"]);
  });

  it("says which model took over, and what each cost", async () => {
    model.script("desk", calls(call("writer", { topic: "tea" })), { content: "Because." });
    model.script("writer", { error: { message: "Down" }, status: 503 }, { content: "A draft" });
    const models = {
      main: { ...model.preset, price: { input: 1000, output: 2000 } },
      subagent: { ...model.preset, model: "small", maxRetries: 0, fallback: ["spare"] },
      spare: { ...model.preset, model: "spare" },
    };
    const { stderr } = await run(deskProject(model, { "agentc.yaml": { models } }), ASK);
    expect(stderr).toContain("writer falls back to spare (small: The model call failed (503): Down)");
    expect(stderr).toContain("3 model calls, 30 tokens in, 15 out, cost 0.0400 (no price for spare)\n");
    expect(stderr).toContain("  model mock: 2 model calls, 20 tokens in, 10 out, cost 0.0400\n");
  });

  it("goes on after an outage when the command is repeated, and makes no call again", async () => {
    model.script(
      "desk",
      calls(call("echo", { text: "hi" })),
      { error: { message: "Down" }, status: 503 },
      { content: "So." },
    );
    const project = deskProject(model, {
      "agentc.yaml": { models: { main: { ...model.preset, maxRetries: 0 } } },
      "agents/desk.yaml": { ...DESK, signature: "question, tone?:string(default warm) -> answer" },
    });
    const args = [...IN_SESSION, "--input", '{"question":"Why?","tone":null}'];
    expect(await runJson(project, args)).toMatchObject({ error: { code: "model-failed", retryable: true } });
    expect(await runJson(project, args)).toMatchObject({
      output: { answer: "So." },
      usage: { modelCalls: 2 },
    });
    expect(model.requests().at(-1).match(/Why\?/g)).toHaveLength(1);
  });

  it("names the variable that a fallback lacks before it starts", async () => {
    const models = { main: { ...model.preset, fallback: ["spare"] }, spare: { ...model.preset, apiKey: "${SPARE}" } };
    const { stderr } = await run(deskProject(model, { "agentc.yaml": { models } }), ASK);
    expect(stderr).toContain("The preset `spare` needs SPARE");
    expect(model.requests()).toEqual([]);
  });

  it("prints only JSON with --json, and lets no escape sequence through", async () => {
    const hostile = "\x1b]0;title\x07\x9b2J\r\u202e";
    const script = [
      { content: hostile, ...calls(call("echo", { text: hostile }), call(hostile)) },
      { content: hostile },
    ];
    for (const flags of [["--json"], []]) {
      model.script("desk", ...(flags.length > 0 ? [...script, ...script] : []));
      const { stdout, stderr } = await run(deskProject(model), [...ASK, ...flags]);
      expect(stdout + stderr).not.toMatch(/(?!\n)[\p{Cc}\u202e]/u);
      expect(stderr).toContain("logged \\u001b]0;title");
      if (flags.length === 0) expect(stdout).toBe("\\u001b]0;title\\u0007\\u009b2J\\u000d\\u202e\n");
      else
        expect(JSON.parse(stdout)).toMatchObject({
          status: "completed",
          output: { answer: hostile },
          usage: { modelCalls: 2 },
        });
    }
  });

  it("takes JSON or text from a pipe, and opens a new round in a known session", async () => {
    model.script("desk", { content: "One" }, { content: "Two" });
    const project = deskProject(model);
    const { sessionId } = await runJson(project, ["desk"], { input: '\ufeff{"question": "first"}\r\n' });
    const again = ["desk", "--session", sessionId];
    expect(await runJson(project, again, { input: "second\n" })).toMatchObject({
      output: { answer: "Two" },
      usage: { modelCalls: 1 },
    });
    expect(model.requests()[1]).toMatch(/first.*One.*second/);
    expect(await runJson(project, again)).toMatchObject({ exit: 0, output: { answer: "Two" } });
    expect(model.requests()).toHaveLength(2);
  });

  it("runs the current sources from any folder, with handlers that import what Node would not", async () => {
    model.script("desk", calls(call("echo", { text: "" })), { content: "Done" });
    const project = deskProject(model, {
      "agents/desk.yaml": { ...DESK, context: "tenant:string", functions: DESK.functions.slice(0, 1) },
    });
    project.build();
    const built = project.read("generated/agents/desk.ts");
    project.write({
      "agents/desk.yaml": {
        ...DESK,
        context: "tenant:string",
        systemPrompt: "Now the desk.",
        functions: DESK.functions.slice(0, 1),
      },
      "tsconfig.json": { compilerOptions: { paths: { "@lib/*": ["./lib/*"] } } },
      "lib/old.cjs": 'module.exports = require("node:path").basename(__filename) + require("dep").name;',
      "node_modules/dep/index.js": "exports.name = require('path').basename(__dirname);",
      "agents/beside.txt": "beside",
      "agents/handlers.ts": `
        import fs from "node:fs";
        import old from "@lib/old.cjs";
        import { name } from "dep";
        import * as generated from "../generated/index.js";
        const beside = fs.readFileSync(new URL("beside.txt", import.meta.url), "utf8");
        export const echo = (_: object, { context }) =>
          ({ text: [beside, old, name, typeof generated.createDesk, context.tenant].join() });`,
    });
    const { status } = await run(project, [...ASK, "--context", '{"tenant":"t1"}'], { cwd: project.at("lib") });
    expect(model.requests()[1]).toMatch(/Now the desk.*beside,old.cjsdep,dep,function,t1/);
    expect([status, project.read("generated/agents/desk.ts")]).toEqual([0, built]);
  });

  it("reports a pause, and takes replies by flags", async () => {
    const question = call("askClarification", { question: "Which?", choices: ["Red", "Blue"] });
    model.script("desk", calls(question, call("pay", { amount: 1 }), call("pay", { amount: 2 })), { content: "Done" });
    const project = deskProject(model);
    const paused = await runJson(project, ASK_IN_SESSION);
    expect(paused).toMatchObject({
      exit: 1,
      status: "paused",
      sessionId: "s1",
      requests: [{ question: "Which?" }, {}, {}],
    });
    const [colour, one, two] = paused.requests.map(({ id }) => id);
    expect((await run(project, IN_SESSION)).stderr).toContain(`    amount: 1\n  --approve ${one}  or  --deny`);
    const refused = [
      ["--answer", `${one}=yes`],
      ["--approve", `${one}=no`],
      ["--approve", one, "--deny", one],
      ["--approve", one, "--answer", `${colour}=Green`],
      ["--approve", "other"],
    ];
    for (const flags of refused) {
      expect(await runJson(project, [...IN_SESSION, ...flags])).toMatchObject({
        exit: 2,
        error: { code: "invalid-answer" },
      });
    }
    expect(project.exists("paid")).toBe(false);
    expect((await runJson(project, [...IN_SESSION, "--answer", `${colour}=blue`])).requests).toHaveLength(2);
    const done = await runJson(project, [...IN_SESSION, "--approve", one, "--deny", `${two}=a=b`]);
    expect([done.output, project.read("paid")]).toEqual([{ answer: "Done" }, "1;"]);
    expect(model.requests()[1]).toMatch(/Blue.*Their reason: a=b/);
  });
});

describe("a session", () => {
  it("goes on after Ctrl-C, without repeating a call", async () => {
    model.script("desk", calls(call("hold")), { content: "Done" });
    const project = deskProject(model);
    const { child, done } = start(project, ASK_IN_SESSION);
    await untilHeld(project);
    child.kill("SIGINT");
    expect(await done).toMatchObject({ status: 130, stderr: expect.stringContaining("agentc run desk --session s1") });

    const other = await runJson(project, IN_SESSION, { input: "Another question" });
    expect(other).toMatchObject({ exit: 2, error: { message: expect.stringContaining("unfinished round") } });
    const { stdout, stderr } = await run(project, [...ASK_IN_SESSION, "--json"]);
    expect(stderr).not.toContain("Another process");
    const [{ id, kind }] = JSON.parse(stdout).requests;
    expect(kind).toBe("outcome-unknown");
    const finished = await runJson(project, [...IN_SESSION, "--result", `${id}={"done":true}`]);
    expect([finished.output, project.read("held")]).toEqual([{ answer: "Done" }, "x"]);
  });

  it("is left to a living process, and taken over from a dead one", async () => {
    model.script("desk", calls(call("hold")));
    const project = deskProject(model);
    const { child, done } = start(project, ASK_IN_SESSION);
    await untilHeld(project);
    expect(await runJson(project, IN_SESSION)).toMatchObject({ exit: 1, error: { code: "session-busy" } });
    child.kill("SIGKILL");
    await done;
    const { stderr } = await run(project, IN_SESSION, { input: null });
    expect(stderr).toMatch(/hold, which may or may not have acted.*--retry/s);
  });

  it.each(["ends", "is stopped"])("leaves no MCP process when it %s", async (how) => {
    const server = stub({ stubborn: true, tools: [tool("send"), tool("hang")] });
    const project = deskProject(model, {
      "agentc.yaml": { models: { main: model.preset }, mcpServers: { crm: server.transport } },
      "mcp.lock.json": { format: 1, servers: { crm: { tools: [tool("send"), tool("hang")] } } },
      "agents/desk.yaml": { ...DESK, functions: [{ mcp: "crm", namespace: "crm" }] },
    });
    model.script("desk", calls(call(how === "ends" ? "crm__send" : "crm__hang")), { content: "Done" });
    const { child, done } = start(project, ASK);
    await eventually(() => expect(server.log().some((entry) => entry.call)).toBe(true));
    if (how !== "ends") child.kill("SIGTERM");
    expect((await done).status).toBe(how === "ends" ? 0 : 143);
    expect(server.running()).toEqual([]);
  });
});

describe("what is missing or wrong is named", () => {
  const preset = (changes) => () => ({
    "agentc.yaml": { models: { main: model.preset, subagent: { ...model.preset, ...changes } } },
  });
  const handlers = (text) => () => ({ "agents/handlers.ts": `export const echo = 1, pay = 1;\n${text}` });
  const unbound = { ...DESK, functions: [{ name: "find", description: "Finds.", signature: "-> a:string" }] };

  it.each([
    ["missing-model", () => ({ "agentc.yaml": {} }), "Add a preset to agentc.yaml"],
    ["missing-variable", preset({ apiKey: "${DESK_KEY}" }), "`subagent` needs DESK_KEY"],
    ["missing-variable", preset({ provider: "anthropic" }), "export ANTHROPIC_API_KEY="],
    ["missing-package", preset({ provider: "groq" }), "needs @ai-sdk/groq. Install it: npm install @ai-sdk/groq"],
    ["missing-handler", () => ({ "agents/desk.yaml": unbound }), "agents/desk.yaml names no handler for `find`"],
    ["handler-failed", handlers('export { hold } from "absent/sub";'), "npm install absent"],
    ["handler-failed", handlers("export const hold = ;"), "agents/handlers.ts:2:21"],
    [
      "handler-failed",
      handlers('export const hold = 1; throw new Error("No database");'),
      "No database (in agents/handlers.ts)",
    ],
  ])("%s (%#)", async (code, files, message) => {
    const project = deskProject(model, files());
    if (code === "missing-package") {
      project.remove("node_modules/@ai-sdk");
      project.link("@ai-sdk/openai-compatible");
    }
    expect(await runJson(project, ASK, { env: { ANTHROPIC_API_KEY: undefined } })).toEqual({
      exit: 1,
      status: "failed",
      error: { code, message: expect.stringContaining(message) },
    });
    expect([model.requests(), project.exists(".agentc/sessions.db")]).toEqual([[], false]);
  });

  it("a mistake in the project, as diagnostics", async () => {
    const outcome = await runJson(deskProject(model, handlers("")()), ASK);
    expect(outcome).toMatchObject({ exit: 1, diagnostics: [{ code: "missing-export", file: "agents/desk.yaml" }] });
  });

  it.each([
    [["desk"], "", `needs \`question\`. Pass --input '{"question": …}'`],
    [["desk", "--input", "{question: 1}"], "", "--input is not valid JSON"],
    [["desk", "--input", "[]"], "", "must be a JSON object"],
    [["desk", "--input", '{"questoin": "a"}'], "", "questoin is not a known field"],
    [["desk"], Buffer.from("\ufeffWhy?", "utf16le"), "not UTF-8"],
    [["desk", "--approve", "a"], "", "needs the --session"],
    [[...IN_SESSION, "--approve", "a"], "", "no session `s1`"],
    [["dsek"], "", "Did you mean `desk`?"],
  ])("wrong usage: %j", async (args, input, message) => {
    expect(await runJson(deskProject(model), args, { input })).toMatchObject({
      exit: 2,
      error: { message: expect.stringContaining(message) },
    });
  });
});
