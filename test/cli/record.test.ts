import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { withCase } from "../../compiler/tools/test-runner/recording/case-text.js";
import { createProject } from "../support/project.js";
import { call, calls, DESK, deskProject, modelServer, own, run, runJson } from "./run-support.js";

const model = modelServer();
const FILE = "agents/desk.test.yaml";
const ASK = ["desk", "--input", '{"question":"Why?"}'];
const RECORD = ["--record", FILE];
const passes = (project, count) => expect(project.agentc(["test"]).stdout).toContain(`${count} passed.`);

describe("run --record", () => {
  it("records a child, a question and an approval over three commands, with no secret", async () => {
    const key = "k9-Zq81hd72-secret";
    const asking = call("askClarification", { question: "How much?", type: "number" });
    model.script(
      "desk",
      calls(call("writer", { topic: "tea" }), call("madeUp")),
      calls(asking),
      calls(call("pay", { amount: 5 })),
      { content: `Paid with ${key}.` },
    );
    model.script("writer", calls(call("echo", { text: `${key} sk-abcdefgh12345678` })), { content: "no" });
    const project = deskProject(model);
    const options = { env: { SHOP_TOKEN: key } };
    const inSession = ["desk", "--session", "s", ...RECORD];
    const context = ["--context", '{"user":"undeclared-value"}'];
    const first = await run(project, [...ASK, "--session", "s", ...context, ...RECORD], options);
    expect(first.stderr).toContain(`agentc run desk --record ${FILE} --session s`);
    expect(project.exists(FILE)).toBe(false);
    const [question] = JSON.parse(project.agentc(["sessions", "show", "s", "--json"]).stdout).pending;
    const { requests } = await runJson(project, [...inSession, "--answer", `${question.id}=5`], options);
    const mistyped = await run(project, [...inSession, "--approve", "typo"], options);
    expect([mistyped.status, project.exists(FILE)]).toEqual([2, false]);
    const last = await run(project, [...inSession, "--approve", requests[0].id], options);
    expect([last.status, last.stderr]).toEqual([0, expect.stringContaining(`Recorded as \`Why?\` in ${FILE}.`)]);
    expect(project.read(FILE)).toMatchInlineSnapshot(`
      "agent: desk
      cases:
        - name: Why?
          input:
            question: Why?
          replies:
            desk:
              - writer:
                  topic: tea
              - askClarification:
                  question: How much?
                  type: number
              - pay:
                  amount: 5
              - Paid with [redacted].
            writer:
              - echo:
                  text: "[redacted] [redacted]"
              - "no"
          stubs:
            writer/echo:
              text: "[redacted] [redacted]"
            pay: {}
          answers:
            - 5
          decisions:
            pay:
              - true
          expect:
            output:
              answer: Paid with [redacted].
            calls:
              desk:
                - writer:
                    topic: tea
                - pay:
                    amount: 5
              writer:
                - echo:
                    text: "[redacted] [redacted]"
      "
    `);
    passes(project, "1 case");
    expect(project.read("paid")).toBe("5;");
  });

  it.each([
    [
      "CRLF, a BOM and comments",
      "\ufeff# Mine\r\ncases:\r\n    - name: Why?  # first\r\n      input: { question: a }\r\n      replies: [b]\r\n      expect: {}\r\n\r\nagent: desk\r\n",
    ],
    [
      "no last line end",
      "cases:\n- name: Why?\n  input: { question: a }\n  replies: [b]\n  expect:\n    output:\n      answer: |-\n        b",
    ],
  ])("adds to a file with %s, and keeps its bytes", async (_, text) => {
    const answer = "2024-01-01: no\n\n  - [a] # b\n\n";
    model.script("desk", { content: answer });
    const project = deskProject(model, { [FILE]: text });
    expect((await run(project, [...ASK, ...RECORD])).status).toBe(0);
    const [before, after = ""] = text.split(/(?=\r\nagent)/);
    expect([project.read(FILE).startsWith(before), project.read(FILE).endsWith(after)]).toEqual([true, true]);
    expect(parse(project.read(FILE)).cases[1]).toMatchObject({ name: "Why? (2)", replies: [answer] });
    passes(project, "2 cases");
  });

  it("keeps each reply and result with its own call when calls of one child race", async () => {
    const project = deskProject(model, {
      "agents/desk.yaml": {
        name: "desk",
        signature: "question -> drafts:string[]",
        steps: [
          {
            id: "all",
            each: "['slow', 'quick', 'bad']",
            as: "topic",
            do: [
              { id: "first", function: "wait", inputs: { text: "topic" } },
              { id: "second", agent: "writer", inputs: { topic: "first.text" } },
            ],
          },
          { return: { drafts: "all.map((pass) => pass.draft)" } },
        ],
        functions: [own("wait", "text -> text")],
      },
      "agents/handlers.ts": `
        export const wait = ({ text }: { text: string }) => new Promise((done) => setTimeout(done, text === "slow" ? 500 : 0, { text }));
        export function echo({ text }: { text: string }) {
          if (text === "bad") throw new Error("Refused");
          return { text: text.toUpperCase() };
        }`,
    });
    model.answer(({ messages }) => {
      const [topic] = /slow|quick|bad/.exec(JSON.stringify(messages[1]));
      return messages.length > 2 ? { content: `On ${topic}` } : calls(call("echo", { text: topic }));
    });
    const { status, stderr } = await run(project, [...ASK, ...RECORD]);
    expect([status, stderr]).toEqual([0, expect.stringContaining("Recorded")]);
    const [{ stubs, expect: expected }] = parse(project.read(FILE)).cases;
    expect(stubs.echo).toEqual([{ text: "SLOW" }, { text: "QUICK" }, { $error: "Refused" }]);
    expect(expected.output).toEqual({ drafts: ["On slow", "On quick", "On bad"] });
    passes(project, "1 case");
  });

  it("records a denial, a persistent child, and an approval that a predicate waived", async () => {
    const project = deskProject(model, {
      "agentc.yaml": { models: { main: model.preset }, bindings: "./host.ts" },
      "host.ts": "export default { desk: { approvals: { pay: ({ amount }: { amount: number }) => amount > 9 } } };",
      "agents/desk.yaml": { ...DESK, persistentAgents: [{ agent: "writer", mode: "blocking" }] },
    });
    const spawning = call("companion__spawnAgent", { agent: "writer", name: "ann", initialMessage: "Tea" });
    model.script("desk", calls(call("pay", { amount: 1 }), call("pay", { amount: 10 })), calls(spawning), {
      content: "Done",
    });
    model.script("writer", { content: "A draft" });
    const { requests } = await runJson(project, [...ASK, "--session", "s"]);
    const { status } = await run(project, [
      "desk",
      "--session",
      "s",
      "--deny",
      `${requests[0].id}=Too much`,
      ...RECORD,
    ]);
    const [{ decisions, replies }] = parse(project.read(FILE)).cases;
    expect([status, decisions, replies.ann]).toEqual([
      0,
      { pay: [true, { approved: false, reason: "Too much" }] },
      ["A draft"],
    ]);
  });

  it("refuses a round whose failure cut off an earlier call", async () => {
    const project = deskProject(model, {
      "agents/batch.yaml": {
        name: "batch",
        signature: "q? -> ok:boolean",
        functions: [{ name: "charge", description: "D.", signature: "n:number ->", handler: "./charge.ts#charge" }],
        steps: [{ each: "[1, 2]", do: [{ function: "charge", inputs: { n: "item" } }] }, { return: { ok: true } }],
      },
      "agents/charge.ts": `export const charge = ({ n }: { n: number }) =>
        new Promise<void>((done, fail) => (n === 1 ? setTimeout(done, 600_000) : fail(new Error("Declined."))));`,
    });
    const { stderr } = await run(project, ["batch", "--input", "{}", "--record", "agents/batch.test.yaml"]);
    expect(stderr).toContain("a call of `charge` was cut off");
    expect(project.exists("agents/batch.test.yaml")).toBe(false);
  });

  it.each([
    ["agents/desk.yaml", undefined, "ends in .test.yaml"],
    ["agents/writer.test.yaml", "cases: [{ name: a, input: { topic: t }, expect: {} }]", "tests `writer`"],
    [FILE, "cases: [{ name: a", "has mistakes"],
  ])("refuses %s before any model is called", async (file, text, reason) => {
    const project = deskProject(model, text ? { [file]: text } : {});
    const before = project.read(file);
    const { status, stderr } = await run(project, [...ASK, "--record", file]);
    expect([status, stderr, model.requests(), project.read(file)]).toEqual([
      2,
      expect.stringContaining(reason),
      [],
      before,
    ]);
  });

  it("keeps a call of readSkill, and no numeric password", async () => {
    const project = deskProject(model, {
      "agents/desk.yaml": { ...DESK, skills: ["../skills"], functions: [own("pay", "password:integer ->")] },
      "skills/tea/SKILL.md": "---\nname: tea\ndescription: Brews.\n---\nTwo minutes.",
    });
    model.script("desk", calls(call("readSkill", { name: "tea" })), calls(call("pay", { password: 81723645 })), {
      content: "Used 81723645.",
    });
    expect((await run(project, [...ASK, ...RECORD])).status).toBe(0);
    expect(parse(project.read(FILE)).cases[0].replies).toEqual([
      { readSkill: { name: "tea" } },
      { pay: { password: 0 } },
      "Used [redacted].",
    ]);
  });

  it("expects the error of a built-in tool", async () => {
    const project = deskProject(model, {
      "agents/desk.yaml": { ...DESK, skills: ["../skills"] },
      "skills/tea/SKILL.md": "---\nname: tea\ndescription: Brews.\n---\nTwo minutes.",
    });
    model.script("desk", calls(call("readSkill", { name: "coffee" })), { content: "No." });
    await run(project, [...ASK, ...RECORD]);
    expect(parse(project.read(FILE)).cases[0].expect.calls).toEqual([
      { readSkill: { name: "coffee" }, $error: expect.stringContaining("no such skill") },
    ]);
    passes(project, "1 case");
  });

  it("pins the day on which the round began, if an agent reads `$today`", async () => {
    const project = deskProject(model, {
      "agents/desk.yaml": {
        ...DESK,
        functions: [own("echo", "text:string -> text:string", { inputs: { text: "$today" } })],
      },
      "clock.cjs":
        'const { now } = Date; const shift = Date.parse("2020-02-29T12:00Z") - now(); Date.now = () => now() + shift;',
    });
    model.script("desk", calls(call("echo")), { content: "Done." });
    await run(project, [...ASK, ...RECORD], { env: { NODE_OPTIONS: "--require ./clock.cjs" } });
    passes(project, "1 case");
    expect(parse(project.read(FILE)).cases[0]).toMatchObject({
      today: "2020-02-29",
      expect: { calls: [{ echo: { text: "2020-02-29" } }] },
    });
  });

  it("records a result with the keys of a stub as a result, and loses no case behind an alias", async () => {
    const values = [{ $error: "none" }, { $result: 1 }, { $result: { $error: "x" } }, { plain: true }];
    const project = deskProject(model, {
      "agents/desk.yaml": { ...DESK, functions: [{ tool: "./tools.ts#look", name: "look" }] },
      "agents/tools.ts": `
        import { jsonSchema, tool } from "ai";
        const values: unknown[] = ${JSON.stringify(values)};
        export const look = tool({
          description: "Looks.",
          inputSchema: jsonSchema<{}>({ type: "object", properties: {} }),
          execute: async () => values.shift(),
        });`,
    });
    project.link("ai");
    model.queue(...values.map(() => calls(call("look"))), ...Array(3).fill({ content: "Fine." }));
    expect(await run(project, [...ASK, ...RECORD])).toMatchObject({ status: 0 });
    const [recorded] = parse(project.read(FILE)).cases;
    expect(recorded.stubs.look).toEqual([...values.slice(0, 3).map(($result) => ({ $result })), values[3]]);
    expect(recorded.expect.calls).toEqual(values.map(() => ({ look: {} })));
    recorded.expect.calls = values.map(($result) => ({ look: {}, $result }));
    const aliased = `x-all: &all [${JSON.stringify(recorded)}]\ncases: *all\n`;
    project.write({ [FILE]: aliased });
    passes(project, "1 case");
    expect((await run(project, [...ASK, ...RECORD])).stderr).toContain("it would lose cases");
    expect(project.read(FILE)).toBe(aliased);
    const oldMac = `# Mine\rcases:\r  - ${JSON.stringify(recorded)}\r`;
    project.write({ [FILE]: oldMac });
    await run(project, [...ASK, ...RECORD]);
    expect(project.read(FILE).split(oldMac)).toEqual(["", expect.stringMatching(/^ {2}- name: Why\? \(2\)\r[^\n]*$/)]);
  });

  it("writes nothing for a run that a provider failed", async () => {
    model.script("desk", { error: { message: "Bad key" }, status: 401 });
    const project = deskProject(model);
    expect((await run(project, [...ASK, ...RECORD])).stderr).toContain(
      "Nothing was recorded. The run ended with `model-failed`",
    );
    expect(project.exists(FILE)).toBe(false);
  });
});

