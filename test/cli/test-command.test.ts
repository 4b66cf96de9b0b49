import { describe, expect, it } from "vitest";
import { stub, tool } from "../mcp/stubs.js";
import { checkout, createProject } from "../support/project.js";

const SHOP = {
  "agents/desk.yaml": `
name: desk
signature: 'question:string -> reply:string, refund?:number(min 0), tags?:string[]'
context: 'tenant?:string'
maxTurns: 5
functions:
  - { name: find, namespace: kb, description: Finds., signature: 'topic:string, tenant?:string -> ids:integer[]', inputs: { tenant: context.tenant } }
  - { name: add, description: Adds., signature: 'a:number, b:number -> sum:number', handler: ./handlers.ts#add }
  - { name: pay, description: Pays., signature: 'amount:number ->', approval: conditional }
  - { name: hang, description: Hangs., signature: '-> done:boolean', handler: ./handlers.ts#hang }
  - { name: slow, description: Times out., signature: '-> done:boolean', handler: ./handlers.ts#hang, timeoutMs: 20 }
  - agent: writer
persistentAgents: [{ agent: writer, mode: non-blocking }]
`,
  "agents/writer.yaml": `
name: writer
description: Writes.
signature: 'topic:string -> draft:string'
functions:
  - { name: add, description: Adds., signature: 'a:number, b:number -> sum:number', handler: ./handlers.ts#add }
`,
  "agents/handlers.ts": `
setInterval(() => {}, 1000);
export function add({ a, b }: { a: number; b: number }) {
  if (a < 0) throw new Error("negative \\x1b[2J");
  return { sum: a + b };
}
export const hang = () => new Promise<never>(() => {});
`,
};

const finish = { finish: { reply: "Done." } };

function runCases(cases, args = [], files = {}) {
  const named = cases.map((one, index) => ({ name: `case ${index}`, input: { question: "?" }, expect: {}, ...one }));
  return createProject({ ...SHOP, "agents/desk.test.yaml": { cases: named }, ...files }).agentc(["test", ...args]);
}

it.each([
  ["ends the process", "process.exit(0)", "ended before the run had finished"],
  ["leaves a promise rejected", 'Promise.reject(new Error("No audit log"))', "outside any call.*No audit log"],
])("fails, and says why, if a handler %s", (_, statement, message) => {
  const handlers = `export function add() { ${statement}; return { sum: 3 }; }\nexport function hang() {}`;
  const cases = [{ replies: [{ add: { a: 1, b: 2 } }, finish] }];
  const { status, stdout, stderr } = runCases(cases, [], { "agents/handlers.ts": handlers });
  expect(stderr).toMatch(new RegExp(`^error: .*${message}.*\n$`));
  expect([status, stdout.includes("passed")]).toEqual([1, false]);
});

it("a mistake in a case fails `check`, and never a build", () => {
  const withInput = (input) => ({ "agents/desk.test.yaml": { cases: [{ name: "a", input, expect: {} }] } });
  const project = createProject({ ...SHOP, ...withInput({ question: "?" }) });
  expect(project.agentc(["check"]).status).toBe(0);
  project.write(withInput({ questoin: "?" }));
  expect(project.agentc(["check"])).toMatchObject({ status: 1, stderr: expect.stringContaining("^^^^^^^^") });
  const { diagnostics } = JSON.parse(project.agentc(["check", "--format", "json"]).stdout);
  expect(diagnostics).toMatchObject([{ code: "unknown-key", file: "agents/desk.test.yaml" }]);
  expect(project.agentc(["build"]).status).toBe(0);
});

