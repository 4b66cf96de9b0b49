import { build } from "esbuild";
import { expect, test } from "vitest";
import { callStep, finishStep, scriptedModel, textStep } from "../../runtime/testing/index.js";
import { createProject, loadAgents } from "../support/project.js";
import { agent, built, caseFiles, codes, fn, typeScriptOf } from "./support.js";

test("a one-line agent takes at most 60 lines of TypeScript", () => {
  const output = typeScriptOf(agent({ signature: "question:string -> answer:string" }));
  expect(Object.values(output).join("").split("\n").length).toBeLessThanOrEqual(60);
});

test("generated code has no `any`, cast, directive or provider import outside models.ts", () => {
  const { "generated/models.ts": models, ...rest } = typeScriptOf(caseFiles("tour"));
  const code = Object.values(rest)
    .join("")
    .replace(/^import .*$/gm, (line) => line.replaceAll(" as ", " "));
  expect(code).not.toMatch(/\bany\b| as |@ts-|@ai-sdk/);
  expect(models).toContain("@ai-sdk/anthropic");
});

test("a change to one line of a prompt changes one line of the output", () => {
  const lines = (word: string) =>
    built(agent({ systemPrompt: `One.\n${word}.\nThree.\n` })).output["generated/agents/a.ts"]?.split("\n");
  expect(lines("Deux")?.filter((line) => !lines("Two")?.includes(line))).toEqual(['    "Deux.\\n",']);
});

test("importing one agent leaves the others out of a bundle", async () => {
  const project = createProject({
    ...caseFiles("tour"),
    "host.ts": 'export { createResearcher } from "./generated/index.js";',
  });
  project.build();
  project.remove("generated/package.json");
  const { outputFiles } = await build({
    entryPoints: [project.at("host.ts")],
    bundle: true,
    write: false,
    format: "esm",
    packages: "external",
  });
  expect(outputFiles[0]?.text).toContain("Looks a topic up.");
  expect(outputFiles[0]?.text).not.toMatch(/findPolicy|checkTone|sendEmail/);
});

const HOSTILE =
  "*/ ` ${x} \\ \\u \u2028 \u2029 \u202e \r \x01 </script> 'é漢😀\n// @ts-expect-error\n@ts-nocheck /* end";

test("any text round-trips, in every field that holds text", async () => {
  const quoted = `"${HOSTILE.replace(/[\\"]/g, "\\$&")}"`;
  const text = { title: HOSTILE, description: HOSTILE, selectionCriteria: HOSTILE };
  const project = createProject({
    "agentc.yaml":
      '{ "models": { "main": { "provider": "openai", "model": "*/`", "providerOptions": { "openai": { "__proto__": { "a": 1 } } } } } }',
    "agents/a \u2028`$.yaml": {
      name: "a",
      description: HOSTILE,
      systemPrompt: HOSTILE,
      signature: `${quoted} q ${quoted} -> r:class ${quoted}`,
      functions: [{ namespace: "n", ...text, functions: [fn("f", { description: HOSTILE })] }],
    },
  });
  const { aDefinition, models } = await import(project.build());
  expect(aDefinition).toMatchObject({
    description: HOSTILE,
    input: { description: HOSTILE, properties: { q: { description: HOSTILE } } },
    output: { properties: { r: { enum: [HOSTILE] } } },
    groups: [text],
    functions: [{ description: HOSTILE }],
  });
  expect(aDefinition.systemPrompt.join("")).toBe(HOSTILE);
  expect(JSON.stringify(models.main.settings)).toBe('{"providerOptions":{"openai":{"__proto__":{"a":1}}}}');
  expect(project.tsc() + project.tsc({ compiler: "typescript5" })).toBe("");
});

test("the model gets braces, dollars and escapes as text, and a value is never expanded again", async () => {
  const { createA } = await loadAgents(agent({ systemPrompt: '{"a":{"b":1}} {x} ${x} `x` \\{{q}} {{{q}}} {{ q }}' }));
  const model = scriptedModel({ a: [textStep("ok")] });
  await createA({ models: { main: model } }).forward({ q: "{{q}} $&" });
  expect(model.requests[0]?.prompt[0]?.content).toContain('{"a":{"b":1}} {x} ${x} `x` {{q}} {{{q}} $&} {{q}} $&');
});

const WORDS = [
  "default",
  "delete",
  "constructor",
  "Promise",
  "toString",
  "new",
  "agent",
  "index",
  "models",
  "con",
  "Record",
  "Context",
  "Handler",
  "JsonObject",
];

test("keywords and the names of built-ins compile and run as agents, namespaces, functions, types and fields", async () => {
  const capital = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);
  const project = createProject({
    "agents/all.types.yaml": Object.fromEntries(WORDS.map((word) => [capital(word), word])),
    ...Object.fromEntries(
      WORDS.map((word) => {
        const signature = `${word}:${capital(word)} -> ${word}:${capital(word)}`;
        return [
          `agents/${word}.yaml`,
          { name: word, signature, types: { Input: "id" }, functions: [fn(word, { namespace: word, signature })] },
        ];
      }),
    ),
  });
  const generated = await import(project.build());
  expect(project.tsc()).toBe("");
  expect(project.exists("generated/agents/_con.ts")).toBe(true);
  for (const word of WORDS) {
    const value = { [word]: { [word]: "v" } };
    const calls: unknown[] = [];
    const functions = { [word]: { [word]: (args: object) => calls.push(args) && args } };
    const main = scriptedModel({ [word]: [callStep(`${word}__${word}`, value), finishStep(value)] });
    expect(await generated[`create${capital(word)}`]({ models: { main }, functions }).forward(value)).toEqual(value);
    expect(calls).toEqual([value]);
  }
});

test.each([
  { name: "__proto__" },
  { functions: [fn("__proto__", { namespace: "n" })] },
  { functions: [fn("f", { namespace: "__proto__" })] },
  { types: JSON.parse('{ "__proto__": "id" }') },
])("`__proto__` is refused as a name: %j", (keys) => {
  expect(codes(agent(keys))).toEqual(["invalid-name"]);
});

test("functions whose type names would clash get distinct ones", () => {
  const project = createProject(agent({ functions: [fn("get_user"), fn("getUser", { signature: "id:number ->" })] }));
  project.build();
  expect(project.read("generated/index.ts")).toMatch(/AGetUserHandler,[\s\S]*AGetUserHandler_2,/);
  expect(project.tsc()).toBe("");
});

test("with `package`, another package imports the output by name", async () => {
  const project = createProject({
    ...caseFiles("tour"),
    "app/main.ts": 'export { createDesk, type DeskInput } from "@acme/agents";',
  });
  expect(project.agentc(["build"]).stderr).toBe("");
  project.link("@acme/agents", project.at("generated"));
  expect(project.tsc()).toBe("");
  const external = ["@agentc/core", "@ai-sdk/*"];
  const { outputFiles } = await build({
    entryPoints: [project.at("app/main.ts")],
    bundle: true,
    write: false,
    format: "esm",
    external,
  });
  expect(outputFiles[0]?.text).toContain("function createDesk");
});
