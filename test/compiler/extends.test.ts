import { describe, expect, test } from "vitest";
import { dottedName } from "../../runtime/contract/names.js";
import { createProject, type Files, loadAgents } from "../support/project.js";
import { built, codes, compileFiles, fn, marked } from "./support.js";

const files = {
  "agents/files.module.yaml": {
    namespace: "files",
    title: "Files",
    functions: [fn("read"), fn("write"), fn("remove")],
  },
};

const family = (parent: object, heir: object, more: Files = {}): Files => ({
  ...files,
  "agents/base/coder.yaml": { name: "coder", description: "Codes.", signature: "task -> answer", ...parent },
  "agents/explorer.yaml": { name: "explorer", extends: "coder", ...heir },
  ...more,
});

const agentOf = (project: Files, name = "explorer") => built(project).project.agents.get(name);
const promptOf = (project: Files, name?: string) => agentOf(project, name).settings.systemPrompt;
const namesOf = (project: Files, name?: string) => agentOf(project, name).functions.map(dottedName);
const places = (project: Files) =>
  compileFiles(project).diagnostics.map(({ code, file, related = [] }) => [
    code,
    file,
    ...related.map((one) => one.file),
  ]);

const [CODER, EXPLORER] = ["agents/base/coder.yaml", "agents/explorer.yaml"];

