// A generated package as its users meet it: packed, and installed beside the runtime's tarball. It needs the registry.
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { BY_IMPORT, BY_REQUIRE, SHOP_PRINTS, TYPED_USE } from "../cli/packaged.js";
import { checkout, tempFolder, writeFiles } from "../support/project.js";
import { coreTarball, install, run, shopTarball } from "./tarballs.js";

const dir = tempFolder();
const node = (...args: string[]) => run(dir, process.execPath, ...args);
const tool = (file: string, ...args: string[]) => node(path.join(checkout, "node_modules", file), ...args);

beforeAll(async () => {
  writeFiles(dir, { "package.json": {}, "use.cts": TYPED_USE, "use.mts": TYPED_USE, "use.ts": TYPED_USE });
  await install(dir, await coreTarball(), await shopTarball());
}, 600_000);

test("the tarball holds the compiled code, and no editor schema or source", async () => {
  const files = (await run(dir, "tar", "-tzf", await shopTarball())).trim().split("\n");
  expect(files).toContain("package/esm/handlers/agents-handlers.js");
  expect(files.filter((file) => !/^package\/esm\/.*\.(js|js\.map|d\.c?ts)$/.test(file))).toEqual([
    "package/package.json",
  ]);
});

test.each([
  ["import", BY_IMPORT],
  ["require", BY_REQUIRE],
])("it runs by %s, with the packages that it asked for", async (_how, program) => {
  expect(await node("-e", program)).toBe(SHOP_PRINTS);
});

test.each([
  ["typescript", "node16", "node16"],
  ["typescript", "nodenext", "nodenext"],
  ["typescript", "esnext", "bundler"],
  ["typescript5", "node16", "node16"],
  ["typescript5", "esnext", "bundler"],
  ["typescript5", "commonjs", "node10"],
])("%s checks its types with module %s and resolution %s", async (compiler, module, moduleResolution) => {
  const compilerOptions = { strict: true, noEmit: true, target: "es2022", types: [], module, moduleResolution };
  writeFiles(dir, { "tsconfig.json": { compilerOptions, include: ["use.*"] } });
  expect(await tool(`${compiler}/bin/tsc`, "-p", ".").catch(({ stdout }) => stdout)).toBe("");
});

test("Vite builds it for a server", async () => {
  writeFiles(dir, { "main.js": BY_IMPORT, "vite.config.mjs": "export default { ssr: { noExternal: [/^@acme/] } };" });
  await tool("vite/bin/vite.js", "build", "--ssr", "main.js", "--outDir", "server");
  expect(await node("server/main.mjs")).toBe(SHOP_PRINTS);
});