describe("sessions", () => {
  it("lists, shows and deletes them, with no key", async () => {
    const project = deskProject(model);
    expect(project.agentc(["sessions"]).stdout).toContain("There are no sessions");
    expect(project.exists(".agentc/sessions.db")).toBe(false);
    model.script(
      "desk",
      calls(call("writer", { topic: "\x1b[2J" })),
      { content: "Because." },
      calls(call("pay", { amount: 5 })),
    );
    model.script("writer", calls(call("echo", { text: "hi" })), { content: "A draft" });
    for (const id of ["done", "waiting"]) await run(project, [...ASK, "--session", id]);
    project.write({ "agentc.yaml": { models: { main: { ...model.preset, apiKey: "${NO_SUCH_KEY}" } } } });
    const timeless = (...args) => project.agentc(["sessions", ...args]).stdout.replace(/\d{4}-\S+Z/g, "TIME");
    expect(timeless()).toMatchInlineSnapshot(`
      "SESSION  AGENT  STATUS     UPDATED                   STORE
      waiting  desk   paused     TIME  .agentc/sessions.db
      done     desk   completed  TIME  .agentc/sessions.db
      "
    `);
    expect(timeless("show", "done")).toMatchInlineSnapshot(`
      "Session done of desk: completed

      Round 1 completed, TIME
        > Why?
        ✓ writer {"topic":"\\u001b[2J"} → {"draft":"A draft"}
          ✓ echo {"text":"hi"} → {"text":"hi"}
        Because.

      4 model calls, 40 tokens in, 20 out
        desk: 2 model calls, 20 tokens in, 10 out
        writer: 2 model calls, 20 tokens in, 10 out
      "
    `);
    expect(timeless("show", "waiting")).toContain("--approve");
    expect(JSON.parse(timeless("list", "--json", "--limit", "1"))).toMatchObject([
      { sessionId: "waiting", agent: "desk" },
    ]);
    expect(project.agentc(["sessions", "delete", "done", "typo"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("`typo`"),
    });
    expect(timeless("delete", "done", "waiting")).toBe("Deleted 2 sessions.\n");
    expect(timeless("--json")).toBe("[]\n");
  });
});

describe("a recorded call", () => {
  const recorded = async (entry, code, args) => {
    model.script("desk", calls(call("use", args)), { content: "Done." });
    const project = createProject({
      "agentc.yaml": { models: { main: model.preset } },
      "agents/desk.yaml": { ...DESK, functions: [{ name: "use", handler: "./use.ts#use", ...entry }] },
      "agents/use.ts": `/** Uses it. */ export const use = ${code};`,
    });
    return { project, ...(await run(project, [...ASK, ...RECORD])) };
  };

  it("may have returned null", async () => {
    const { project } = await recorded({}, "(): { name: string } | null => null", {});
    expect(parse(project.read(FILE)).cases[0].stubs).toEqual({ use: null });
    passes(project, "1 case");
  });

  it("is not expected to fail because its argument was redacted", async () => {
    const entry = { signature: "accessToken:string(min 20) -> ok:boolean" };
    const { project, stderr } = await recorded(entry, "() => ({ ok: true })", { accessToken: "k9Zq81hd72".repeat(3) });
    expect(stderr).toContain("at least 20 characters");
    expect(project.exists(FILE) ? project.read(FILE) : "").not.toContain("$error");
  });
});

it.each([
  "cases: [\n  { name: a }, # one\n  # two\n] # three\n",
  "# one\ncases: [] # two\n# three\n",
  "cases: # one\n  # two\n# three\n",
])("keeps the comments of %j when it adds a case", (text) => {
  const updated = withCase(text, "desk", { name: "b" });
  expect(updated.match(/# \w+/g).sort()).toEqual(["# one", "# three", "# two"]);
  expect(parse(updated).cases).toEqual([...(parse(text).cases ?? []), { name: "b" }]);
});