describe("agentc test", () => {
  it("passes the examples' cases", () => {
    const { status, stdout } = createProject().agentc(["test", "--project", checkout]);
    expect(stdout).toMatch(/✓ refunds a broken teapot.*\n\d+ cases passed\.\n$/s);
    expect(status).toBe(0);
  });

  it("passes cases that use every part of the format", () => {
    const add = { add: { a: 1, b: 2 } };
    const { status, stdout, stderr } = runCases([
      { replies: [add, finish], expect: { calls: [{ ...add, $result: { sum: 3 } }], output: { refund: null } } },
      {
        context: { tenant: "t1" },
        stubs: { "kb.find": [{ ids: [1] }, { $error: "down" }] },
        replies: [[{ "kb.find": { topic: "a" } }, { "kb.find": { topic: "b" } }], finish],
        expect: {
          calls: [
            { "kb.find": { tenant: "t1" }, $result: { ids: [1] } },
            { "kb.find": null, $error: "down" },
          ],
        },
      },
      {
        stubs: { add: { sum: 7 }, "writer/add": { sum: 8 } },
        replies: { desk: [{ ...add, writer: { topic: "t" } }, finish], writer: [add, "Dear Ann"] },
        expect: {
          calls: {
            desk: [{ add: null, $result: { sum: 7 } }, "writer"],
            writer: [{ add: null, $result: { sum: 8 } }],
          },
        },
      },
      {
        stubs: { writer: { draft: "Stubbed" } },
        replies: [{ writer: { topic: "t" } }, finish],
        expect: { calls: [{ writer: null, $result: { draft: "Stubbed" } }] },
      },
      {
        stubs: { pay: null },
        replies: [
          { askClarification: { question: "How much?", type: "number" } },
          { pay: { amount: 5 } },
          { pay: { amount: 6 } },
          finish,
        ],
        answers: [5],
        decisions: { pay: [true, { approved: false, reason: "Once is enough" }] },
        expect: { calls: ["pay", { pay: null, $error: "Once is enough" }] },
      },
      {
        replies: [{ slow: null }, finish],
        decisions: { slow: { result: { done: true } } },
        expect: { calls: [{ slow: null, $result: { done: true } }] },
      },
      {
        replies: {
          desk: [{ "companion.spawnAgent": { agent: "writer", name: "ann", initialMessage: "t" }, ...finish }],
          ann: [add, add, add, "Written after the desk has finished"],
        },
      },
      { replies: [{ add: { a: "x" } }, finish], expect: { calls: [{ add: { a: "x" }, $error: "must be a number" }] } },
      { replies: [{ pay: { amount: 5 } }], expect: { error: "input-required" } },
      { replies: Array(5).fill(add), expect: { error: "max-turns" } },
      { replies: Array(4).fill({ finish: {} }), expect: { error: "invalid-output" } },
      { input: { question: 1 }, expect: { error: "invalid-input" } },
    ]);
    expect(stderr).toBe("");
    expect(stdout).not.toContain("✗");
    expect(stdout).toContain("12 cases passed.");
    expect(status).toBe(0);
  });

  it("says why each failing case fails", () => {
    const find = { "kb.find": { topic: "a" } };
    const cases = {
      output: {
        replies: [{ finish: { reply: "one\ntwo\nthree", refund: 2, tags: ["a", "b"] } }],
        expect: { output: { reply: "one\n2\nthree", refund: null, tags: ["a"] } },
      },
      calls: {
        stubs: { "kb.find": { ids: [] } },
        replies: [find, { add: { a: 1, b: 2 } }, finish],
        expect: { calls: ["kb.find", { add: { a: 2 } }] },
      },
      "unused step": { replies: [finish, finish] },
      "invalid finish": { replies: [{ finish: { repl: "x" } }] },
      "no script for a child": { replies: [{ writer: { topic: "t" } }, finish] },
      "no stub": { replies: [find, finish] },
      "short stub": { stubs: { "kb.find": [{ ids: [] }] }, replies: [find, find, finish] },
      "failed call": { replies: [{ add: { a: -1, b: 0 } }, finish] },
      "no decision": { replies: [{ pay: { amount: 1 } }] },
      "no answer": { replies: [{ askClarification: { question: "Which?" } }] },
      "wrong answer": { replies: [{ askClarification: { question: "Which?", choices: ["a"] } }], answers: ["b"] },
      leftovers: { replies: [finish], answers: ["a"], decisions: { pay: true } },
      "no error": { replies: [finish], expect: { error: "max-turns" } },
      hangs: { replies: [{ hang: null }] },
    };
    const { status, stdout } = runCases(
      Object.entries(cases).map(([name, one]) => ({ name, ...one })),
      ["--timeout", "3000"],
    );
    expect(stdout.replace(/ {2}agents\/desk.test.yaml:\d+/g, "")).toMatchInlineSnapshot(`
      "agents/desk.test.yaml
        ✗ output  - expected, + actual
            The output differs:
                reply:
                  "one"
              -   "2"
              +   "two"
                  "three"
              - refund: (absent)
              + refund: 2
              + tags[1]: "b"
        ✗ calls  - expected, + actual
            The calls of \`desk\` differ:
                kb.find
              - add {"a":2}
              + add {"a":1,"b":2}
        ✗ unused step
            The script for desk has 1 unused step(s).
        ✗ invalid finish
            \`desk\` was told: Invalid output: repl is not a known field (known: reply, refund, tags); reply is required
            The script for desk is exhausted.
        ✗ no script for a child
            There is no script for writer.
            \`writer\` failed: The agent writer failed (model-failed): The model call failed: There is no script for writer.
        ✗ no stub
            \`kb.find\` was called, and needs an entry in \`stubs\`.
        ✗ short stub
            \`kb.find\` was called more often than its stub has results.
        ✗ failed call
            \`add\` failed: negative \\u001b[2J
        ✗ no decision
            \`pay\` needs an entry in \`decisions\` (approval).
        ✗ no answer
            The question \`Which?\` needs an entry in \`answers\`.
        ✗ wrong answer
            The run failed with \`invalid-answer\`: The reply to "Which?" was refused, and nothing has changed: the value must be one of "a".
        ✗ leftovers
            Nothing asked for 1 answer.
            Nothing asked for 1 decision on \`pay\`.
        ✗ no error  - expected, + actual
            The run did not fail:
              - error: max-turns
              + output: {"reply":"Done."}
        ✗ hangs
            \`hang\` failed: The run was stopped. This call may have acted.
            The run failed with \`timeout\`: The case was stopped after 3000 ms. --timeout allows more.

      0 cases passed, 14 failed.
      "
    `);
    expect(status).toBe(1);
  });

  it("checks cases against the agent's types, and runs none if one is wrong", () => {
    const project = createProject({
      ...SHOP,
      "agents/desc.test.yaml": "cases: [{ name: a, expect: {} }]",
      "agents/other.test.yaml": `agent: desk
context: { tenant: 1 }
cases:
  - name: wrong
    input: { questoin: hi }
    stubs:
      kb.fnd: {}
      kb.find: { ids: [1, x] }
      add: {}
    replies:
      desk: [{ ad: {} }]
      writr: []
    decisions: { pay: yes }
    expect:
      output: { refund: -1 }
      calls: [pai, { add: { c: 1 } }, { add: {}, pay: {} }]
  - { name: misspelt, input: { question: q }, expects: {} }
`,
    });
    const { status, stdout, stderr } = project.agentc(["test"]);
    expect(
      stderr
        .split("\n")
        .filter((line) => /^error|\.yaml:|hint/.test(line))
        .join("\n"),
    ).toMatchInlineSnapshot(`
      "error[unknown-agent]: There is no agent \`desc\`.
        = hint: The name comes from this file's name, unless you set \`agent\`. Did you mean \`desk\`?
      error[type-mismatch]: In the context of \`desk\`, \`tenant\` must be a string.
       --> agents/other.test.yaml:2:20
        = hint: Put it in quotes to make it text.
      error[unknown-key]: There is no field \`questoin\` in the input of \`desk\`.
       --> agents/other.test.yaml:5:14
        = hint: Did you mean \`question\`?
      error[unknown-function]: There is no function \`kb.fnd\` in the tree of \`desk\`.
       --> agents/other.test.yaml:7:7
        = hint: Did you mean \`kb.find\`?
      error[type-mismatch]: In the result of \`kb.find\`, this item must be an integer.
       --> agents/other.test.yaml:8:27
        = hint: Change the value, or its type.
      error[missing-key]: \`sum\` is missing from the result of \`add\`.
       --> agents/other.test.yaml:9:7
        = hint: Add it.
      error[unknown-function]: There is no function \`ad\` in \`desk\`.
        --> agents/other.test.yaml:11:16
         = hint: Did you mean \`add\`?
      error[unknown-agent]: There is no agent or instance \`writr\` in the tree of \`desk\`.
        --> agents/other.test.yaml:12:7
         = hint: Did you mean \`writer\`?
      error[type-mismatch]: In a decision, \`pay\` must be one of true, false, "retry".
        --> agents/other.test.yaml:13:23
         = hint: Change the value, or its type.
      error[type-mismatch]: In the output of \`desk\`, \`refund\` must be at least 0.
        --> agents/other.test.yaml:15:25
         = hint: Change the value, or its type.
      error[unknown-function]: There is no function \`pai\` in \`desk\`.
        --> agents/other.test.yaml:16:15
         = hint: Did you mean \`pay\`?
      error[unknown-key]: There is no field \`c\` in the arguments of \`add\`.
        --> agents/other.test.yaml:16:29
         = hint: Did you mean \`a\` or \`b\`?
      error[invalid-value]: An expected call names one function.
        --> agents/other.test.yaml:16:50
         = hint: Start each call with \`- \`. Beside its function it may have \`$result\` or \`$error\`.
      error[unknown-key]: There is no key \`expects\` in a test case.
        --> agents/other.test.yaml:17:47
         = hint: Did you mean \`expect\`?"
    `);
    expect([status, stdout]).toEqual([1, ""]);
  });

  it("filters by case, file or agent, and fails when nothing would run", () => {
    const cases = [{ name: "Good one", replies: [finish] }, { name: "bad one" }];
    expect(runCases(cases, ["good"])).toMatchObject({ status: 0, stdout: expect.stringContaining("1 case passed.") });
    expect(runCases(cases, ["./agents/../agents/desk.test.yaml"]).stdout).toContain("1 case passed, 1 failed.");
    expect(runCases(cases, ["dsek"])).toMatchObject({ status: 1, stderr: expect.stringContaining("mean `desk`?") });
    expect(createProject(SHOP).agentc(["test"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("no tests"),
    });
    expect(runCases(cases, ["--timeout", "soon"]).status).toBe(2);
  });

  it("colours its report only when asked to, and writes no code", () => {
    const project = createProject({
      ...SHOP,
      "agents/writer.test.yaml": "\ufeffcases:\r\n  - { name: a, input: { topic: t }, replies: [hi], expect: {} }\r\n",
    });
    expect(project.agentc(["test"], { env: { FORCE_COLOR: "1", NO_COLOR: "" } }).stdout).toContain("\x1b[32m✓");
    expect(project.agentc(["test"], { env: { FORCE_COLOR: "1", NO_COLOR: "1" } }).stdout).toContain("  ✓ a\n");
    expect(project.exists("generated")).toBe(false);
  });

  it("starts no MCP server and loads no provider", () => {
    const server = stub();
    const replies = [{ "crm.send": { to: "ann" } }, "Sent."];
    const one = { input: { question: "q" }, replies, expect: {} };
    const project = createProject({
      "agentc.yaml": {
        models: { local: { provider: "groq", model: "m", baseURL: "${UNSET_URL}" } },
        mcpServers: { crm: server.transport },
      },
      "mcp.lock.json": { format: 1, servers: { crm: { tools: [tool("send", { to: { type: "string" } })] } } },
      "agents/qa.yaml": {
        name: "qa",
        model: "local",
        signature: "question -> answer",
        functions: [{ mcp: "crm", namespace: "crm" }],
      },
      "agents/qa.test.yaml": {
        cases: [
          { name: "stubbed", ...one, stubs: { "crm.send": "ok" } },
          { name: "not stubbed", ...one },
        ],
      },
    });
    expect(project.agentc(["test"]).stdout).toMatch(/✓ stubbed\n.*✗ not stubbed.*\n +`crm.send` was called, and needs/);
    expect(server.pids()).toEqual([]);
  });
});

describe("a case's `today`", () => {
  const log = { name: "log", description: "Logs.", signature: "day:string ->", inputs: { day: "$today" } };
  const files = {
    "agents/dated.yaml": {
      name: "dated",
      signature: "-> day:string",
      steps: [{ agent: "clerk" }, { return: { day: "$today" } }],
    },
    "agents/clerk.yaml": {
      name: "clerk",
      description: "Logs.",
      signature: "-> note:string",
      systemPrompt: "It is {{$today}}.",
      functions: [{ ...log, approval: { when: '$today == "2020-02-29"' } }],
    },
  };
  const caseOn = (day, more = "") => `
  - name: on ${day}
    today: ${day}
    stubs: { log: {} }
    replies: { clerk: [log: {}, Done.] }
    expect: { output: { day: ${day} }, calls: { clerk: [log: { day: ${day} }] } }
    ${more}`;
  const runDated = (...cases) =>
    createProject({ ...files, "agents/dated.test.yaml": `cases:${cases.join("")}` }).agentc(["test"]);

  it("is `$today` in the whole tree, for that case alone", () => {
    const stubbing = "\n  - { name: stubbed, today: 2019-01-01, stubs: { clerk: { note: a } }, expect: {} }";
    const { stdout, stderr } = runDated(
      stubbing,
      caseOn("2020-02-29", "decisions: { log: true }"),
      caseOn("2021-03-01"),
    );
    expect(stdout + stderr).toContain("3 cases passed.");
  });

  it.each(["2021-02-29", "tomorrow", "2021-03-01T10:00:00Z"])("cannot be %s", (day) => {
    expect(runDated(caseOn(day))).toMatchObject({ status: 1, stderr: expect.stringMatching(/`today` must be .*date/) });
  });
});

describe("an error of a built-in tool", () => {
  const files = {
    "agents/desk.yaml": `${SHOP["agents/desk.yaml"].replace("non-blocking", "non-blocking, awaitable: true")}skills: [../skills]`,
    "skills/tea/SKILL.md": "---\nname: tea\ndescription: Brews.\n---\nTwo minutes.",
  };
  const REFUSED = [
    ["readSkill", { name: "coffee" }, "There is no such skill"],
    ["readSkill", { name: "tea", file: "green.md" }, "The skill tea has no such file"],
    ["companion.getChildStatus", { name: "nobody" }, "no child of that name"],
    ["askClarification", {}, "question"],
  ];
  const replies = (name, args) => [{ readSkill: { name: "tea" } }, { [name]: args }, finish];

  it("fails a case", () => {
    const cases = REFUSED.map(([name, args]) => ({ replies: replies(name, args), expect: { calls: [] } }));
    const { stdout } = runCases(cases, [], files);
    expect(stdout).toContain("0 cases passed, 4 failed.");
    for (const [name, , error] of REFUSED) expect(stdout).toMatch(new RegExp(`\`${name}\` failed: .*${error}`));
  });

  it.each([
    ["writer", { writer: { topic: "t" } }],
    [
      "ann",
      {
        "companion.spawnAgent": { agent: "writer", name: "ann", initialMessage: "t" },
        "companion.waitForResult": { name: "ann" },
      },
    ],
    [
      "writer-1",
      {
        "companion.spawnAgent": { agent: "writer", initialMessage: "t" },
        "companion.waitForResult": { name: "writer-1" },
      },
    ],
  ])("fails a case in the child %s too, unless it is expected", (child, start) => {
    const add = { add: { a: 1, b: 2 } };
    const replies = { desk: [start, finish], [child]: [{ readSkill: { name: "coffee" } }, add, "Done."] };
    const calls = { [child]: [{ readSkill: null, $error: "no such skill" }, add] };
    const writer = { "agents/writer.yaml": `${SHOP["agents/writer.yaml"]}skills: [../skills]` };
    const { stdout } = runCases([{ replies }, { replies, expect: { calls } }], [], { ...files, ...writer });
    expect(stdout).toMatch(/✗ case 0.*\n +`readSkill` failed: .*\n +✓ case 1/);
  });

  it("can be expected in `calls`, which lists no other call of a built-in tool", () => {
    const cases = REFUSED.map(([name, args, $error]) => ({
      replies: replies(name, args),
      expect: { calls: [{ [name]: args, $error }] },
    }));
    const { stdout, stderr } = runCases(cases, [], files);
    expect(stdout + stderr).toContain("4 cases passed.");
    const bare = runCases([{ replies: [finish], expect: { calls: ["readSkill"] } }], [], files);
    expect(bare).toMatchObject({ status: 1, stderr: expect.stringContaining("only with `$error`") });
  });
});

describe("a background child that outlasts the root", () => {
  const files = {
    "agents/lead.yaml": {
      name: "lead",
      signature: "-> reply",
      persistentAgents: [{ agent: "clerk", mode: "non-blocking" }],
    },
    "agents/clerk.yaml": {
      name: "clerk",
      description: "Files.",
      signature: "task -> reply",
      functions: [
        { name: "file", description: "Files.", signature: "n:number -> ok:boolean", handler: "./file.ts#file" },
      ],
    },
    "agents/file.ts": `export async function file({ n }) {
      await new Promise((resolve) => setTimeout(resolve, 50));
      if (n < 0) throw new Error("No such shelf");
      return { ok: true };
    }`,
  };
  const run = (last, calls) => {
    const spawn = { "companion.spawnAgent": { agent: "clerk", name: "c", initialMessage: "Go" } };
    const replies = { lead: [spawn, "Done."], c: [{ file: { n: 1 } }, { file: { n: last } }, "Done."] };
    const cases = [{ name: "files", replies, expect: calls ? { calls: { c: calls } } : {} }];
    const { stdout, stderr } = createProject({ ...files, "agents/lead.test.yaml": { cases } }).agentc(["test"]);
    return stdout + stderr;
  };

  it("has its calls compared", () => {
    expect(run(2, [{ file: { n: 1 }, $result: { ok: true } }, { file: { n: 2 } }])).toContain("1 case passed.");
  });

  it("fails the case when a call fails", () => {
    expect(run(-1)).toMatch(/`file` failed: .*No such shelf/);
  });
});

it.each([[[]], [[{ at: "9" }]]])("explains that the stub %j is not one list to return", (slots) => {
  const { stderr } = createProject({
    "agents/a.yaml": { name: "a", signature: "-> reply", functions: [{ name: "slots", handler: "./h.ts#slots" }] },
    "agents/h.ts": '/** Lists. */ export const slots = () => [{ at: "9" }];',
    "agents/a.test.yaml": { cases: [{ name: "t", stubs: { slots }, replies: ["slots", "Done."], expect: {} }] },
  }).agentc(["test"]);
  expect(stderr).toContain("put it inside another");
});