describe("extends", () => {
  test("gives the same code as the merged file, and leaves the parent alone", () => {
    const parent = {
      signature: "task:Task -> answer",
      maxTurns: 3,
      historyRounds: 2,
      systemPrompt: "{{vars.role}} {{vars.tone}} {{task}}",
      vars: { role: "Write.", tone: "Be brief." },
      types: { Task: "id, size:Size", Size: 'class "s, m"' },
      functions: [fn("read"), fn("write")],
    };
    const heir = { maxTurns: 9, vars: { role: "Read." }, types: { Size: "bytes:integer" }, functions: [fn("grep")] };
    const { output } = built(family(parent, { ...heir, without: ["write"] }));
    const whole = {
      ...parent,
      name: "explorer",
      description: "Codes.",
      maxTurns: 9,
      systemPrompt: "Read. Be brief. {{task}}",
      types: { ...parent.types, ...heir.types },
      functions: [fn("read"), fn("grep")],
    };
    const expected = built(family(parent, {}, { [EXPLORER]: whole })).output;
    for (const name of ["coder", "explorer"]) {
      expect(output[`generated/agents/${name}.ts`]).toContain("export function create");
      expect(output[`generated/agents/${name}.ts`]).toBe(expected[`generated/agents/${name}.ts`]);
    }
  });

  test("follows a chain, in which a later heir may add back what an earlier one removed", () => {
    const project = family(
      {
        functions: [fn("read"), fn("write")],
        vars: { a: "1", b: "1", c: "1" },
        systemPrompt: "{{vars.a}}{{vars.b}}{{vars.c}}",
      },
      { without: ["write"], vars: { b: "2" } },
      {
        "agents/a.yaml": {
          name: "last",
          extends: "explorer",
          vars: { c: "3" },
          functions: [fn("write")],
          without: ["read"],
        },
      },
    );
    expect([namesOf(project), namesOf(project, "last"), promptOf(project, "last")]).toEqual([
      ["read"],
      ["write"],
      ["123"],
    ]);
  });

  test("replaces lists and maps other than functions, vars and types", () => {
    const parent = { persistentAgents: [{ agent: "w" }], autoUpgrade: { inputChars: 5 } };
    const worker = { "agents/w.yaml": { name: "w", description: "Works.", signature: "q -> r" } };
    expect(agentOf(family(parent, {}, worker)).persistentAgents).toHaveLength(1);
    const heir = agentOf(family(parent, { persistentAgents: [], autoUpgrade: { resultChars: 7 } }, worker));
    expect([heir.persistentAgents, heir.settings.inputChars, heir.settings.resultChars]).toEqual([[], undefined, 7]);
  });

  test("keeps each path relative to the file that it was written in", () => {
    const project = family(
      {
        systemPrompt: { file: "./p.md" },
        vars: { a: { file: "./v.md" }, b: "" },
        functions: [fn("read", { handler: "./h.ts#read" })],
      },
      { vars: { b: { file: "./v.md" } }, functions: [fn("grep", { handler: "./h.ts#grep" })] },
      {
        "agents/base/p.md": "{{vars.a}}|{{vars.b}}\n",
        "agents/base/v.md": "\ufeffbase\r\n",
        "agents/base/h.ts": "export const read = () => {};",
        "agents/p.md": "wrong",
        "agents/v.md": "own\n",
        "agents/h.ts": "export const grep = () => {};",
      },
    );
    expect(promptOf(project)).toEqual(["base|own"]);
    expect(agentOf(project).functions.map(({ target }) => target.declared.handler.file)).toEqual([
      "agents/base/h.ts",
      "agents/h.ts",
    ]);
  });

  test("ties a base's skeleton to no heir that takes the function as it is", () => {
    const project = createProject(family({ functions: [fn("write", { handler: "./new.ts#write" })] }, {}));
    project.agentc(["stubs"]);
    expect(project.read("agents/base/new.ts")).toContain("const write: CoderWriteHandler =");
  });

  test("warns of a type that was meant to replace another", () => {
    const bank = { namespace: "bank", types: { Sum: "n:number" }, functions: [fn("pay", { signature: "...Sum ->" })] };
    const parent = { signature: "...Limit -> answer", types: { Limit: "n:number" }, functions: [{ module: "bank" }] };
    const warned = (name) =>
      marked(family(parent, { types: { [name]: "n:integer" } }, { "agents/bank.module.yaml": bank }));
    expect(["Limt", "Sum", "Limit", "Other"].flatMap(warned)).toEqual(['unused-value "Limt"', 'unused-value "Sum"']);
  });

  test("names the agents for which a module's line is a mistake, as it names heirs", () => {
    const bank = { namespace: "bank", functions: [fn("pay", { inputs: { x: "context.tenant" } })] };
    const user = (name, more = {}) => ({ name, signature: "q -> r", functions: [{ module: "bank" }], ...more });
    const users = { "agents/a.yaml": user("a", { context: "tenant" }), "agents/b.yaml": user("b") };
    expect(places({ "agents/bank.module.yaml": bank, ...users })).toEqual([
      ["unknown-variable", "agents/bank.module.yaml", "agents/b.yaml"],
    ]);
  });

  test("reads, stubs and type-checks an inherited handler where its parent has it", () => {
    const functions = [{ name: "read", handler: "./h.ts#read" }, fn("write", { handler: "./new.ts#write" })];
    const handler = "/** Reads. */\nexport const read = (args: { path: string }) => ({ text: args.path });\n";
    const project = createProject(
      family({ functions }, { signature: "goal -> plan" }, { "agents/base/h.ts": handler }),
    );
    expect(project.agentc(["stubs"]).status).toBe(0);
    expect([project.exists("agents/base/new.ts"), project.exists("agents/new.ts")]).toEqual([true, false]);
    expect(project.agentc(["build"]).status).toBe(0);
    expect(project.tsc()).toBe("");
    expect(project.agentc(["inspect", "explorer"]).stdout).toMatch(/Extends: coder.*read\(path\)\n +Reads\./s);
  });
});

