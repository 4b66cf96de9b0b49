import { ts } from "ts-morph";
import { expect, test } from "vitest";
import { ImportGraph } from "../../compiler/handlers/import-graph.js";
import { HandlerFiles } from "../../compiler/handlers/programs.js";
import { disk } from "../../compiler/tools/project/disk.js";
import { checkFolder } from "../../compiler/tools/project/load.js";
import { createProject } from "../support/project.js";
import { agent } from "./support.js";

const SOURCE = `
  interface Array<T> { last(): T }
  interface RequestInit { retries?: number }
  declare namespace Intl { interface DateTimeFormatOptions { house?: string } }`;

/** With `libReplacement`, the library's files are parsed whole, as `tsc` parses them. */
function globalsOf(lib: string[], libReplacement: boolean) {
  const { dir } = createProject({ "a.ts": SOURCE });
  const files = new HandlerFiles({ root: dir, fileSystem: disk, out: "generated", generated: () => undefined });
  const options = { lib: lib.map((name) => `lib.${name}.d.ts`), strict: true, libReplacement };
  const checker = new ImportGraph(options, files).program([files.absolute("a.ts")]).getTypeChecker();
  const globals = checker.resolveName("globalThis", undefined, ts.SymbolFlags.Namespace, false).exports;
  return { checker, globals };
}

function outline(symbol: ts.Symbol, checker: ts.TypeChecker, parent?: ts.Symbol) {
  const own = checker.getMergedSymbol(symbol);
  const inner = own.name === "globalThis" ? [] : [...(own.members?.values() ?? []), ...(own.exports?.values() ?? [])];
  return [
    own.name,
    own.flags & ~ts.SymbolFlags.Transient,
    own.declarations?.map((node) => [node.getFullText().trim(), checker.getMergedSymbol(node.symbol) === own]),
    own.valueDeclaration?.getText(),
    parent && checker.getMergedSymbol(own.parent) === parent,
    inner.map((member) => outline(member, checker, own)),
  ];
}

test.each([["es5"], ["esnext", "dom", "webworker"]])("each global is as in the whole library: %s", (...lib) => {
  const [lazy, whole] = [false, true].map((isWhole) => {
    const { checker, globals } = globalsOf(lib, isWhole);
    return Array.from(globals.values(), (symbol) => JSON.stringify(outline(symbol, checker)));
  });
  const byName = (outlines: string[]) => new Map(outlines.map((text) => [text.slice(2, text.indexOf('",')), text]));
  expect(whole.length).toBeGreaterThan(100);
  expect([...byName(lazy).keys()]).toEqual([...byName(whole).keys()]);
  const expected = byName(whole);
  expect([...byName(lazy)].filter(([name, text]) => expected.get(name) !== text).map(([name]) => name)).toEqual([]);
});

test("a global is parsed only once it is used", () => {
  const { checker, globals } = globalsOf(["esnext", "dom"], false);
  const parsed = () => [...globals.values()].filter((symbol) => Object.hasOwn(symbol, "declarations")).length;
  expect(parsed()).toBeLessThan(50);
  const fields = checker.getDeclaredTypeOfSymbol(globals.get("RequestInit")).getProperties();
  expect(fields.map(({ name }) => name)).toEqual(expect.arrayContaining(["method", "retries"]));
  expect(checker.getTypeOfSymbol(globals.get("globalThis")).getProperty("onmessage")).toBeDefined();
  expect(parsed()).toBeLessThan(50);
});

test("a package's types, comments and globals are read", async () => {
  const project = createProject({
    ...agent({ functions: [{ name: "f", handler: "./h.ts#f" }] }),
    "agents/node_modules/shop/index.d.ts": `/// <reference path="./ambient.d.ts" />
      import type { Unused } from "./unused.js";
      export * from "./order.js";
      export declare function other(): Unused;`,
    "agents/node_modules/shop/order.d.ts": `export interface Order {\n/** Its number. */ id: string }`,
    "agents/node_modules/shop/unused.d.ts": `import "./globals.js";\nexport interface Unused {}`,
    "agents/node_modules/shop/globals.d.ts": `export {};\ndeclare global { type Sku = "b" | "a" }`,
    "agents/node_modules/shop/ambient.d.ts": `declare module "paging" { interface Page {\n/** From 1. */ page: number } }`,
    "agents/h.ts": `import type { Order } from "shop";
      import type { Page } from "paging";
      declare module "paging" { interface Page { size: number } }
      interface Own extends Order { id: string; sku: Sku }
      /** Finds. */
      export function f(args: Own): Page { throw args; }`,
  });
  const checked = await checkFolder(project.dir);
  const { input, output } = checked.project.agents.get("a").functions[0].target.declared;
  expect(input.properties).toEqual({
    id: { type: "string", description: "Its number." },
    sku: { type: "string", enum: ["b", "a"] },
  });
  expect(output.properties).toEqual({ page: { type: "number", description: "From 1." }, size: { type: "number" } });
});
