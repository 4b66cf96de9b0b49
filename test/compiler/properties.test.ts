import fc from "fast-check";
import { expect, test } from "vitest";
import { renderDiagnostics } from "../../compiler/index.js";
import { createProject, type Files } from "../support/project.js";
import { agent, caseFiles, compileFiles } from "./support.js";

const runs = (count: number) => ({ seed: 20260131, numRuns: count * Number(process.env.PROPERTY_SCALE ?? 1) });
const soup = (...words: string[]) =>
  fc.array(fc.constantFrom(...words), { maxLength: 14, size: "max" }).map((parts) => parts.join(""));

function expectResultOrDiagnostic(files: Files) {
  const { diagnostics, files: output } = compileFiles(files);
  expect(output.size > 0).toBe(diagnostics.every(({ severity }) => severity !== "error"));
  for (const { column, excerpt, hint } of diagnostics) {
    expect(column).toBeLessThanOrEqual((excerpt?.text.length ?? 0) + 1);
    expect(hint).toBeTruthy();
  }
  expect(renderDiagnostics(diagnostics)).not.toMatch(/undefined|\[object |must NOT|must match/);
}

test("any text as a signature, a context or a type gives a result or a diagnostic", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    soup(
      ...'a b T : : , , -> ? ! ( ) [] { } string class object{ image code min max pattern item cache -1 1e999 \'x\' "a,a" " \\ 😀'.split(
        " ",
      ),
      " ",
      "\n",
    ),
  );
  fc.assert(
    fc.property(text, (value) =>
      expectResultOrDiagnostic(agent({ signature: value, context: value, types: { T: value }, systemPrompt: value })),
    ),
    runs(600),
  );
});

const tour = caseFiles("tour");
const YAML_WORDS = [
  "\n",
  "  ",
  "\t",
  "- ",
  ": ",
  "? ",
  ",",
  "[",
  "]",
  "{",
  "}",
  "{{",
  "'",
  '"',
  "|",
  ">",
  "#",
  "&a ",
  "*a",
  "<<: ",
  "!!binary ",
  "---\n",
  "%",
  "\\U",
  "\ufeff",
  "null",
  "1",
  "name",
  "functions",
  "__proto__",
];

test("any text or bytes as a file give a result or a diagnostic", () => {
  const name = fc.constantFrom("agentc.yaml", "agents/x.yaml", "agents/x.module.yaml", "agents/x.types.yaml");
  const content = fc.oneof(fc.uint8Array(), soup(...YAML_WORDS), soup(...YAML_WORDS));
  fc.assert(
    fc.property(name, content, (file, text) => expectResultOrDiagnostic({ ...agent(), [file]: text })),
    runs(1000),
  );
});

test("any small damage to a real project gives a result or a diagnostic", () => {
  const damage = fc.tuple(
    fc.constantFrom(...Object.keys(tour)),
    fc.nat(2000),
    fc.nat(12),
    fc.constantFrom("", ...YAML_WORDS),
  );
  fc.assert(
    fc.property(damage, ([file, at, length, inserted]) => {
      const text = tour[file] ?? "";
      const start = at % text.length;
      expectResultOrDiagnostic({ ...tour, [file]: text.slice(0, start) + inserted + text.slice(start + length) });
    }),
    runs(250),
  );
});

test("any value under any key gives a result or a diagnostic", () => {
  const keys =
    "name extends without vars when $text namespace functions agent function module mcp runtime only inputs approval idempotent forwardTools signature description handler types context persistentAgents systemPrompt file autoUpgrade agentIdentity models mcpServers constructor";
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom(null, true, 0, "", "a", "email", "email.sendEmail", "writer", "q -> r", "required", "javascript"),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom(...keys.split(" ")), tie("value"), { maxKeys: 3 }),
    ),
  }));
  fc.assert(
    fc.property(fc.constantFrom(...keys.split(" ")), value, (key, item) => {
      const both = { [key]: item, functions: [{ [key]: item }, item] };
      expectResultOrDiagnostic({ ...tour, ...agent(both), "agents/m.module.yaml": { namespace: "m", ...both } });
    }),
    runs(300),
  );
});

