import { expect, test } from "vitest";
import { codes } from "../compiler/support.js";
import { SHOP, startEditor } from "./editor.js";

const [A, DESK, WRITER, CASES, CRM, TYPES] = ["a", "desk", "writer", "desk.test", "crm.module", "shop.types"].map(
  (name) => `agents/${name}.yaml`,
);
const PROMPT = "agents/writer.md";

const editor = await startEditor();

/** Renames to `zed`, checks that nothing else has changed and that all builds, and counts the changes in each file. */
async function renamed(files, file, marked, newName = "zed") {
  const project = editor.project(files);
  const { placeholder } = await project.ask("prepareRename", file, marked);
  const texts = project.edited(await project.ask("rename", file, marked, { newName }));
  for (const [path, text] of Object.entries(texts)) expect(text.replaceAll(newName, placeholder)).toBe(files[path]);
  expect(codes({ ...files, ...texts })).toEqual(codes(files));
  return Object.fromEntries(Object.entries(texts).map(([path, text]) => [path, text.split(newName).length - 1]));
}

const crlf = Object.fromEntries(
  Object.entries(SHOP).map(([file, text]) => [file, text.replace?.(/\r?\n/g, "\r\n") ?? text]),
);

test.each([
  ["an agent", DESK, "agent: wri‸ter", { [WRITER]: 1, [DESK]: 1, [CASES]: 1 }],
  ["an agent, to a name with a hyphen", DESK, "agent: wri‸ter", { [WRITER]: 1, [DESK]: 1, [CASES]: 1 }, "zed-two"],
  ["a type", WRITER, ":Or‸der", { [TYPES]: 1, [WRITER]: 1, [CRM]: 1 }, "Zed"],
  ["a function, but not its export", CRM, "name: look‸Up", { [CRM]: 1, [WRITER]: 1, [DESK]: 1, [CASES]: 1 }],
  ["a type's field", PROMPT, "order.to‸tal", { [TYPES]: 1, [PROMPT]: 1, [DESK]: 1, [CASES]: 1 }],
  ["an input, but not other fields of that name", WRITER, "'or‸der:", { [WRITER]: 1, [PROMPT]: 2, [DESK]: 1 }],
  ["an output", CASES, "{ te‸xt:", { [WRITER]: 1, [DESK]: 1, [CASES]: 1 }],
  ["an input with the one that it is passed to by name", DESK, "to‸ne?", { [DESK]: 1, [WRITER]: 1 }],
  ["a context field", PROMPT, "context.lo‸cale", { [WRITER]: 1, [PROMPT]: 1, [CASES]: 1 }],
  ["a step", CASES, "[fo‸und", { [DESK]: 4, [CASES]: 1 }],
  ["a module", DESK, "c‸rm.", { [CRM]: 1, [WRITER]: 1, [DESK]: 1, [CASES]: 1 }],
  ["a preset", WRITER, "ch‸eap", { "agentc.yaml": 2, [WRITER]: 1 }],
  ["a var", PROMPT, "ro‸le", { [WRITER]: 1, [PROMPT]: 1 }],
  ["an arrow's parameter", DESK, "(li‸ne", { [DESK]: 2 }],
])("renames %s", async (_, file, marked, expected, name) => {
  for (const files of [SHOP, crlf]) expect(await renamed(files, file, marked, name)).toEqual(expected);
});

