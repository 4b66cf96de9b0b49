import { callStep, finishStep } from "@agentc/core/testing";
import { describe, expect, test, vi } from "vitest";
import { renderDiagnostics } from "../../compiler/index.js";
import { disk } from "../../compiler/tools/project/disk.js";
import { checkFolder, compileFolder } from "../../compiler/tools/project/load.js";
import { agent, codes, compileFiles, fn } from "../compiler/support.js";
import { cliPath, createProject, type Files } from "../support/project.js";
import { lastResults, scripted } from "../support/runs.js";

const [string, number] = [{ type: "string" }, { type: "number" }];
const object = (properties: object, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const list = (items: object) => ({ type: "array", items });
const labels = (...values: string[]) => ({ type: "string", enum: values });
const uses = (...names: string[]) => names.map((name) => ({ name, handler: `./h.ts#${name}` }));

async function read(files: Files) {
  const project = createProject(files);
  const result = await compileFolder(project.dir);
  if (!result.project) throw new Error(renderDiagnostics(result.diagnostics));
  project.write(Object.fromEntries(result.files));
  const { functions } = result.project.agents.get("a");
  const declared = Object.fromEntries(functions.map(({ name, target }) => [name, target.declared]));
  return { ...result, project, declared };
}

/** Each diagnostic as its file, the text that it marks, and its message. */
async function problems(files: Files) {
  const { diagnostics } = await checkFolder(createProject(files).dir);
  return diagnostics.map(({ file, column, excerpt, message }) => [
    file,
    excerpt?.text.slice(column - 1, column - 1 + excerpt.length),
    message,
  ]);
}

describe("types", () => {
  const TYPES = {
    "string | null": { anyOf: [string, { type: "null" }] },
    boolean: { type: "boolean" },
    true: { type: "boolean", enum: [true] },
    '"medium" | "low" | "high"': labels("medium", "low", "high"),
    "3 | 1 | 2": { type: "number", enum: [3, 1, 2] },
    "(typeof SIZES)[number]": labels("s", "m", "l"),
    Level: labels("warn", "error"),
    "readonly string[]": list(string),
    "object & { id: string }": object({ id: string }),
    "Array<Array<number>>": list(list(number)),
    "[number, number]": { ...list(number), minItems: 2, maxItems: 2 },
    "[string, ...number[]]": { ...list(number), prefixItems: [string], minItems: 1 },
    "Record<string, number>": { type: "object", additionalProperties: number },
    "{ a?: string; b: number | undefined }": object({ a: string, b: number }, []),
    "{ from: Point; to: Point }": object({ from: object({ x: number }), to: object({ x: number }) }),
    "Partial<Point> & { y: number }": object({ x: number, y: number }, ["y"]),
    '{ kind: "b" } | { kind: "a" }': { anyOf: [object({ kind: labels("a") }), object({ kind: labels("b") })] },
    'string & { __brand: "Id" }': string,
    "`id.${string}`": { type: "string", pattern: "^id\\.[\\s\\S]*$" },
    "`INV-${number}`": { type: "string", pattern: "^INV--?\\d+(\\.\\d+)?$" },
    unknown: {},
    JsonValue: {},
    JsonObject: { type: "object", additionalProperties: {} },
  };

  test("become schemas, as arguments and as results, and the output type-checks", async () => {
    const { project, declared } = await read({
      ...agent({ functions: uses("echo") }),
      "agents/h.ts": `
        import type { JsonObject, JsonValue } from "@agentc/core";
        export const SIZES = ["s", "m", "l"] as const;
        enum Level { Warn = "warn", Error = "error" }
        interface Point { x: number }
        interface All { ${Object.keys(TYPES).map((type, index) => `f${index}: ${type}`)} }
        /** Echoes. */
        export async function echo(args: All): Promise<All> { return args; }`,
    });
    const fields = Object.values(declared.echo.input.properties);
    expect(Object.fromEntries(Object.keys(TYPES).map((type, index) => [type, fields[index]]))).toEqual(TYPES);
    expect(declared.echo.output).toEqual(declared.echo.input);
    expect(project.tsc()).toBe("");
    expect(project.tsc({ compiler: "typescript5" })).toBe("");
  });

  test("take a field's description from a comment on the same line", async () => {
    const { declared } = await read({
      ...agent({ functions: uses("find") }),
      "agents/h.ts": `
        interface Query { /** The id. */ id: string; /** Mail a@b.c. @internal */ to: string; /* Not a doc. */ n: number; /** Of n. */
          last: string }
        /** Finds. */
        export const find = (args: Partial<Query>) => ({ /** How many. */ count: args.n ?? 0 });`,
    });
    expect(declared.find.input.properties).toEqual({
      id: { ...string, description: "The id." },
      to: { ...string, description: "Mail a@b.c." },
      n: number,
      last: string,
    });
    expect(declared.find.output.properties).toEqual({ count: { ...number, description: "How many." } });
  });

  test("name the members of an enum of numbers", async () => {
    const { declared } = await read({
      ...agent({ functions: uses("file") }),
      "agents/h.ts": `
        enum Priority { Low, High = 5 }
        /** Files. */
        export const file = (args: { /** How urgent. */ now?: Priority; all: Priority[]; n: 1 | 2 }) => args.n;`,
    });
    const priority = { type: "number", enum: [0, 5], description: "0 is Low, 5 is High" };
    expect(declared.file.input.properties).toEqual({
      now: { ...priority, description: "How urgent. (0 is Low, 5 is High)" },
      all: list(priority),
      n: { type: "number", enum: [1, 2] },
    });
  });

  test("that make the arguments a union get a hint to put it in a field", async () => {
    const project = createProject({
      ...agent({ functions: uses("act") }),
      "agents/h.ts": "/** Acts. */\nexport const act = (args: { a: string } | { b: number }) => args;",
    });
    expect(renderDiagnostics((await checkFolder(project.dir)).diagnostics)).toContain("Put it in a field");
  });

  test("may be recursive, and may be generated ones that are", async () => {
    const { project, declared } = await read({
      ...agent({
        functions: uses("count", "prune", "deep"),
        types: { Part: "title:string(min 1), size?:integer(default 1), parts:Part[]", Id: "integer(min 1) | null" },
      }),
      "agents/h.ts": `
        import type { AId, APart, APartInit } from "../generated/index.js";
        interface Folder { name: string; folders: Folder[]; links?: Record<string, Folder | null> }
        type Nested = string | Nested[];
        /** Counts. */
        export const count = (folder: Folder): number => folder.folders.reduce((sum, one) => sum + count(one), 1);
        /** Prunes. */
        export const prune = (args: { part: APart; id: AId }): APartInit => ({ title: "" + args.part.size, parts: [] });
        /** Nests. */
        export const deep = (args: { value: Nested }): Nested => [args.value];`,
    });
    expect(declared.prune.input.properties.id).toEqual({ anyOf: [{ type: "integer", minimum: 1 }, { type: "null" }] });
    expect(project.tsc()).toBe("");
    const folder = (depth: number, name: unknown) => ({ name, folders: depth > 0 ? [folder(depth - 1, name)] : [] });
    const { createA } = await import(/* @vite-ignore */ project.at("generated/index.ts"));
    const steps = [
      callStep("count", folder(9, "a")),
      callStep("count", { name: "a", folders: [{ name: "b", folders: [{ name: "c", folders: [folder(0, {})] }] }] }),
      callStep("prune", { part: { title: "a", parts: [] }, id: null }),
      callStep("deep", { value: [["a", [[["b"]]]]] }),
    ];
    const { agent: a, model } = scripted(createA, { a: [...steps, finishStep({ r: "done" })] });
    await a.forward({ q: "Go." });
    expect(model.requests.slice(1).map((request) => lastResults(request)[0].value)).toEqual([
      10,
      "Invalid arguments: folders[0].folders[0].folders[0].name must be a string",
      { title: "1", size: 1, parts: [] },
      [[["a", [[["b"]]]]]],
    ]);
  });

  test("that are made from a generated type keep its fields' bounds and defaults", async () => {
    const { project, declared } = await read({
      ...agent({ types: { Line: 'item "Its name", qty:integer(min 1, default 1), note?' }, functions: uses("add") }),
      "agents/h.ts": `
        import type { ALine } from "../generated/index.js";
        type AsText<Type> = { [Key in keyof Type]: string };
        interface Args {
          less: Omit<ALine, "note">;
          more: Pick<ALine, "qty"> & { id: string };
          patch: Partial<Pick<ALine, "qty">>;
          both: Partial<Pick<ALine, "qty">> & Pick<ALine, "qty">;
          other: AsText<Pick<ALine, "qty">>;
        }
        /** Adds. */
        export const add = (args: Args): number => args.less.qty;`,
    });
    const qty = { type: "integer", minimum: 1 };
    expect(declared.add.input.properties).toEqual({
      less: object({ item: { ...string, description: "Its name" }, qty: { ...qty, default: 1 } }, ["item"]),
      more: object({ qty: { ...qty, default: 1 }, id: string }, ["id"]),
      patch: object({ qty }, []),
      both: object({ qty: { ...qty, default: 1 } }, []),
      other: object({ qty: expect.objectContaining(string) }),
    });
    expect(project.tsc()).toBe("");
  });

  test("with numeric keys take no others", async () => {
    const { project } = await read({
      ...agent({ functions: uses("seat") }),
      "agents/h.ts": `
        type Row = number & { __brand: "Row" };
        interface Seats {
          byNumber?: Record<number, string>;
          byRow?: Record<Row, string>;
          named?: { [seat: number]: string; "v.i.p": string };
          either?: Record<string | number, string>;
        }
        /** Seats. */
        export const seat = (args: Seats): Seats => args;`,
    });
    expect(project.tsc()).toBe("");
    const { createA } = await import(/* @vite-ignore */ project.at("generated/index.ts"));
    const taken = { byNumber: { 0: "a", 12: "b", "-1.5": "c" }, named: { 1: "a", "v.i.p": "b" }, either: { x: "a" } };
    const refused = [
      ...["first", "", "07", "7.0", "7 "].map((key) => ({ byNumber: { 1: "a", [key]: "b" } })),
      { byRow: { first: "a" } },
      { named: { "v.i.p": "a", vxixp: "b" } },
    ];
    const steps = [taken, ...refused].map((args) => callStep("seat", args));
    const { agent: a, model } = scripted(createA, { a: [...steps, finishStep({ r: "done" })] });
    await a.forward({ q: "Go." });
    const results = model.requests.slice(1).map((request) => lastResults(request)[0].value);
    const refusal = expect.stringContaining("must have a key that matches");
    expect(results).toEqual([taken, ...refused.map(() => refusal)]);
    expect(results[1]).toContain("Invalid arguments: byNumber.first must");
  });

  test("that JSON cannot carry are each reported where they are written", async () => {
    const refused = {
      Date: "is `Date`",
      "Map<string, number>": "is `Map<string, number>`",
      "ReadonlySet<string>": "is `ReadonlySet<string>`",
      Uint8Array: "is `Uint8Array",
      "Promise<string>": "is `Promise<string>`",
      Error: "is `Error`",
      "Date[]": "[]` is `Date`",
      "() => void": "is a function",
      any: "is `any`",
      "Record<string, any>": ".*` is `any`",
      bigint: "is `bigint`",
      symbol: "is `symbol`",
      Money: "is `Money`",
      "(string | undefined)[]": "can be `undefined`",
      Missing: "cannot be resolved",
    };
    const fields = Object.keys(refused).map((type, index) => `f${index}: ${type};`);
    const found = await problems({
      ...agent({ functions: uses("f") }),
      "agents/types.ts": `class Money { cents = 0 }\nexport interface Bad {\n${fields.join("\n")}\n}`,
      "agents/h.ts": 'import type { Bad } from "./types.js";\n/** F. */\nexport function f(args: Bad) {}',
    });
    expect(found).toEqual(
      Object.entries(refused).map(([type, text]) => ["agents/types.ts", type, expect.stringContaining(text)]),
    );
  });

  test.each([
    "interface A extends Gone { own: string }",
    "interface B extends Gone {} interface A extends B { own: string }",
    "interface B extends Gone {} type A = Partial<B> & { own: string };",
    'interface B extends Gone { own: string } type A = { inner: Omit<B, "id">[] };',
    'interface A extends Omit<Gone, "id"> { own: string }',
    "type A = { id: `x$" + "{Gone}` };",
    "type A = { id: Gone extends string ? 1 : 2 };",
    "type A = { id: keyof Gone & string };",
    "interface B extends Gone { own: string } declare const b: B; const a = { ...b }; type A = typeof a;",
  ])("that would lose what a missing import gives are refused: %s", async (types) => {
    const found = await problems({
      ...agent({ functions: uses("takes", "gives") }),
      "agents/types.ts": `import type { Gone } from "./moved.js";\n${types}\nexport type { A };`,
      "agents/h.ts": `import type { A } from "./types.js";
        /** Takes. */ export const takes = (args: A) => 1;
        /** Gives. */ export const gives = async () => ({}) as A;`,
    });
    expect(found).toEqual(
      ["args", "result"].map((path) => [
        "agents/types.ts",
        expect.stringContaining("Gone"),
        expect.stringMatching(`^\`${path}.* cannot be resolved`),
      ]),
    );
  });

  test("need nothing of a field that they leave out, or of the context", async () => {
    const { declared } = await read({
      ...agent({ functions: uses("f") }),
      "agents/h.ts": `import type { Gone } from "./moved.js";
        interface User { id: string; photo: Gone }
        /** Does. */ export const f = (args: Pick<User, "id">, ctx: Gone) => 1;`,
    });
    expect(declared.f.input).toEqual(object({ id: string }));
  });

  test.each([
    "interface A { a: string; b number; c: string }",
    "<<<<<<< ours\ntype A = { a: 1 };\n=======\n>>>>>>> theirs",
  ])("are not taken from a file that does not parse: %j", async (types) => {
    const found = await problems({
      ...agent({ functions: uses("f") }),
      "agents/types.ts": `${types}\nexport type { A };`,
      "agents/h.ts": 'import type { A } from "./types.js";\n/** Does. */ export const f = (args: A) => 1;',
    });
    expect(found).toEqual([["agents/types.ts", expect.any(String), expect.stringContaining("does not parse")]]);
  });

  test("get a warning for an argument's name that a provider refuses, but not for a result's", async () => {
    const { diagnostics, declared } = await read({
      ...agent({ functions: uses("f") }),
      "agents/h.ts": '/** Does. */ export const f = (args: { $top: 1; "a-b": { größe: 1 } }) => ({ "@id": 1 });',
    });
    expect(diagnostics).toMatchObject([
      { code: "unportable-key", message: expect.stringContaining("`f` takes `$top` and `größe`,") },
    ]);
    expect(declared.f.input.required).toEqual(["$top", "a-b"]);
  });

  test("that grow without end are cut off", async () => {
    const source = "type Nest<T> = { a: Nest<T[]>; b: Nest<[T]> };\n/** F. */ export function f(args: Nest<string>) {}";
    const found = await problems({ ...agent({ functions: uses("f") }), "agents/h.ts": source });
    expect(found.map(([, , message]) => message)).toEqual([expect.stringContaining("past 64 levels")]);
  });
});

describe("exports", () => {
  test("are read in every form, with their comments", async () => {
    const { declared, project, dependencies } = await read({
      ...agent({
        functions: [
          ...uses("plain", "arrow", "renamed", "starred", "typed", "nothing"),
          { name: "main", handler: "./h.js#default" },
          { name: "script", handler: "./script.mjs#script" },
          { name: "worded", description: "From YAML.", handler: "./h.ts#plain" },
          { name: "signed", signature: "topic:string(min 2) -> hits:integer", handler: "./h.ts#plain" },
        ],
      }),
      "tsconfig.json": '{ // A comment.\n "extends": "./base.json", }',
      "base.json": { compilerOptions: { module: "nodenext", strict: false, paths: { "@lib/*": ["./lib/*"] } } },
      "lib/query.ts": "export interface Query {\r\n  /** What to\r\n   * look for. */\r\n  topic: string;\r\n}",
      "lib/globals.d.ts": "type Sku = string | null;",
      "lib/more.ts":
        "/** Inner. */ export const inner = () => ({ ok: true });\n/** Star. */ export const starred = () => [1];",
      "agents/script.mjs":
        "/**\n * Script.\n * @param {{ n: number }} args\n */\nexport const script = (args) => args;",
      "agents/h.ts": `\ufeffimport type { Query } from "@lib/query.js";
        export { inner as renamed } from "../lib/more.js";
        export * from "../lib/more.js";
        /** Finds things. */
        export function plain(query: Query) { return { hits: query.topic.length }; }
        /**
         * Counts.
         * @param args.limit - At most this many.
         */
        export const arrow = async ({ limit = 1 }: { limit?: number } = {}) => ({ limit });
        /** Typed. */
        export const typed: (args: { sku: Sku }) => string = () => "";
        /** Nothing. */
        export async function nothing() {}
        /** Main. */
        export default function (args: Record<string, never>) {}`,
    });
    const query = object({ topic: { ...string, description: "What to\nlook for." } });
    const limit = object({ limit: { ...number, description: "At most this many." } }, []);
    const summary = Object.values(declared).map(({ description, input, output }) => [description, input, output]);
    expect(summary).toEqual([
      ["Finds things.", query, object({ hits: number })],
      ["Counts.", limit, object({ limit: number })],
      ["Inner.", object({}), object({ ok: { type: "boolean" } })],
      ["Star.", object({}), list(number)],
      ["Typed.", object({ sku: { anyOf: [string, { type: "null" }] } }), string],
      ["Nothing.", object({}), object({})],
      ["Main.", object({}), object({})],
      ["Script.", object({ n: number }), object({ n: number })],
      ["From YAML.", query, object({ hits: number })],
      ["Finds things.", object({ topic: { ...string, minLength: 2 } }), object({ hits: { type: "integer" } })],
    ]);
    expect([...dependencies]).toEqual(expect.arrayContaining(["lib/query.ts", "lib/more.ts", "base.json"]));
    expect([...dependencies].filter((file) => /node_modules|generated/.test(file))).toEqual([]);
    expect(project.agentc(["build", "--check"]).status).toBe(0);
  });

  test("that cannot be handlers are all reported in one run, beside the YAML's mistakes", async () => {
    const names = ["value", "overloaded", "three", "generic", "maybe", "silent", "untyped"];
    const found = await problems({
      ...agent({
        model: "nope",
        functions: [...uses(...names), { name: "cut", handler: "./cut.ts#cut" }],
      }),
      "agents/cut.ts": "/** Cut. */ export function cut() {",
      "agents/h.ts": `export const value = 1;
        export function overloaded(a: { x: 1 }): void; export function overloaded(a: { x: 2 }): void; export function overloaded() {}
        export function three(a: {}, b: unknown, c: string) {}
        export function generic<T>(args: { item: T }) {}
        export function maybe(): string | undefined { return ""; }
        export function silent() {}
        export function untyped(args) {}`,
    });
    expect(found.map(([, , message]) => message)).toEqual([
      "There is no tier or preset `nope`.",
      "This function has no `description`, and `silent` has no doc comment.",
      "This file does not parse: '}' expected.",
      "`value` is not a function.",
      "`overloaded` has overloads.",
      "`three` needs more than two arguments.",
      "`args.item` is the generic type `T`.",
      "`result` can be `undefined`, which JSON cannot carry.",
      "`args` is `any`, which tells the model nothing.",
    ]);
  });

  test("may be wrapped by a helper, or be JavaScript with JSDoc", async () => {
    const { declared } = await read({
      ...agent({ functions: [...uses("wrapped", "empty"), { name: "plain", handler: "./j.js#plain" }] }),
      "agents/h.ts": `const logged = <A extends unknown[], R>(f: (...args: A) => R) => (...args: A) => f(...args);
        /** Wraps. */ export const wrapped = logged((args: { id: string }, ctx: unknown) => 1);
        /** Wraps. */ export const empty = logged(() => 1);`,
      "agents/j.js":
        "/**\n * Does.\n * @param {object} args\n * @param {string} args.id - The id.\n */\nexport const plain = (args) => 1;",
    });
    expect([declared.wrapped.input, declared.empty.input]).toEqual([object({ id: string }), object({})]);
    expect(declared.plain.input).toEqual(object({ id: { ...string, description: "The id." } }));
  });

  test("may take their types from a package that has only ES modules", async () => {
    const { declared } = await read({
      ...agent({ functions: uses("f") }),
      "agents/tsconfig.json": '{ "compilerOptions": { "module": "nodenext" } }',
      "agents/node_modules/modern/package.json": '{ "type": "module", "exports": { "import": "./main.js" } }',
      "agents/node_modules/modern/main.d.ts": "export interface Args { topic: string }",
      "agents/h.ts": 'import type { Args } from "modern";\n/** Does. */ export function f(args: Args) {}',
    });
    expect(declared.f.input).toEqual(object({ topic: string }));
  });

  test("are read, run and packaged with the aliases of the referenced project that includes them", async () => {
    const alias = (folder: string) => ({ paths: { "@/*": [`./${folder}/*`] }, moduleResolution: "bundler" });
    const { project, declared } = await read({
      ...agent({ functions: uses("f") }),
      "tsconfig.json": {
        files: [],
        references: ["./gone", "./tsconfig.node.json", "./tsconfig.app.json"].map((path) => ({ path })),
      },
      "tsconfig.node.json": { compilerOptions: alias("tools"), include: ["tools"] },
      "tsconfig.app.json": { compilerOptions: alias("src"), include: ["agents", "src"] },
      "tools/base.ts": 'export interface Base { other: number }\nexport const shop = "Wrong";',
      "src/base.ts": 'export interface Base { id: string }\nexport const shop = "Corner shop";',
      "agents/h.ts": `import { type Base, shop } from "@/base";
        interface Args extends Base { why: string }
        /** Does. */ export const f = (args: Args) => ({ shop, id: args.id });`,
      "agents/a.test.yaml": {
        cases: [
          {
            name: "calls",
            input: { q: "?" },
            replies: [{ f: { id: "7", why: "Late" } }, "Done"],
            expect: { calls: [{ f: { id: "7" } }] },
          },
        ],
      },
    });
    expect(declared.f.input).toEqual(object({ why: string, id: string }));
    expect(project.node([cliPath, "test"])).toMatchObject({ status: 0, stderr: "" });
    project.write({ "agentc.yaml": { package: { name: "p" } } });
    const { files, diagnostics } = await compileFolder(project.dir);
    expect(diagnostics).toEqual([]);
    expect([...files.values()].join()).toContain("Corner shop");
  });

  test("a package's build asks about the file that a referenced project extends, so that a watcher follows it", async () => {
    const project = createProject({
      ...agent({ functions: [{ ...uses("f")[0], description: "Does.", signature: "id -> shop" }] }),
      "agentc.yaml": { package: { name: "p" } },
      "tsconfig.json": { files: [], references: [{ path: "./tsconfig.app.json" }] },
      "tsconfig.app.json": { extends: "./aliases.json", include: ["agents", "src"] },
      "aliases.json": { compilerOptions: { paths: { "@/*": ["./src/*"] } } },
      "src/base.ts": 'export const shop = "Corner shop";',
      "agents/h.ts": 'import { shop } from "@/base";\nexport const f = () => ({ shop });',
    });
    const kind = vi.fn(disk.kind);
    const { diagnostics } = await compileFolder(project.dir, { fileSystem: { ...disk, kind } });
    expect(diagnostics).toEqual([]);
    expect(kind).toHaveBeenCalledWith(project.at("aliases.json"));
  });

  test("a tsconfig.json that is not JSON is named", async () => {
    const files = { ...agent({ functions: uses("f") }), "agents/h.ts": "/** F. */ export function f() {}" };
    expect(await problems({ ...files, "tsconfig.json": "{ oops" })).toEqual([
      ["tsconfig.json", undefined, expect.stringContaining("cannot be read")],
    ]);
  });

  test("`inputs` is checked against the types, and the pure compiler alone refuses to guess", async () => {
    const files = {
      ...agent({ functions: [{ ...uses("f")[0], inputs: { n: "q" } }] }),
      "agents/h.ts": "/** F. */ export function f(args: { n: number }) {}",
    };
    expect((await problems(files))[0][2]).toBe("The input `n` of `f` must be `number`, but `q` is `string`.");
    expect(compileFiles(files).diagnostics).toMatchObject([{ code: "missing-key" }]);
  });
});

describe("a handler that imports the output", () => {
  const files = (policy: string, result = "{ policies: APolicy[] }") => ({
    ...agent({ context: "tenant:string", types: { Policy: policy }, functions: uses("find") }),
    "agents/h.ts": `import type { RunContext } from "@agentc/core";
      import type { AContext, AInput, APolicy, AFindResult } from "../generated/index.js";
      export type Unused = [APolicy, AFindResult];
      /** Finds. */
      export function find(args: { topic: string }, ctx: RunContext<AInput, AContext>): ${result} {
        return { policies: [{ id: args.topic.length + ctx.context.tenant.length }] };
      }`,
  });

  test("builds before the output exists, ignores stale output, and runs", async () => {
    const { project, declared, files: first } = await read(files("id:integer(min 1)"));
    expect(declared.find.output).toEqual(object({ policies: list(object({ id: { type: "integer", minimum: 1 } })) }));
    expect(project.tsc()).toBe("");
    project.write({ "generated/agents/a.ts": "export type APolicy = { stale: Date };" });
    expect((await compileFolder(project.dir)).files).toEqual(first);
    project.write(Object.fromEntries(first));

    const { createA } = await import(project.at("generated/index.ts"));
    const steps = [callStep("find", { topic: 1 }), callStep("find", { topic: "tea" }), finishStep({ r: "ok" })];
    const { agent: a, model } = scripted(createA, { a: steps });
    await a.forward({ q: "?" }, { context: { tenant: "t" } });
    expect(lastResults(model.requests[1])[0].value).toContain("topic must be a string");
    expect(lastResults(model.requests[2])[0].value).toEqual({ policies: [{ id: 4 }] });

    project.write({ "agents/h.ts": project.read("agents/h.ts").replace("AContext>", "{ tenant: string; no: 1 }>") });
    expect(project.tsc()).toContain("generated/agents/a.ts");
  });

  test("cannot take its types from themselves", async () => {
    expect(await problems(files("id:integer", "AFindResult"))).toEqual([
      ["agents/h.ts", "AFindResult", "`result` has a type that cannot be resolved."],
    ]);
  });

  test("is not blamed for a mistake in the YAML", async () => {
    expect((await problems(files("id:intger"))).map(([file]) => file)).toEqual(["agents/a.yaml"]);
  });
});

describe("an export that is missing", () => {
  const check = (source: string, name = "find") =>
    codes({
      ...agent({ functions: [fn("f", { handler: `./h.ts#${name}` })] }),
      "agents/h.ts": source,
      "agents/has.ts": "export function find() {}",
      "agents/loop.ts": 'export * from "./h.js";',
    });

  test.each([
    "",
    "function find() {}\nexport const other = () => find();",
    "// export function find() {}",
    "export function findAll() {}",
    "export default function find() {}",
    "const find = 1; export { find as search };",
    "export type find = string;",
    'export * from "./loop.js";',
    "/* export function find() {} */",
    "const text = 'export function find() {}';",
    "const text = `\n${1}\nexport const find = 1`;",
    "const pattern = /export const find = 1/;",
    "export const a = { b: 1, find: 2 }, c = [a, find];",
    "export const { find: search } = tools;",
    "export const a: Map<string, find> = new Map();",
    'export { type find } from "x";',
    'export type * from "./has.js";',
  ])("is found without TypeScript in %j", (source) => expect(check(source)).toEqual(["missing-export"]));

  test.each([
    "export async function find() {}",
    "export\r\n  const find = () => {};",
    "export /* why */ function find() {}",
    "export // why\nfunction find() {}",
    "export const a = 1, find = () => {};",
    "export const a = 1, // why\n find = () => {};",
    "export const { find } = tools;",
    "export const { search: find, ...rest } = tools;",
    'export {\n  a,\n  b as find,\n} from "x";',
    "export { find /* why */ };",
    'export { a as "find" };',
    'export * from "./has.js";',
    'export * from "a-package";',
    "module.exports = { find };",
    "export let g, find;",
    "export let g: Map<string, number>, find: Handler;",
    "export let g!: Handler, find: Handler;",
    "export const [a, { b: [find] }] = tools;",
    "export const a = make<A, B>(`}${'`'}`), find = <T,>(x: T) => x;",
    'export * as find from "x";',
    "export import find = Tools.find;",
    "\ufeffexport const find = () => {};",
    "export const f\\u0069nd = () => {};",
    "const a = <p>don't</p>;\nexport function find() {}",
  ])("is not claimed for %j", (source) => expect(check(source)).toEqual([]));

  test("`default` counts as a name", () => {
    expect(check("export default async () => {};", "default")).toEqual([]);
    expect(check("export const a = 1;", "default")).toEqual(["missing-export"]);
  });
});

test("commands load TypeScript only for a function that leaves something out, and only until its types are cached", () => {
  const project = createProject({
    "agents/h.ts": "/** From the comment. */ export function f(args: { topic: string }) {}",
    "spy.cjs":
      'process.on("exit", () => console.error(Object.keys(require.cache).filter((f) => /ts-morph/.test(f)).length));',
  });
  const commands = [["build"], ["build", "--check"], ["check"], ["inspect"], ["graph"]];
  const loads = () =>
    commands.map((args) => {
      const { status, stderr } = project.node(["--require", "./spy.cjs", cliPath, ...args]);
      return `${status} ${stderr.trim()}`;
    });
  project.write(agent({ functions: [fn("f", { handler: "./h.ts#f" })] }));
  expect(loads()).toEqual(commands.map(() => "0 0"));
  project.write(agent({ functions: uses("f") }));
  // The one file is TypeScript itself, without the rest of ts-morph.
  expect(loads()).toEqual(["0 1", "0 1", "0 0", "0 0", "0 0"]);
  expect(project.read("generated/agents/a.ts")).toContain("From the comment.");
});

describe("a result whose type is inferred", () => {
  const HELPERS = `
    const plain = (id: string) => ({ id });
    function flagged(id: string) { return { id, warning: "Allergy" }; }
    const [one, other] = [plain("a"), plain("b")];
    const slots = [{ id: "9" }];
    const urgent = [{ id: "8", warning: "Soon" }];
    const pick = (id: string) => (id ? flagged(id) : plain(id));
    interface Short { id: string }
    const short: Short = one;`;
  const files = (body: string, returns = "") => ({
    ...agent({ functions: uses("f") }),
    "agents/h.ts": `${HELPERS}\n/** Does. */\nexport async function f({ id }: { id: string })${returns} { ${body} }`,
  });

  test.each([
    ["if (id) return flagged(id); return plain(id);", "flagged(id)"],
    ["if (id) return Promise.resolve(flagged(id)); return plain(id);", "Promise.resolve(flagged(id))"],
    ["return { all: [...slots, ...urgent] };", "...urgent"],
    ["return id ? slots : urgent;", "urgent"],
    ["return id ? flagged(id) : short;", "flagged(id)"],
    ["try { return flagged(id); } catch { return {}; }", "flagged(id)", "id"],
    ["if (id) return { in: one }; return { in: flagged(id) };", "{ in: flagged(id) }"],
    ["let r = one; if (id) r = flagged(id); return r;", "flagged(id)"],
    ["let r; if (id) r = flagged(id); else r = one; return r;", "flagged(id)"],
    ['return ["a"].map((id) => (id ? flagged(id) : plain(id)));', "flagged(id)"],
    ["const found = pick(id); return { found };", "flagged(id)"],
    ["const [a, b] = [{ in: one }, { in: flagged(id) }]; return id ? a : b;", "b"],
  ])("is refused where it would lose a field: %s", async (body, marked, name = "warning") => {
    expect(await problems(files(body))).toEqual([
      ["agents/h.ts", marked, expect.stringContaining(`would lose \`${name}\``)],
    ]);
  });

  test("is checked inside a wrapper", async () => {
    const wrapped = `${HELPERS}
      const logged = <A, R>(run: (args: A) => R) => (args: A): R => run(args);
      /** Does. */ export const f = logged(({ id }: Short) => (id ? flagged(id) : plain(id)));`;
    expect(await problems({ ...files(""), "agents/h.ts": wrapped })).toMatchObject([{ 1: "flagged(id)" }]);
  });

  test.each([
    ['if (id) return { id, warning: "x" }; return { id };'],
    ['if (id) return { id, warning: "x" }; return plain(id);'],
    ['const base = { id }; if (id) return { ...base, warning: "x" }; return base;'],
    ["if (id) return flagged(id); return { id };"],
    ["return pick(id);", ": Promise<{ id: string; warning?: string }>"],
  ])("keeps the field in %s", async (body, returns) => {
    const { declared } = await read(files(body, returns));
    expect(JSON.stringify(declared.f.output)).toContain('"warning"');
  });

  test.each([
    ["return id ? one : other;"],
    ["return plain(flagged(id).id);"],
    ["console.log(pick(id)); return plain(id);"],
    ["const all: Record<string, string> = { id }; return id ? flagged(id) : all;"],
    ["return pick(id) as Short;"],
    ["const found = id ? flagged(id) : one; return { one, name: found.id };"],
    ["return { slots, count: [...slots, ...urgent].length };"],
    ["const both = await Promise.all([one, flagged(id)]); return { first: both[0] };"],
    ["const bare = (from: Short): Short => ({ id: from.id }); return bare(id ? flagged(id) : short);"],
    ["return { slots, ids: [...slots, ...urgent].map((slot) => slot.id) };"],
  ])("is accepted where nothing is lost, or a written type chooses: %s", async (body) => {
    expect(await problems(files(body))).toEqual([]);
  });
});
