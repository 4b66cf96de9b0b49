import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";
import { compile, renderDiagnostics } from "../../compiler/index.js";
import { diskTree } from "../../compiler/tools/project/disk.js";
import manifest from "../../package.json" with { type: "json" };

/** Path to content. An object is written as JSON, which is also YAML. */
export type Files = Record<string, string | Uint8Array | object>;

export const checkout = fileURLToPath(new URL("../..", import.meta.url));

/** The built executable: `npm run build` makes it, and `npm test` does so first. */
export const cliPath = path.join(checkout, manifest.bin.agentc);

export const STRICT_OPTIONS = {
  strict: true,
  exactOptionalPropertyTypes: true,
  noUncheckedIndexedAccess: true,
  verbatimModuleSyntax: true,
  noUnusedLocals: true,
  skipLibCheck: true,
  noEmit: true,
  target: "es2022",
  module: "nodenext",
  types: [],
};

const folders: string[] = [];

afterAll(() => {
  for (const folder of folders.splice(0)) fs.rmSync(folder, { recursive: true, force: true });
});

/** A folder that is removed after the test file has run. */
export function tempFolder(): string {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "agentc-test-")));
  folders.push(folder);
  return folder;
}

export function contentOf(content: Files[string]): string | Uint8Array {
  return typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2);
}

export function writeFiles(dir: string, files: Files): void {
  for (const [file, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
    fs.writeFileSync(path.join(dir, file), contentOf(content));
  }
}

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string;
}

export interface TscOptions {
  compiler?: "typescript" | "typescript5";
  options?: object;
  include?: string[];
}

/** A user's project in a temporary folder, with this checkout installed as @agentc/core and its providers beside it. */
export function createProject(files: Files = {}) {
  const dir = tempFolder();
  const at = (file: string) => path.join(dir, file);
  const write = (more: Files) => writeFiles(dir, more);
  const link = (name: string, target = path.join(checkout, "node_modules", name)) => {
    fs.mkdirSync(path.dirname(at(`node_modules/${name}`)), { recursive: true });
    fs.symlinkSync(target, at(`node_modules/${name}`), "junction");
  };
  const node = (args: string[], { cwd = dir, env, input }: RunOptions = {}) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      cwd,
      env: { ...process.env, FORCE_COLOR: undefined, ...env },
      input,
      encoding: "utf8",
      maxBuffer: 1 << 28,
    });
    return { status, stdout, stderr };
  };

  write({ "package.json": { type: "module" }, ...files });
  link("@agentc/core", checkout);
  link("@ai-sdk");

  return {
    dir,
    at,
    write,
    /** Makes another of the checkout's packages importable. */
    link,
    node,
    read: (file: string) => fs.readFileSync(at(file), "utf8"),
    exists: (file: string) => fs.existsSync(at(file)),
    remove: (file: string) => fs.rmSync(at(file), { recursive: true }),
    /** Runs the built CLI. */
    agentc: (args: string[], options?: RunOptions) => node([cliPath, ...args], options),
    /** Compiles in this process, from source, and writes the output. Throws on any diagnostic. Gives index.ts's path. */
    build() {
      const { diagnostics, files: generated, project } = compile(diskTree(dir));
      if (!project || diagnostics.length > 0) throw new Error(`\n${renderDiagnostics(diagnostics)}`);
      write(Object.fromEntries(generated));
      return at(`${project.out}/index.ts`);
    },
    /** Type-checks every .ts file against the built package. Gives tsc's complaints, or "". */
    tsc({ compiler = "typescript", options = {}, include = ["**/*.ts"] }: TscOptions = {}) {
      write({ "tsconfig.json": { compilerOptions: { ...STRICT_OPTIONS, ...options }, include } });
      const { status, stdout, stderr } = node([path.join(checkout, "node_modules", compiler, "bin/tsc"), "-p", "."]);
      return status === 0 ? "" : stdout || stderr || "tsc failed";
    },
  };
}

export type TestProject = ReturnType<typeof createProject>;

/** Compiles the files with the real compiler and imports the generated index, which runs on the runtime's source. */
export async function loadAgents(files: Files) {
  return await import(/* @vite-ignore */ createProject(files).build());
}