test.each([
  [
    "through anchors and merges",
    {
      [A]: "name: a\nx-f: &f { description: D., signature: 'id -> r', inputs: { id: ‸q } }\nsignature: q -> r\nfunctions: [{ <<: *f, name: f }, { <<: *f, name: g }]\n",
    },
    { [A]: 2 },
  ],
  [
    "in quoted keys, brackets and block scalars",
    {
      [A]: `name: a\ntypes: { "T": 'it‸em' }\nsignature: >\n  t:T "It's 🛒"\n  -> r\nsystemPrompt: '{{t[''item'']}} {{t["item"]}} item'\n`,
    },
    { [A]: 3 },
  ],
  [
    "through a spread",
    { [A]: "name: a\ntypes: { T: 'x‸x, y' }\nsignature: ...T -> r\nsystemPrompt: '{{xx}} \\{{xx}}'\n" },
    { [A]: 2 },
  ],
  [
    "the tag of each member of a union",
    {
      [A]: `name: a\ntypes: { M: 'ki‸nd:class "m"', C: 'kind:class "c"', Other: 'kind, b' }\nsignature: 'u:M | C -> r'\nsystemPrompt: '{{u.kind}}'\n`,
    },
    { [A]: 3 },
  ],
  [
    "in a recursive type",
    {
      [A]: "name: a\ntypes: { P: 'ti‸tle, parts:P[]' }\nsignature: p:P -> r\nsystemPrompt: '{{p.parts.map(x => x.title).join()}}'\n",
    },
    { [A]: 2 },
  ],
  [
    "fields that must match for a value to fit",
    {
      [A]: "name: a\nsignature: 'p:object{ na‸me }[] -> r:object{ name }[], name'\nsteps: [return: { r: p, name: '\"x\"' }]\n",
    },
    { [A]: 2 },
  ],
  [
    "a field of a `value`",
    { [A]: "name: a\nsignature: q -> r\nsteps:\n  - { id: v, value: { ow‸n: q } }\n  - return: { r: v.own }\n" },
    { [A]: 2 },
  ],
  [
    "an heir's input with the prompt that it inherits",
    {
      [A]: "name: a\nextends: b\nsignature: q‸q, more -> r\n",
      "agents/b.yaml": "name: b\nsignature: qq -> r\nsystemPrompt: Hi {{qq}}\n",
    },
    { [A]: 1, "agents/b.yaml": 2 },
  ],
  [
    "one context field across a tree",
    {
      [A]: "name: a\nsignature: q -> r\ncontext: ten‸ant\nfunctions: [agent: b]\n",
      "agents/b.yaml": "name: b\ndescription: B.\nsignature: q -> r\ncontext: tenant\n",
    },
    { [A]: 1, "agents/b.yaml": 1 },
  ],
  [
    "an argument in an approval and in `inputs`",
    {
      [A]: "name: a\nsignature: sum -> r\nfunctions:\n  - { name: f, description: D., signature: 'su‸m -> r', inputs: { sum: sum }, approval: { when: 'sum != \"\"' } }\n",
    },
    { [A]: 3 },
  ],
  [
    "an agent in a parent's `without`, and in numbered instances",
    {
      [A]: "name: ki‸d\ndescription: K.\nsignature: q -> r\n",
      "agents/b.yaml": "name: b\nsignature: q -> r\nfunctions: [agent: kid]\npersistentAgents: [agent: kid]\n",
      "agents/c.yaml": "name: c\nextends: b\nwithout: [kid]\n",
      "agents/b.test.yaml":
        "cases: [{ name: n, input: { q: x }, stubs: { b/kid: { r: x } }, replies: { kid-1: [x] }, expect: {} }]\n",
    },
    { [A]: 1, "agents/b.yaml": 2, "agents/c.yaml": 1, "agents/b.test.yaml": 2 },
  ],
  [
    "beside a half-typed file that does not use the name",
    {
      [A]: "name: a\nsignature: q‸q -> r\nsystemPrompt: Hi {{qq}}\n",
      "agents/b.yaml": "name: b\nsignature: 'x -> \nfunctions:\n  - \n",
    },
    { [A]: 2 },
  ],
])("renames %s", async (_, files, expected) => {
  expect(await renamed({ "agentc.yaml": "", ...files, [A]: files[A].replace("‸", "") }, A, files[A])).toEqual(expected);
});

test("a field is renamed in evals, and in the headings and keys of their data sets", async () => {
  const evals = {
    "agentc.yaml": "",
    [A]: "name: a\nsignature: 'city, trip?:object{ days:integer } -> outfit'\n",
    "agents/a.eval.yaml": "cases: ./a.csv\nassert: [output.outfit == expected.outfit, 'input.city != \"city\"']\n",
    "agents/a.csv": 'name,"city",trip.days,expected.outfit\r\ncity,city,3,outfit\r\n',
    "agents/b.eval.yaml": "agent: a\ncases: ./b.jsonl\n",
    "agents/b.jsonl":
      '{"city": "city", "expected.outfit": "x"}\n{"input": {"city": "b", "trip": {"days": 1}}, "expected": {"outfit": "y"}}\n',
  };
  const [inEval, csv, jsonl] = ["agents/a.eval.yaml", "agents/a.csv", "agents/b.jsonl"];
  expect(await renamed(evals, A, "ci‸ty")).toEqual({ [A]: 1, [inEval]: 1, [csv]: 1, [jsonl]: 2 });
  expect(await renamed(evals, A, "da‸ys")).toEqual({ [A]: 1, [csv]: 1, [jsonl]: 1 });
  expect(await renamed(evals, inEval, "expected.out‸fit")).toEqual({ [A]: 1, [inEval]: 2, [csv]: 1, [jsonl]: 2 });
  const capitals = editor.project({ ...evals, [csv]: evals[csv].replace("trip.days", "Trip.Days") });
  const edits = await capitals.ask("rename", A, "da‸ys", { newName: "duration" });
  expect(capitals.edited(edits)[csv]).toContain(",Trip.duration,");
  const loose = editor.project({ ...evals, [csv]: evals[csv].replace("trip.days", "Trip Days") });
  await expect(loose.ask("rename", A, "da‸ys", { newName: "duration" })).rejects.toThrow("a value would be lost");
});