const word = fc.constantFrom(
  "a",
  "A",
  "aB",
  "a_b",
  "default",
  "agent",
  "Agent",
  "create",
  "input",
  "Options",
  "models",
  "constructor",
  "Context",
  "Media",
  "x1",
);
const name = fc.array(word, { minLength: 1, maxLength: 2 }).map((words) => words.join("-"));
const prose = fc
  .oneof(fc.string({ unit: "binary" }), soup("*/", "\n", "@ts-ignore", "`", "${", "\\", "//"))
  .map((text) => `x${text}`);
const type = fc.constantFrom(
  "string",
  "integer(min 1)[]",
  "json",
  "dateRange[]",
  "class[] 'a, b'",
  "object{ new?:json[] }",
  "Shared",
  "Own[]",
);
const fields = (minLength: number) =>
  fc
    .uniqueArray(fc.tuple(word, fc.constantFrom("", "?"), type), {
      minLength,
      maxLength: 3,
      selector: ([field]) => field,
    })
    .map((list) => list.map(([field, mark, of]) => `${field}${mark}:${of}`).join(", "));
const signature = (outputs: number) => fc.tuple(fields(0), fields(outputs)).map((sides) => sides.join(" -> "));
const extras = { namespace: name, approval: fc.constantFrom("required", "conditional") };
const host = { name, description: prose, signature: signature(0), handler: fc.constant("./handlers.ts#default") };
const entry = fc.oneof(
  fc.record({ ...host, ...extras }, { requiredKeys: ["name", "description", "signature"] }),
  fc.record({ function: fc.constant("shared.f"), ...extras }, { requiredKeys: ["function"] }),
);
const declaration = fc.record(
  {
    name,
    description: prose,
    signature: signature(1),
    context: fields(1),
    functions: fc.array(entry, { maxLength: 3 }),
  },
  { requiredKeys: ["name", "description", "signature", "functions"] },
);

const project = fc
  .record({
    agents: fc.array(declaration, { minLength: 1, maxLength: 3 }),
    alias: word,
    shared: signature(0),
    isPersistent: fc.boolean(),
  })
  .map(({ agents, alias, shared, isPersistent }) => ({
    "agents/handlers.ts": "export default (): never => { throw new Error(); };",
    "agents/all.types.yaml": { Shared: "id", [alias.charAt(0).toUpperCase() + alias.slice(1)]: "id" },
    "agents/shared.module.yaml": {
      namespace: "shared",
      types: { Own: "n:number" },
      functions: [{ name: "f", description: "F.", signature: shared }],
    },
    ...Object.fromEntries(
      agents.map((declared, index) => {
        const children = agents.slice(index + 1, index + 2).map((child) => ({ agent: child.name }));
        const calls = children.map((child) => ({ ...child, approval: "conditional" }));
        const links = isPersistent ? { persistentAgents: children } : { functions: [...declared.functions, ...calls] };
        return [`agents/${index}.yaml`, { ...declared, ...links, types: { Own: "shared:Shared" } }];
      }),
    ),
  }));

test("any project that builds passes tsc, under TypeScript 7 and 5.9", () => {
  const samples = fc.sample(project, runs(80));
  const sound = samples
    .map((files) => ({ files, output: compileFiles(files).files }))
    .filter(({ output }) => output.size > 0);
  expect(sound.length).toBeGreaterThan(samples.length / 3);
  const all = createProject();
  for (const [index, { files, output }] of sound.entries()) {
    all.write(
      Object.fromEntries([...Object.entries(files), ...output].map(([file, text]) => [`p${index}/${file}`, text])),
    );
  }
  expect(all.tsc()).toBe("");
  expect(all.tsc({ compiler: "typescript5", options: { module: "preserve" } })).toBe("");
});
