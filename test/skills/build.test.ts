import fs from "node:fs";
import { buildSync } from "esbuild";
import { describe, expect, it } from "vitest";
import { compile } from "../../compiler/index.js";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { Workspace } from "../../compiler/workspace.js";
import { built, codes, compileFiles, filesIn, fn, marked } from "../compiler/support.js";
import { contentOf, createProject, type Files } from "../support/project.js";
import { PNG, skillText, withSkills } from "./support.js";

const MAIN = "agents/skills/notes/SKILL.md";
const project = (files: Files = {}, keys = {}) => ({
  ...withSkills("a", ["./skills"], keys),
  [MAIN]: skillText("notes"),
  ...files,
});
const skillsOf = (files: Files, agent = "a") => built(files).project.agents.get(agent).settings.skills;
const namesOf = (files: Files, agent = "a") => skillsOf(files, agent)?.map(({ name }) => name);
const withFront = (front: string) => project({ [MAIN]: `---\n${front}\n---\nBody.\n` });

describe("front matter", () => {
  it.each([
    ["description: Use when: a file is open", "Use when: a file is open"],
    ["description: Use for:\n  notes: short ones\n\n  and lists", "Use for: notes: short ones and lists"],
    ['description: Say "hi": then C:\\go #1', 'Say "hi": then C:\\go #1'],
    ["description: >\n  Folded: text\n  here", "Folded: text here"],
    ["description: 'Quoted: it''s fine'", "Quoted: it's fine"],
    ["description: `git` help", "`git` help"],
    ["description: [Beta] Takes notes", "[Beta] Takes notes"],
    ["description: Fine\nargument-hint: [file] [format]\nmetadata:\n  short: Use: now\n  n: 1", "Fine"],
  ])("reads %j", (front, description) => {
    const files = withFront(`name: notes\n${front}`);
    expect(codes(files)).toEqual([]);
    expect(skillsOf(files)).toMatchObject([{ name: "notes", description, instructions: "Body." }]);
  });

  it.each(["Meeting Notes", "2048", "笔记", "__proto__", "con", "../up"])("takes the name %s", (name) => {
    const files = withFront(`name: ${name}\ndescription: D`);
    expect(namesOf(files)).toEqual([name]);
    expect(Object.keys(built(files).output)).toContainEqual(expect.stringMatching(/^generated\/skills\/[\w-]+\.ts$/));
  });

  it("gives the same output with a byte-order mark and CRLF", () => {
    const texts = { [MAIN]: skillText("notes", "One.\n---\nTwo.", "Use: it"), "agents/skills/notes/a.md": "A\nB\n" };
    const saved = Object.entries(texts).map(([file, text]) => [
      file,
      Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    ]);
    expect(built(project(Object.fromEntries(saved))).output).toEqual(built(project(texts)).output);
    expect(skillsOf(project(texts))[0].instructions).toBe("One.\n---\nTwo.");
  });

  it.each([
    ["# Notes", "invalid-skill", 1],
    ["---\nname: notes\ndescription: D\n", "invalid-skill", 1],
    ["---\ndescription: D\n---", "invalid-skill", 1],
    ["---\nname: notes\ndescription: ' '\n---", "invalid-skill", 1],
    ["---\nname: notes\ndescription: [a, b]\n---", "invalid-skill", 3],
    [`---\nname: ${"n".repeat(129)}\ndescription: D\n---`, "invalid-skill", 2],
    ["---\ndescription: a: b\n  c\nname: notes\nname: other\n---", "yaml-syntax", 5],
    ['---\nname: notes\ndescription: "open\n---', "yaml-syntax", expect.any(Number)],
    [Buffer.from(skillText("notes"), "utf16le"), "invalid-encoding", 1],
  ])("refuses mistake %#, once for all agents", (text, code, line) => {
    const files = project({
      [MAIN]: text,
      "agents/0.yaml": { name: "heir", extends: "a" },
      ...withSkills("b", ["skills"]),
    });
    expect(compileFiles(files).diagnostics).toMatchObject([{ code, line, file: MAIN }]);
  });
});

