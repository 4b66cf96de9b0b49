import { execFile } from "node:child_process";
import { getEventListeners } from "node:events";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { javascriptSandbox } from "@agentc/core/sandbox";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";

const root = fileURLToPath(new URL("../..", import.meta.url));
const run = (code, inputs = {}, signal = new AbortController().signal) =>
  javascriptSandbox.run({ code, inputs, signal });

test.each([
  ["a final expression", "const n = 6;\nn * 7 // done", "42"],
  ["a return", "if (true) return { n: 1 };\nreturn 2 // done", '{"n":1}'],
  ["a promise", "Promise.resolve(1).then((n) => [n])", "[1]"],
  ["await and a final expression", "const n = await Promise.resolve(1); n + 1", "2"],
  ["await and a return", "return await Promise.resolve('a')", "a"],
  [
    "logs, then the value",
    "console.log('a', 1, { b: null }); console.error(undefined); false",
    'a 1 {"b":null}\nundefined\nfalse',
  ],
  ["logs once", "console.log('a'); function f() { return 1 } console.log(f())", "a\n1"],
  [
    "logs from a promise left running",
    "(async () => { await 1; await 2; await 3; await 4; await 5; console.log('late') })(); 1",
    "late\n1",
  ],
  ["nothing", "let a = 1;", "The code logged nothing and gave no value."],
  [
    "what JSON would lose",
    "[new Map([['a', new Set([1n])]]), 0 / 0, /a/, new Date(0)]",
    '[[["a",["1"]]],"NaN","/a/","1970-01-01T00:00:00.000Z"]',
  ],
  ["a cycle", "const a = {}; a.a = a; a", '{"a":"[circular]"}'],
  ["ordinary recursion", "const sum = (n) => n && n + sum(n - 1); sum(2000)", "2001000"],
])("gives %s", async (_name, code, text) => {
  expect(await run(code)).toBe(text);
});

test("inputs arrive whole, as data", async () => {
  const json = '{"text":"é 日本 😀 \\u0000 \\ud800 `${1}`","__proto__":{"a":[1,null]}}';
  const inputs = JSON.parse(json);
  expect(await run("inputs", inputs)).toBe(json);
  expect(await run("inputs.text", inputs)).toBe(inputs.text);
});

test("a run changes nothing for the host or the next run", async () => {
  const inputs = { rows: [1], n: 1 };
  expect(await run("inputs.rows.push(2); inputs.n = 2; globalThis.left = 1; inputs", inputs)).toBe(
    '{"rows":[1,2],"n":2}',
  );
  expect(await run("[typeof left, inputs]", inputs)).toBe('["undefined",{"rows":[1],"n":1}]');
});

test("large inputs can be computed over, and one that cannot fit harms only code that reads it", async () => {
  const inputs = { log: "ok\nfail\n".repeat(100_000), huge: "x".repeat(70_000_000) };
  expect(await run("inputs.log.split('\\n').filter((line) => line === 'fail').length", inputs)).toBe("100000");
  await expect(run("inputs.huge.length", inputs)).rejects.toThrow("more than 64 MB");
});

test("there is no I/O", async () => {
  const names = ["process", "require", "fetch", "setTimeout", "std", "os", "WebAssembly"];
  expect(await run(`${JSON.stringify(names)}.filter((name) => name in globalThis)`)).toBe("[]");
  await expect(run("await import('node:fs')")).rejects.toThrow("could not load module");
});

