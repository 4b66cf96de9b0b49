import type { JsonObject } from "../../contract/json.js";

export interface WorkerData {
  /** The path of quickjs-emscripten. */
  readonly engine: string;
  readonly code: string;
  readonly inputs: JsonObject;
  readonly memoryBytes: number;
  readonly outputChars: number;
}

/** Any message but `started` ends the run. Whatever the worker does after that is ignored. */
export type WorkerMessage =
  | { readonly type: "started" | "out-of-memory" | "too-much-output" | "never-settles" }
  | { readonly type: "returned" | "threw"; readonly text: string };

/** Runs inside QuickJS. Texts cross as JSON, because the engine's own conversion stops at a NUL. */
const GUEST_SOURCE = String.raw`(names, read, write, resolve, reject) => {
  const { parse, stringify } = JSON;

  const plain = (value, ancestors) => {
    if (typeof value?.toJSON === "function") value = value.toJSON();
    if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
    if (value instanceof Error || value instanceof RegExp) return String(value);
    if (typeof value !== "object" || value === null) return value;
    if (ancestors.includes(value)) return "[circular]";
    const path = [...ancestors, value];
    if (Symbol.iterator in value) return Array.from(value, (item) => plain(item, path));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item, path)]));
  };
  const show = (value) => {
    const shown = plain(value, []);
    return typeof shown === "object" ? stringify(shown) : String(shown);
  };
  const log = (...values) => write(stringify(values.map(show).join(" ")));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, dir: log, table: log };

  // An input takes up memory only once it is read, so that a huge one does not spoil every run.
  globalThis.inputs = {};
  parse(names).forEach((name, index) => {
    const object = inputs;
    const set = (value) => {
      Reflect.defineProperty(object, name, { value, writable: true });
      return value;
    };
    Object.defineProperty(object, name, { get: () => set(parse(read(index))), set, enumerable: true, configurable: true });
  });

  return async (outcome, hasThrown) => {
    try {
      if (hasThrown) throw outcome;
      const value = await (await outcome).value;
      resolve(stringify(value === undefined ? [] : [show(value)]));
    } catch (error) {
      const line = /code\.js:(\d+)/.exec(error?.stack)?.[1];
      reject(stringify((show(error) || "An error with no message") + (line ? " (line " + line + ")" : "")));
    }
  };
}`;

/** Runs in the worker thread. It is text, so that there is no file to locate and nothing for a bundler to rewrite. */
export const WORKER_SOURCE: string = String.raw`
const { parentPort, workerData } = require("node:worker_threads");
const { engine, code, inputs, memoryBytes, outputChars } = workerData;
const { newQuickJSWASMModule, newVariant, RELEASE_SYNC } = require(engine);

const PAGE_BYTES = 65536;
const STACK_BYTES = 1024 * 1024;
// QuickJS's flag for a script that may await. It evaluates to a promise of { value }.
const ASYNC_SCRIPT = 1 << 7;
const COMPILE_ONLY = 1 << 5;

function finish(message) {
  parentPort.postMessage(message);
  // In a worker this ends the thread alone, and the code cannot catch it.
  process.exit();
}

const lines = [];
let length = 0;

function addLine(line) {
  if (length + line.length > outputChars) finish({ type: "too-much-output" });
  length += line.length + 1;
  lines.push(line);
}

// QuickJS's own memory limit is unreliable, so its memory has a fixed size. Unused pages cost nothing.
const pages = memoryBytes / PAGE_BYTES;
const wasmMemory = new WebAssembly.Memory({ initial: pages, maximum: pages });
wasmMemory.grow = () => finish({ type: "out-of-memory" });

// No handle is disposed of: the whole engine goes with the thread.
newQuickJSWASMModule(newVariant(RELEASE_SYNC, { wasmMemory })).then((quickjs) => {
  const runtime = quickjs.newRuntime({ maxStackSizeBytes: STACK_BYTES });
  const vm = runtime.newContext();
  const call = (callee, ...values) => vm.unwrapResult(vm.callFunction(callee, vm.undefined, ...values));
  const fromGuest = (handle) => JSON.parse(vm.getString(handle));
  const values = Object.values(inputs);
  let valueLines;

  const read = vm.newFunction("read", (index) => vm.newString(JSON.stringify(values[vm.getNumber(index)])));
  const write = vm.newFunction("write", (line) => addLine(fromGuest(line)));
  const resolve = vm.newFunction("resolve", (shown) => void (valueLines = fromGuest(shown)));
  const reject = vm.newFunction("reject", (error) => {
    const logs = lines.length > 0 ? "\nLogged before that:\n" + lines.join("\n") : "";
    finish({ type: "threw", text: fromGuest(error) + logs });
  });
  const guest = vm.unwrapResult(vm.evalCode(${JSON.stringify(GUEST_SOURCE)}, "sandbox.js", 0));
  const settle = call(guest, vm.newString(JSON.stringify(Object.keys(inputs))), read, write, resolve, reject);

  parentPort.postMessage({ type: "started" });
  // Only a script has a final value, and only a function may return.
  const { error: refusal } = vm.evalCode(code, "code.js", ASYNC_SCRIPT | COMPILE_ONLY);
  const returns = refusal && vm.dump(refusal).message === "return not in a function";
  const { value, error } = vm.evalCode(returns ? "(async () => {" + code + "\n})()" : code, "code.js", ASYNC_SCRIPT);
  call(settle, error ?? value, error ? vm.true : vm.false);
  runtime.executePendingJobs();
  if (!valueLines) finish({ type: "never-settles" });
  valueLines.forEach(addLine);
  finish({ type: "returned", text: lines.join("\n") });
});
`;
