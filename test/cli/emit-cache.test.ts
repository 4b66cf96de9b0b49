import fc from "fast-check";
import { expect, test } from "vitest";
import { EmitCache, emit } from "../../compiler/emit/emit.js";
import { Identifiers } from "../../compiler/emit/identifiers.js";
import { built, fn } from "../compiler/support.js";

const named = (name: string, keys: object = {}) => ({ name, description: "D.", signature: "q -> r", ...keys });
const shared = (...names: string[]) => ({ namespace: "m", functions: names.map((name) => fn(name)) });

/** Each file's versions. Most edits change what some other agent's file must say. */
const VERSIONS: Record<string, object[]> = {
  "agentc.yaml": [{}, { out: "deep/er" }, { models: { fast: { provider: "openai", model: "m" } } }],
  "agents/t.types.yaml": [
    { T: "id, n", U: "id, n" },
    { T: "n, id", U: "n, id" },
    { T: "id, more:U[]", U: "T | null" },
    { T: "id?:string(default a), more:U[]", U: "T | null" },
  ],
  "agents/m.module.yaml": [shared("a_b", "aB"), shared("aB", "a_b")],
  "agents/top.yaml": [named("top", { functions: [{ agent: "mid" }] })],
  "agents/mid.yaml": [named("mid", { functions: [{ agent: "a" }] }), named("mid")],
  "agents/a.yaml": [
    named("a", { functions: [fn("bC")] }),
    named("a", { functions: [fn("bC", { approval: "conditional" })], description: "Other." }),
    named("a", { functions: [{ function: "m.aB" }] }),
    named("a"),
  ],
  "agents/a-b.yaml": ["x:T, y? -> r", "x:U, y? -> r", "y?, x:T -> r", "x:object{id, n}, y? -> r"].map((signature) =>
    named("a-b", { signature, functions: [fn("c")] }),
  ),
};

const FIRST = Object.fromEntries(Object.entries(VERSIONS).map(([file, [first = {}]]) => [file, first]));

test("after any series of edits, the files are those of a fresh build", () => {
  const edits = Object.entries(VERSIONS).flatMap(([file, versions]) => versions.map((text) => ({ [file]: text })));
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...edits), { minLength: 10, maxLength: 20 }), (series) => {
      const [files, cache] = [{ ...FIRST }, new EmitCache()];
      for (const edit of series) {
        const { project, output } = built(Object.assign(files, edit));
        expect(Object.fromEntries(emit(project, cache))).toEqual(output);
      }
    }),
    { seed: 6, numRuns: 25 * Number(process.env.PROPERTY_SCALE ?? 1) },
  );
});

test("an edit makes again only the files of that agent and of those above it", () => {
  const cache = new EmitCache();
  const filesOf = (files: typeof FIRST) => {
    const { project } = built(files);
    return cache.agentFiles(project, new Identifiers(project));
  };
  const before = filesOf(FIRST);
  const after = filesOf({ ...FIRST, "agents/mid.yaml": { ...FIRST["agents/mid.yaml"], systemPrompt: "New." } });
  expect(after.filter((file) => !before.includes(file)).map(({ path }) => path)).toEqual([
    "agents/mid.ts",
    "agents/top.ts",
  ]);
});