test.each([
  ["console.log('so far');\nnull.a", /^TypeError: .* \(line 2\)\nLogged before that:\nso far$/],
  ["1;\n\nconst = 1", /^SyntaxError: .* \(line 3\)$/],
  ["return 1;\nconst = 1", /^SyntaxError: .* \(line 2\)$/],
  ["Promise.reject(new RangeError('no'))", /^RangeError: no/],
  ["throw { code: 7 }", /^{"code":7}$/],
  ["throw 'x'.repeat(1e6)", /^x{20000}$/],
  ["await new Promise(() => {})", /never settles/],
  ["const f = () => f() + 1; f()", /stack overflow/],
  ["JSON.parse('['.repeat(1e6))", /stack overflow/],
  ["eval('('.repeat(1e6))", /stack overflow/],
  ["new ArrayBuffer(100e6)", /more than 64 MB/],
  [
    "const all = []; for (;;) try { all.push('x'.repeat(1e6) + all.length, new Array(1e5).fill(0)) } catch {}",
    /more than 64 MB/,
  ],
  ["for (;;) try { console.log('') } catch {}", /more than 20000 characters/],
  ["'x'.repeat(20001)", /more than 20000 characters/],
])("rejects %s", async (code, message) => {
  await expect(run(code)).rejects.toThrow(message);
});

test("what is within the caps works", async () => {
  expect(await run("'x'.repeat(20000)")).toHaveLength(20_000);
  expect(await run("new Uint8Array(50e6).fill(1).length")).toBe("50000000");
});

test("endless code is stopped wherever it spins", async () => {
  const endless = [
    "for (;;);",
    "/(a+)+$/.test('a'.repeat(60) + 'b')",
    "Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1)",
    "for (;;) await 1",
  ];
  await Promise.all(endless.map((code) => expect(run(code)).rejects.toThrow("stopped after 5 seconds")));
  expect(await run("1")).toBe("1");
});

test("four run at once, and an abort ends a run whether it is running, waiting or not begun", async () => {
  const [running, waiting, patient] = [new AbortController(), new AbortController(), new AbortController()];
  const codeOf = (signal) => run("for (;;);", {}, signal).catch((error) => error.code);
  let threads = 0;
  const count = () => threads++;
  process.on("worker", count);
  onTestFinished(() => void process.off("worker", count));

  const first = Array.from({ length: 4 }, () => codeOf(running.signal));
  const fifth = codeOf(waiting.signal);
  const sixth = run("6", {}, patient.signal);
  await expect.poll(() => threads).toBe(4);
  waiting.abort();
  expect([await fifth, await codeOf(waiting.signal), threads]).toEqual(["aborted", "aborted", 4]);
  running.abort();
  expect(await Promise.all(first)).toEqual(Array(4).fill("aborted"));
  expect([await sixth, threads]).toEqual(["6", 5]);
  expect(getEventListeners(patient.signal, "abort")).toEqual([]);
});

describe("in a host's bundle", () => {
  const contents = `
    import { javascriptSandbox } from "./runtime/tool-sources/sandbox/index.ts";
    const run = (code, signal) => javascriptSandbox.run({ code, inputs: { n: 2 }, signal }).catch((e) => e.code + ": " + e.message);
    run("inputs.n * 2", new AbortController().signal).then(console.log).then(() => run("for (;;);", AbortSignal.timeout(300)));`;

  async function runBundle(format, { installed }) {
    const folder = await mkdtemp(join(tmpdir(), "agentc-sandbox-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    if (installed) await symlink(join(root, "node_modules"), join(folder, "node_modules"), "junction");
    const outfile = join(folder, format === "esm" ? "app.mjs" : "app.cjs");
    const options = { bundle: true, minify: true, keepNames: true, logLevel: "error", format, outfile };
    await build({ ...options, stdin: { contents, resolveDir: root } });
    return promisify(execFile)(process.execPath, [outfile], { env: {} });
  }

  test.each(["esm", "cjs"])("works as %s, and lets the process end", async (format) => {
    expect(await runBundle(format, { installed: true })).toEqual({ stdout: "4\n", stderr: "" });
  });

  test("names the package that is missing", async () => {
    const { stdout } = await runBundle("esm", { installed: false });
    expect(stdout).toMatch(/^missing-package: .*npm install quickjs-emscripten$/m);
  });
});