test("a function and its arguments are renamed in the replies that discover and invoke it", async () => {
  const cases = "agents/writer.test.yaml";
  const files = {
    ...SHOP,
    [cases]: `cases:
  - name: n
    replies:
      - discover: { modules: [crm], functions: [crm.lookUp] }
      - invoke: { function: crm.lookUp, arguments: { id: A } }
    expect: { error: invalid-input }
`,
  };
  expect(await renamed(files, CRM, "name: look‸Up")).toMatchObject({ [cases]: 2 });
  expect(await renamed(files, CRM, "namespace: c‸rm")).toMatchObject({ [cases]: 3 });
  expect(await renamed(files, CRM, "'i‸d:")).toMatchObject({ [cases]: 1, [DESK]: 1 });
});

test("a mistake elsewhere stops no rename, though its file has the word as a key and in its text", async () => {
  const files = {
    ...SHOP,
    [A]: "name: a\ndescription: The id of it.\nsignature: q -> r\nsteps: [{ id: x, value: oops }, return: { r: q }]\n",
  };
  expect(await renamed(files, TYPES, "'i‸d:")).toEqual({ [TYPES]: 1, [PROMPT]: 1, [CASES]: 1 });
  const broken = editor.project({ ...SHOP, [CRM]: SHOP[CRM].replace("order:Order", "order:Ordr") });
  await expect(broken.ask("rename", TYPES, "to‸tal", { newName: "sum" })).rejects.toThrow(
    "First fix agents/crm.module.yaml:6",
  );
});

test("a name that is written with an escape is replaced whole", async () => {
  const project = editor.project({ "agentc.yaml": "" });
  const edit = await project.ask("rename", A, 'name: a\nsignature: a‸b -> r\nsystemPrompt: "{{a\\x62}}"\n', {
    newName: "c",
  });
  expect(project.edited(edit)).toEqual({ [A]: 'name: a\nsignature: c -> r\nsystemPrompt: "{{c}}"\n' });
});

test("a test file that is named after its agent moves, or else gains an `agent` key", async () => {
  const rename = async (client) => {
    const project = client.project({ ...crlf, [CASES]: `# Cases\r\n${crlf[CASES]}` });
    return project.edited(await project.ask("rename", DESK, "name: de‸sk", { newName: "counter" }));
  };
  const agent = { [DESK]: crlf[DESK].replace("desk", "counter") };
  expect(await rename(editor)).toStrictEqual({
    ...agent,
    [CASES]: undefined,
    "agents/counter.test.yaml": `# Cases\r\n${crlf[CASES]}`,
  });
  expect(await rename(await startEditor({ capabilities: {} }))).toEqual({
    ...agent,
    [CASES]: `# Cases\r\nagent: counter\r\n${crlf[CASES]}`,
  });
});

test.each([
  [WRITER, "name: wri‸ter", "desk", "two agents named `desk`"],
  [WRITER, "name: wri‸ter", "a: b", "cannot be the new name"],
  [WRITER, "name: wri‸ter", "null", "would not build"],
  [WRITER, ":Or‸der", "order", "would not build"],
  [PROMPT, "order.to‸tal", "id", "declared twice"],
  [DESK, "id: dr‸aft", "found", "used twice"],
  [DESK, "id: dr‸aft", "my-draft", "cannot be the new name"],
  [WRITER, "tone?:str‸ing", "x", "no agent, type, function, field or step here"],
  [DESK, "so‸me(", "x", "built in"],
  [CRM, "#look‸Up", "x", "Rename the export"],
  ["agentc.yaml", "ma‸in", "x", "It is a tier"],
  [
    A,
    "name: a\nsignature: 'order:Order, mo‸od -> text'\nsteps: [{ id: d, agent: writer }, return: d]\n",
    "tone",
    "a meaning would change",
  ],
  [
    A,
    "name: a\nsignature: 'xs:string[], o‸ne -> r'\nsystemPrompt: '{{xs.map(x => x + one).join()}}'\n",
    "x",
    "a meaning would change",
  ],
  [A, "name: a\nsignature: 'z‸ip, data:json -> r'\nsystemPrompt: '{{data.zip}}'\n", "x", "read from a `json` value"],
  [A, "name: a\nsignature: o‸ne -> r\nsystemPrompt: 'Hi {{one'\n", "x", "may be a use that a mistake hides"],
])("refuses in %s, at %j, the name %s", async (file, marked, newName, reason) => {
  const project = editor.project(SHOP);
  await expect(project.ask("rename", file, marked, { newName })).rejects.toThrow(reason);
  await project.type(DESK);
  await project.shows(DESK, []);
});

test("pays no heed to `json` in an agent that the name cannot reach", async () => {
  const files = {
    "agentc.yaml": "",
    [A]: "name: a\nsignature: id -> r\n",
    "agents/b.yaml": "name: b\nsignature: payload:json -> r\nsystemPrompt: '{{payload.id}}'\n",
  };
  expect(await renamed(files, A, "i‸d")).toEqual({ [A]: 1 });
});