describe("without", () => {
  const grouped = { functions: [{ module: "files" }, { namespace: "kb", title: "KB", functions: [fn("find")] }] };

  test("takes a dotted name or a namespace, and an emptied group goes", () => {
    expect(namesOf(family(grouped, { without: ["files.write"] }))).toEqual(["files.read", "files.remove", "kb.find"]);
    const { functions, settings } = agentOf(family(grouped, { without: ["files"] }));
    expect([functions.map(dottedName), settings.groups.map(({ title }) => title)]).toEqual([["kb.find"], ["KB"]]);
  });

  test("frees a name, a namespace and the kind of list", () => {
    const again = { without: ["files"], functions: [{ module: "files", only: ["read"] }] };
    expect(namesOf(family(grouped, again))).toEqual(["kb.find", "files.read"]);
    expect(namesOf(family(grouped, { without: ["files", "kb.find"], functions: [fn("kb")] }))).toEqual(["kb"]);
  });

  test("closes both ways to a child, and leaves alone a list of persistent ones that the heir gives", () => {
    const aide = { "agents/aide.yaml": { name: "aide", description: "Aids.", signature: "task -> answer" } };
    const persistentAgents = [{ agent: "aide" }];
    const reached = (parent, heir) => {
      const agent = agentOf(family(parent, { without: ["aide"], ...heir }, aide));
      return [agent.functions.length, agent.persistentAgents.length];
    };
    expect(reached({ functions: persistentAgents, persistentAgents }, {})).toEqual([0, 0]);
    expect(reached({ persistentAgents }, {})).toEqual([0, 0]);
    expect(reached({ functions: persistentAgents }, { persistentAgents })).toEqual([0, 1]);
  });

  test("spares the heir the checks of what it removes", () => {
    const parent = { functions: [fn("read", { inputs: { x: "task" } })] };
    expect(namesOf(family(parent, { signature: "goal -> plan", without: ["read"] }))).toEqual([]);
  });

  test("lets a parent call its heir", () => {
    const parent = { functions: [{ agent: "explorer" }] };
    expect(agentOf(family(parent, { without: ["explorer"] }), "coder").descendants).toEqual(["explorer"]);
    expect(compileFiles(family(parent, {})).diagnostics).toMatchObject([
      { code: "agent-cycle", hint: expect.stringContaining("`without: [explorer]`") },
    ]);
  });

  test.each([
    ["files.wirte", "Did you mean `files.write`?"],
    ["write", "Did you mean `files.write`?"],
    ["own.f", "only inherited"],
  ])("refuses %s", (name, hint) => {
    const heir = { without: [name], functions: [{ namespace: "own", functions: [fn("f")] }] };
    expect(compileFiles(family(grouped, heir)).diagnostics).toMatchObject([
      { code: "unknown-function", file: EXPLORER, hint: expect.stringContaining(hint) },
    ]);
  });

  test("needs a parent", () => expect(codes(family({ without: ["x"] }, {}))).toEqual(["invalid-value"]));
});

describe("a flow", () => {
  const flow = {
    vars: { greeting: "Hello" },
    functions: [{ module: "files", approval: ["write"] }],
    steps: [
      { id: "saved", function: "files.write", inputs: { x: "task" } },
      { return: { answer: { $text: "{{vars.greeting}} {{saved.y}}" } } },
    ],
  };

  test("runs inherited steps with the heir's vars and functions", async () => {
    const functions = [{ module: "files", only: ["read"] }];
    const when = { namespace: "own", functions: [{ function: "files.write", approval: { when: 'x == "all"' } }] };
    const heir = { vars: { greeting: "Bye" }, without: ["files"], functions: [...functions, when] };
    const { createExplorer } = await loadAgents(family(flow, heir));
    const explorer = createExplorer({ modules: { files: { read() {}, write: ({ x }) => ({ y: x }) } } });
    expect(await explorer.forward({ task: "one" })).toEqual({ answer: "Bye one" });
    await expect(explorer.forward({ task: "all" })).rejects.toMatchObject({ code: "input-required" });
  });

  test("cannot run a function that `without` has removed, along with its approval", () => {
    expect(places(family(flow, { without: ["files.write"] }))).toEqual([
      ["unknown-function", CODER, EXPLORER, EXPLORER],
    ]);
    expect(codes(family(flow, { without: ["files.write"], steps: [{ return: { answer: "task" } }] }))).toEqual([]);
  });

  test("has a mistake in its steps reported once", () => {
    expect(places(family({ steps: [{ return: { answer: "nope" } }] }, {}))).toEqual([["unknown-variable", CODER]]);
  });

  test("takes no key of a model, from either file", () => {
    expect(places(family(flow, { maxTurns: 2 }))).toEqual([["invalid-value", EXPLORER, CODER]]);
    expect(places(family({ maxTurns: 2 }, flow))).toEqual([["invalid-value", CODER, EXPLORER, EXPLORER]]);
  });
});