describe("folders", () => {
  const others = {
    "agents/skills/office/pdf/skill.md": skillText("pdf"),
    "agents/skills/notes/examples/inner/SKILL.md": skillText("inner"),
    "agents/skills/.drafts/x/SKILL.md": skillText("draft"),
    "agents/skills/README.md": "Our skills.",
  };

  it("finds skills at any depth, but not inside a skill or a hidden folder that is not named", () => {
    expect(namesOf(project(others))).toEqual(["notes", "pdf"]);
    const entries = ["./skills/.drafts", "skills/notes/SKILL.md", "./skills/notes/"];
    expect(namesOf(project({ ...others, ...withSkills("a", entries) }))).toEqual(["draft", "notes"]);
  });

  it.each([
    ["./skils", "`./skills`"],
    ["./shared", "`../shared`"],
    ["../../out", "Move it in"],
  ])("says what %s may have meant", (entry, hint) => {
    const files = project({ "shared/x/SKILL.md": skillText("x"), ...withSkills("a", [entry]) });
    expect(compileFiles(files).diagnostics).toMatchObject([
      { code: "missing-file", hint: expect.stringContaining(hint) },
    ]);
  });

  it("refuses two skills of one name in one agent, but not in two", () => {
    const twin = { "more/notes/SKILL.md": skillText("notes", "Other steps.") };
    expect(marked(project({ ...twin, ...withSkills("a", ["./skills", "../more"]) }))).toEqual([
      'name-collision "../more"',
    ]);
    const { output } = built(project({ ...twin, ...withSkills("b", ["../more"]) }));
    expect(output["generated/skills/notes_2.ts"]).toContain("Other steps.");
    expect(output["generated/agents/b.ts"]).toContain("../skills/notes_2.js");
  });

  it("takes no YAML file of a skill for a source, named or not", () => {
    const files = project({
      ...withSkills("a", ["./skills/notes"]),
      "agents/skills/notes/example.yaml": { name: "sample", signature: "q -> r" },
      "agents/skills/notes/x.module.yaml": "broken: [",
      "agents/skills/unused/SKILL.md": skillText("unused"),
      "agents/skills/unused/agents/openai.yaml": "interface: {}",
    });
    expect([...built(files).project.agents.keys()]).toEqual(["a"]);
    expect(skillsOf(files)[0].files.map(({ path }) => path)).toEqual(["example.yaml", "x.module.yaml"]);
  });

  it("still builds an agent whose prompt is a SKILL.md beside it", () => {
    const own = "name: own\nsignature: q -> r\nsystemPrompt: { file: ./SKILL.md }";
    const files = project({ "agents/own/own.yaml": own, "agents/own/SKILL.md": "Be kind." });
    expect([...built(files).project.agents.keys()]).toEqual(["a", "own"]);
  });

  it("is inherited from where it was written, replaced by an heir's own, and refused in a flow", () => {
    const files = project({
      "agents/deep/b.yaml": { name: "b", extends: "a" },
      "agents/deep/c.yaml": { name: "c", extends: "a", skills: [] },
    });
    expect([namesOf(files, "b"), namesOf(files, "c")]).toEqual([["notes"], undefined]);
    expect(marked(project({}, { steps: [{ return: { r: "q" } }] }))).toEqual(['invalid-value "skills"']);
  });

  it("reserves readSkill only in an agent with skills", () => {
    const functions = [fn("readSkill")];
    expect(codes(project({}, { functions }))).toEqual(["reserved-name"]);
    expect(codes(project({}, { functions, skills: [] }))).toEqual([]);
    expect(codes(project({}, { functions: [fn("readSkill", { namespace: "own" })] }))).toEqual([]);
  });
});

describe("what is compiled in", () => {
  const inNotes = (files: Files) =>
    project(Object.fromEntries(Object.entries(files).map(([file, text]) => [`agents/skills/notes/${file}`, text])));

  it("leaves out hidden files, credentials, and what is not text", () => {
    const files = inNotes({
      ".env": "LEAK",
      ".git/config": "LEAK",
      "node_modules/x/index.js": "LEAK",
      "prod.env": "LEAK",
      "keys/id_rsa": "LEAK",
      "credentials.json": "LEAK",
      ...Object.fromEntries(
        ["apikey.txt", "openai_key.txt", "password.txt", "env.local"].map((name) => [name, "LEAK"]),
      ),
      "account.json": { key: `-----BEGIN PRIVATE KEY-----\n${"LEAK".repeat(16)}` },
      "latin.md": Buffer.from("LEAK é", "latin1"),
      "logo.png": PNG,
      "film.mp4": new Uint8Array(11_000_000),
      "secrets.md": "A key starts with -----BEGIN PRIVATE KEY----- and goes on.",
    });
    expect(codes(files)).toEqual(Array(9).fill("omitted-file"));
    expect(JSON.stringify([built(files).output, compileFiles(files).diagnostics])).not.toContain("LEAK");
    expect(skillsOf(files)).toMatchObject([
      { files: [{ path: "secrets.md" }], binaryFiles: ["film.mp4", "latin.md", "logo.png"] },
    ]);
  });

  it("states each limit", () => {
    const many = (count: number, text: string) =>
      Object.fromEntries(Array.from({ length: count }, (_, index) => [`${index}.txt`, text]));
    for (const [files, limit] of [
      [inNotes(many(1, "x".repeat(2 ** 21 + 1))), "larger than 2 MB"],
      [inNotes(many(1, "x".repeat(11_000_000))), "larger than 2 MB"],
      [inNotes({ "SKILL.md": skillText("notes", "x".repeat(2 ** 21)) }), "larger than 2 MB"],
      [inNotes(many(6, "x".repeat(2 ** 21))), "10 MB of text"],
      [inNotes(many(2000, "x")), "2,000 files"],
      [inNotes({ "SKILL.md": skillText("notes", "", "x".repeat(200_000)) }), "200,000"],
    ] as const) {
      expect(compileFiles(files).diagnostics).toMatchObject([
        { code: "limit-exceeded", message: expect.stringContaining(limit) },
      ]);
    }
  });

  it("follows links within the project, and none to a hidden file or out of it", () => {
    const outside = createProject({ "private.txt": "LEAK", "far/SKILL.md": skillText("far"), "far/a.md": "Far text." });
    const app = createProject(project({ ".env": "LEAK", ".aws/config": "LEAK", "common.md": "Common text." }));
    const links = {
      "notes/common.md": app.at("common.md"),
      "notes/settings.md": app.at(".env"),
      "notes/cloud": app.at(".aws"),
      "notes/private.md": outside.at("private.txt"),
      "notes/loop": app.at("agents"),
      "notes/broken.md": app.at("gone"),
      twin: app.at("agents/skills/notes"),
      far: outside.at("far"),
    };
    for (const [path, target] of Object.entries(links)) fs.symlinkSync(target, app.at(`agents/skills/${path}`));
    const { status, stderr } = app.agentc(["build"]);
    expect([status, stderr.match(/omitted-file/g)?.length]).toEqual([0, 3]);
    const output = filesIn(app.at("generated/skills"));
    expect(output).toEqual({
      "far.ts": expect.stringContaining("Far text."),
      "notes.ts": expect.stringContaining("Common text."),
    });
    expect(output["notes.ts"]).not.toContain("LEAK");
  });

  it("emits a shared skill once, and bundles it and the feature only with the agents that have it", () => {
    const app = createProject(project({ ...withSkills("b", ["./skills/notes"]), ...withSkills("plain", []) }));
    app.build();
    expect(
      Object.values(filesIn(app.at("generated")))
        .join()
        .match(/Steps of notes/g),
    ).toHaveLength(1);
    const bundle = (name: string) => {
      const stdin = { contents: `export { ${name} } from "./generated/index.js";`, resolveDir: app.dir };
      return buildSync({ stdin, bundle: true, minify: true, format: "esm", write: false }).outputFiles[0].text;
    };
    expect(bundle("createB")).toMatch(/Steps of notes/);
    expect(bundle("createPlain")).not.toMatch(/skill/i);
  });
});

