import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import { expect } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { checkout, STRICT_OPTIONS } from "../support/project.js";

export const npm = (args: string[], cwd: string) =>
  execFileSync("npm", args, { cwd, encoding: "utf8", stdio: "pipe", shell: process.platform === "win32" });

/** A copy to pack. Packing the checkout would run `prepare`, which rebuilds dist/ under the other tests. */
export function copyPublished(copy: string) {
  for (const entry of [...manifest.files, "README.md", "LICENSE"])
    fs.cpSync(path.join(checkout, entry), path.join(copy, entry), { recursive: true });
  fs.writeFileSync(path.join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
}

const HOST = `import { scriptedModel, textStep } from "@agentc/core/testing";
import { createQa } from "./generated/index.js";
const qa = createQa({ models: { main: scriptedModel({ qa: [textStep("Paris")] }) } });
void qa.forward({ question: "Capital of France?" }).then(({ answer }) => console.log(answer));
`;

/** In a folder that has the package installed: builds an agent, and runs it as ESM, as CommonJS and from a bundle. */
export function expectWorkingInstall(dir: string) {
  const node = (...args: string[]) => execFileSync(process.execPath, args, { cwd: dir, encoding: "utf8" });
  const write = (file: string, text: string) => fs.writeFileSync(path.join(dir, file), text);
  const cli = path.join("node_modules", manifest.name, manifest.bin.agentc);
  fs.mkdirSync(path.join(dir, "agents"));
  write("agents/qa.yaml", "name: qa\nsignature: 'question -> answer'\n");
  write("host.ts", HOST);
  node(cli, "build");
  expect(node(cli, "inspect")).toContain("__finish__(answer)");

  for (const type of ["module", "commonjs"]) {
    write("package.json", JSON.stringify({ type }));
    const compilerOptions = { ...STRICT_OPTIONS, noEmit: false, outDir: type, verbatimModuleSyntax: type === "module" };
    write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["host.ts"] }));
    node(path.join(checkout, "node_modules/typescript/bin/tsc"), "-p", ".");
    expect(node(`${type}/host.js`)).toBe("Paris\n");
  }
  // An older project's `module: commonjs` resolves packages without their `exports`.
  write(
    "tsconfig.json",
    JSON.stringify({
      compilerOptions: { strict: true, noEmit: true, target: "es2022", module: "commonjs" },
      files: ["host.ts"],
    }),
  );
  node(path.join(checkout, "node_modules/typescript5/bin/tsc"), "-p", ".");
  buildSync({ absWorkingDir: dir, entryPoints: ["host.ts"], bundle: true, format: "esm", outfile: "bundle.mjs" });
  expect(node("bundle.mjs")).toBe("Paris\n");

  const compiled =
    'require("@agentc/core/compiler").compile({ "agents/a.yaml": "name: a\\nsignature: q -> r" }).files.get("generated/index.ts")';
  expect(node("-p", compiled)).toContain("createA");
}