describe("mistakes", () => {
  const heirs = {
    "agents/a.yaml": { name: "a", extends: "explorer" },
    "agents/z.yaml": { name: "z", extends: "coder" },
  };

  test.each([
    ["name-collision", [fn("f")], [fn("f")]],
    ["namespace-collision", [{ module: "files" }], [{ module: "files" }]],
    ["namespace-collision", [fn("f", { namespace: "kb" })], [fn("kb")]],
    ["mixed-functions", [{ module: "files" }], [fn("f")]],
  ])("%s shows both files", (code, above, own) => {
    expect(places(family({ functions: above }, { functions: own }, heirs))).toEqual([[code, EXPLORER, CODER]]);
  });

  test.each([
    ["unknown-variable", { systemPrompt: "{{nope}}" }],
    ["unknown-variable", { systemPrompt: "{{vars.nope}}" }],
    ["unknown-variable", { functions: [fn("f", { inputs: { x: "nope" } })] }],
    ["unknown-type", { signature: "q:Nope -> r" }],
    ["unknown-model", { model: "nope" }],
    ["missing-file", { vars: { a: { file: "./no.md" } }, systemPrompt: "{{vars.a}}" }],
    ["missing-key", { signature: undefined, systemPrompt: "{{q}}" }],
    ["invalid-value", { vars: { a: 1 }, systemPrompt: "{{vars.a}}" }],
    ["invalid-value", { types: { T: 1 }, signature: "q -> r" }],
    ["suspicious-text", { systemPrompt: "{task}" }],
  ])("%s in a parent is reported once", (code, parent) => {
    expect(places(family(parent, {}, heirs))).toEqual([[code, CODER]]);
  });

  test("a collision with an inherited function says how to replace it", () => {
    const { diagnostics } = compileFiles(family({ functions: [fn("f")] }, { functions: [fn("f")] }));
    expect(diagnostics[0].hint).toContain("`without: [f]`");
  });

  test("run names the file that lacks a handler", () => {
    const { stderr } = createProject(family({ functions: [fn("f")] }, {})).agentc([
      "run",
      "explorer",
      "--input",
      '{"task":"t"}',
    ]);
    expect(stderr).toContain(`${CODER} names no handler`);
  });

  test("an inherited line that only an heir breaks names that heir, and not its own heirs", () => {
    const project = family({ systemPrompt: "{{task}}" }, { signature: "goal -> plan" }, heirs);
    expect(places(project)).toEqual([["unknown-variable", CODER, EXPLORER]]);
  });

  const dependent = {
    systemPrompt: "{{task}} {{vars.a}}",
    without: ["f"],
    functions: [fn("g", { signature: "x:T -> y" })],
  };

  test.each([
    ["unknown-agent", { extends: "codr" }],
    ["unknown-agent", { extends: "./base/coder.yaml" }],
    ["invalid-value", { extends: ["coder"] }],
    ["unknown-key", { extends: undefined, extend: "coder" }],
    ["agent-cycle", { extends: "explorer" }],
    ["agent-cycle", { extends: "a" }],
  ])("a parent that cannot be found is one %s", (code, heir) => {
    expect(codes(family({}, { ...dependent, ...heir }, heirs))).toEqual([code]);
  });

  test("a parent that is not YAML is one mistake", () => {
    expect(codes(family({}, dependent, { [CODER]: "name: coder\n  oops: [" }))).toEqual(["yaml-syntax"]);
  });

  test("a chain past the limit is refused once", () => {
    const chain = Array.from({ length: 2000 }, (_, at) => [
      `agents/n${at}.yaml`,
      { name: `n${at}`, extends: at ? `n${at - 1}` : "coder" },
    ]);
    expect(codes(family({}, {}, Object.fromEntries(chain)))).toEqual(["limit-exceeded"]);
  });
});

describe("a module entry", () => {
  const using = (entry: object) => family({ functions: [{ module: "files", ...entry }] }, {});

  test("leaves functions out and adds approvals, for its own agent alone", () => {
    const project = {
      ...using({ without: ["remove"], approval: ["write"] }),
      "agents/o.yaml": { name: "o", signature: "q -> r", functions: [{ module: "files" }] },
    };
    const approvals = (name: string) => agentOf(project, name).functions.map((one) => [one.name, one.approval]);
    expect(approvals("coder")).toEqual([
      ["read", undefined],
      ["write", "required"],
    ]);
    expect(approvals("o").map(([, approval]) => approval)).toEqual([undefined, undefined, undefined]);
  });

  test("checks each name", () => {
    expect(marked(using({ without: ["remov"], approval: ["rite"] }))).toEqual([
      'unknown-function "remov"',
      'unknown-function "rite"',
    ]);
  });
});