it("gives a workspace the results of a cold build after each edit", () => {
  const files = new Map(Object.entries(project()).map(([path, content]) => [path, contentOf(content)]));
  const workspace = new Workspace(new Map(files));
  for (const [path, text] of [
    ["agents/b.yaml", "name: b\nextends: a"],
    [MAIN, "No front matter."],
    [MAIN, skillText("renamed")],
    ["agents/skills/notes/more.md", "More."],
    ["agents/skills/notes/a.env", "Secret."],
    ["agents/skills/twin/SKILL.md", skillText("renamed")],
    [MAIN, undefined],
  ]) {
    if (text === undefined) files.delete(path);
    else files.set(path, text);
    workspace.update(path, text);
    expect({ diagnostics: workspace.diagnostics(), files: workspace.emit() }).toEqual({
      diagnostics: compile(files).diagnostics,
      files: compile(files).files,
    });
  }
});

describe("commands", () => {
  it("inspects, tests, type-checks and packages an agent with skills", () => {
    const replies = [{ readSkill: { name: "notes" } }, { find: { x: "1" } }, "Done."];
    const app = createProject(
      project(
        {
          "agentc.yaml": { package: { name: "desk" } },
          "agents/skills/notes/logo.png": PNG,
          "agents/skills/notes/own.test.yaml": "not: cases",
          "agents/a.test.yaml": {
            stubs: { find: { y: "2" } },
            cases: [{ name: "reads", input: { q: "?" }, replies, expect: { calls: [{ find: { x: "1" } }] } }],
          },
          "app.ts": `import { createA } from "./generated/index.js";
            createA({ functions: { find: () => ({ y: "" }) } }).forward({ q: "" }, {
              onEvent: (event) => event.type === "tool-call" && event.name === "readSkill" && event.arguments.name,
            });`,
        },
        { functions: [fn("find")] },
      ),
    );
    expect(app.agentc(["build"])).toMatchObject({ status: 0 });
    expect(app.agentc(["inspect", "a"]).stdout).toMatch(
      /- notes: About notes\.[\s\S]*readSkill\(name, file\?\)[\s\S]*notes \(agents\/skills\/notes\): 2 text files, 1 binary file left out/,
    );
    expect(app.agentc(["test"])).toMatchObject({ status: 0 });
    expect(app.tsc()).toBe("");
    app.remove("agents");
    const script = 'import("./generated/esm/index.js").then((m) => console.log(m.aDefinition.skills[0].instructions))';
    expect(app.node(["-e", script]).stdout).toBe("Steps of notes.\n");
  });

  it("lists changes to skills as safe", () => {
    const before = project({ "agents/skills/old/SKILL.md": skillText("old") });
    const after = project({ [MAIN]: skillText("notes", "New."), "agents/skills/new/SKILL.md": skillText("new") });
    expect(compareProjects(built(before).project, built(after).project)).toMatchObject([
      { message: "The skill `notes` changed its `instructions`.", breaks: [] },
      { message: "The skill `old` was removed.", breaks: [] },
      { message: "The skill `new` was added.", breaks: [] },
    ]);
  });
});
