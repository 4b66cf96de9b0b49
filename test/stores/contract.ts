import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { beforeEach, describe, expect, test } from "vitest";
import type { SessionStore, StoredRecord } from "../../runtime/stores/store.js";
import { COMMITTED, CONFLICT, commit, contents, key, range } from "./commits.js";

/** Matches an AgentError. */
export function failure(message: RegExp, code = "store-failed") {
  return expect.objectContaining({ name: "AgentError", code, message: expect.stringMatching(message) });
}

/** Four bytes a character, and random so that no database can compress it. */
function wideText(length: number) {
  return String.fromCodePoint(...range(length).map(() => 0x20000 + (randomBytes(2).readUInt16LE() % 0xa000)));
}

/** What every store must do. `open` gives an empty one. */
export function describeStoreContract(name: string, open: () => SessionStore | Promise<SessionStore>) {
  let store: SessionStore;
  const a = key("a");
  const b = key("b");

  describe(`the ${name} store`, () => {
    beforeEach(async () => {
      store = await open();
    });

    test("knows nothing of a session that was never written", async () => {
      expect(await store.read(a)).toBeUndefined();
      expect(await store.revisions([a])).toEqual([undefined]);
      expect(await store.revisions([])).toEqual([]);
      expect(await store.parentOf(a)).toBeUndefined();
      expect(await store.list({ agent: "support" })).toEqual([]);
      expect(await store.delete(a)).toBe(false);
    });

    test("returns the latest head and each record's exact text", async () => {
      const json = '{ "b": 1.0,\n"a": "\\u0000\\ud800 é 😀", "a": 2 }';
      expect(await store.commit(a, commit(1))).toEqual(COMMITTED);
      expect(await store.read(a)).toMatchObject({ version: 1, active: true, records: [] });
      const head = { uid: "u1", version: 2, format: 7, agent: "other", status: "paused", active: false } as const;
      expect(await store.commit(a, commit(2, { ...head, records: [["x", json]] }))).toEqual(COMMITTED);
      expect(await store.read(a)).toEqual({ ...head, records: [["x", json]] });
    });

    test("refuses a commit that does not follow the stored one, and writes none of it", async () => {
      const changes = { records: [["x", "2"]], childIds: ["child"] } as const;
      expect(await store.commit(a, commit(2, changes))).toEqual(CONFLICT);
      expect(await store.read(a)).toBeUndefined();
      await store.commit(a, commit(1, { records: [["x", "1"]] }));
      await store.commit(a, commit(2));
      for (const [uid, version] of [
        ["u1", 1],
        ["u2", 1],
        ["u1", 2],
        ["u1", 4],
        ["u2", 3],
      ] as const) {
        expect(await store.commit(a, commit(version, { ...changes, uid }))).toEqual(CONFLICT);
      }
      expect(await store.read(a)).toMatchObject({ uid: "u1", version: 2, records: [["x", "1"]] });
      expect(await store.parentOf(key("child"))).toBeUndefined();
    });

    test("leaves out the records that a selection skips, and adds those that it names", async () => {
      const names = ["a", "m", "m/1", "m/2", "m/é", "m0", "ma/1", "n/1", "n/2", "z/1", "é/1"];
      await store.commit(a, commit(1, { records: [...names, "gone"].map((name) => [name, `"${name}"`]) }));
      await store.commit(
        a,
        commit(2, {
          records: [
            ["n/2", '"n/2"'],
            ["gone", null],
          ],
        }),
      );
      const read = async (skip, wanted, since?) => {
        const { records } = await store.read(a, since, { skip, names: wanted });
        for (const [name, json] of records) expect(json).toBe(`"${name}"`.replace('"gone"', "") || null);
        return records.map(([name]) => name).sort();
      };
      expect(await read(["n/", "m/"], ["m/2", "a", "absent"])).toEqual(["a", "m", "m/2", "m0", "ma/1", "z/1", "é/1"]);
      expect(await read(["m", "m/", "z/1"], [])).toEqual(["a", "n/1", "n/2", "é/1"]);
      expect(await read([""], [])).toEqual([]);
      expect(await read(["n/", "m/"], ["m/1", "n/2"], { uid: "u1", version: 1 })).toEqual(["gone", "m/1", "n/2"]);
      expect(await read(["n/", "m/"], ["m/1"], { uid: "u1", version: 2 })).toEqual(["m/1"]);
    });

    test("lists each session with the record that is asked for", async () => {
      await store.commit(
        a,
        commit(1, {
          records: [
            ["owners/é", '["x"]'],
            ["other", "1"],
          ],
        }),
      );
      await store.commit(b, commit(1, { records: [["other", "2"]] }));
      const listed = await store.list({ agent: "support", activeOnly: true, record: "owners/é" });
      expect(Object.fromEntries(listed.map(({ id, record }) => [id, record ?? null]))).toEqual({ a: '["x"]', b: null });
    });

    test("reads exactly what changed since any revision, removals included", async () => {
      const value = fc.option(fc.json({ stringUnit: "grapheme" }), { freq: 3 });
      const records = fc.uniqueArray(fc.tuple(fc.constantFrom("p", "q", "r", "s"), value), {
        selector: ([recordName]) => recordName,
      });
      const property = fc.asyncProperty(fc.array(records, { minLength: 1 }), async (history) => {
        await store.delete(a);
        for (const [index, changed] of history.entries())
          await store.commit(a, commit(index + 1, { records: changed }));
        for (let version = 1; version <= history.length; version++) {
          const partial = await store.read(a, { uid: "u1", version });
          expect(partial?.records.toSorted()).toEqual([...new Map(history.slice(version).flat())].sort());
        }
        const live = Object.fromEntries([...new Map(history.flat())].filter(([, json]) => json !== null));
        expect(contents(await store.read(a))).toEqual(live);
        expect(contents(await store.read(a, { uid: "earlier", version: history.length }))).toEqual(live);
      });
      await fc.assert(property, { seed: 1, numRuns: 30 * Number(process.env.PROPERTY_SCALE ?? 1) });
    });

    test("keeps apart keys and names that only look alike", async () => {
      const texts = ["a", "A", "a ", "é", "e\u0301", "\ufeffa", "1", "1.0", "NULL", "__proto__", `'"\\{,};--%`, "$1?"];
      const keys = [...texts.flatMap((text) => [key(text), key("id", text)]), key("bc", "a"), key("c", "ab")];
      const records = (index: number) => texts.map((text): StoredRecord => [text, `[${index}]`]);
      for (const [index, each] of keys.entries()) {
        expect(await store.commit(each, commit(1, { records: records(index) }))).toEqual(COMMITTED);
      }
      for (const [index, each] of keys.entries()) {
        expect((await store.read(each))?.records.toSorted()).toEqual(records(index).sort());
      }
      const listed = await store.list({ agent: "support" });
      expect(listed.map(({ scope, id }) => ({ scope, id }))).toEqual(keys.toReversed());
    });

    test("holds the longest ids and names in any script", async () => {
      const [scope, id, childId, recordName] = [wideText(200), wideText(200), wideText(2000), wideText(1000)];
      const first = commit(1, { records: [[recordName, "1"]], childIds: [childId] });
      expect(await store.commit({ scope, id }, first)).toEqual(COMMITTED);
      expect(contents(await store.read({ scope, id }))).toEqual({ [recordName]: "1" });
      expect(await store.parentOf({ scope, id: childId })).toBe(id);
      expect(await store.commit(key("b", scope), first)).toEqual({ type: "id-taken", id: childId });
    });

    test("holds a record of 40 MB, and 30,000 records in one commit", async () => {
      const large = JSON.stringify('"é\\😀'.repeat(4_000_000));
      const many = range(30_000).map((index): StoredRecord => [`m${index}`, `${index}`]);
      await store.commit(a, commit(1, { records: [["large", large]] }));
      await store.commit(b, commit(1, { records: many }));
      expect(contents(await store.read(a))?.large === large).toBe(true);
      expect(contents(await store.read(b))).toEqual(Object.fromEntries(many));
    });

    test("reports revisions in the order of the keys", async () => {
      await store.commit(a, commit(1));
      await store.commit(a, commit(2));
      await store.commit(b, commit(1, { uid: "u2" }));
      const [ofA, ofB] = [
        { uid: "u1", version: 2 },
        { uid: "u2", version: 1 },
      ];
      expect(await store.revisions([b, key("a", "other"), a, b])).toEqual([ofB, undefined, ofA, ofB]);
    });

    test("gives an id to one session of a scope, as its own or as a child's", async () => {
      await store.commit(a, commit(1, { childIds: ["x", "x"] }));
      expect(await store.commit(a, commit(2, { childIds: ["x", "y"] }))).toEqual(COMMITTED);
      await store.commit(a, commit(3));
      await store.commit(b, commit(1));
      expect(await store.commit(key("x"), commit(1))).toEqual({ type: "id-taken", id: "x" });
      for (const id of ["y", "a"]) {
        const refused = commit(2, { childIds: ["free", id], records: [["r", "1"]] });
        expect(await store.commit(b, refused)).toEqual({ type: "id-taken", id });
        expect(await store.commit(key("c"), { ...refused, version: 1 })).toEqual({ type: "id-taken", id });
      }
      expect(await store.read(b)).toMatchObject({ version: 1, records: [] });
      expect(await store.revisions([key("c"), key("x")])).toEqual([undefined, undefined]);
      const parents = await Promise.all(["x", "y", "a", "free"].map((id) => store.parentOf(key(id))));
      expect(parents).toEqual(["a", "a", undefined, undefined]);
      expect(await store.commit(key("x", "other"), commit(1, { childIds: ["y", "a"] }))).toEqual(COMMITTED);
    });

    test("reports a conflict before a taken id", async () => {
      await store.commit(a, commit(1));
      await store.commit(b, commit(1));
      expect(await store.commit(b, commit(1, { childIds: ["a"] }))).toEqual(CONFLICT);
      expect(await store.commit(b, commit(3, { childIds: ["a"] }))).toEqual(CONFLICT);
    });

    test("lists an agent's sessions by scope and activity, the latest commit first", async () => {
      const before = Date.now();
      for (const each of [a, b, key("c", "acme")]) await store.commit(each, commit(1));
      await store.commit(key("d"), commit(1, { agent: "other" }));
      await store.commit(a, commit(2, { status: "completed", active: false }));
      const ids = async (filter = {}) => (await store.list({ agent: "support", ...filter })).map(({ id }) => id);
      expect(await ids()).toEqual(["a", "c", "b"]);
      expect(await ids({ scope: "" })).toEqual(["a", "b"]);
      expect(await ids({ activeOnly: true })).toEqual(["c", "b"]);
      expect(await ids({ activeOnly: true, scope: "acme" })).toEqual(["c"]);
      const [latest] = await store.list({ agent: "support" });
      expect(latest).toEqual({ ...a, status: "completed", updatedAt: expect.toSatisfy(Number.isInteger) });
      expect(latest?.updatedAt).toBeGreaterThanOrEqual(before);
      expect(latest?.updatedAt).toBeLessThanOrEqual(Date.now());
    });

    test("lists the sessions from before a time, to the millisecond", async () => {
      await store.commit(a, commit(1));
      const [{ updatedAt }] = await store.list({ agent: "support" });
      const counts = [-8e15, updatedAt, updatedAt + 0.5, updatedAt + 1, 8e15].map(
        async (before) => (await store.list({ agent: "support", scope: "", before })).length,
      );
      expect(await Promise.all(counts)).toEqual([0, 0, 1, 1, 1]);
    });

    test("keeps a session from expiry if it is active, or has changed since the given time", async () => {
      await store.commit(a, commit(1));
      await store.commit(b, commit(1, { status: "completed", active: false }));
      const [{ updatedAt }] = await store.list({ agent: "support" });
      expect([await store.delete(a, updatedAt + 1), await store.delete(b, updatedAt)]).toEqual([false, false]);
      expect(await store.delete(b, updatedAt + 1)).toBe(true);
    });

    test("deletes one session whole, and refuses its old writer once the key is used again", async () => {
      await store.commit(b, commit(1, { records: [["kept", "1"]], childIds: ["b-child"] }));
      await store.commit(a, commit(1, { records: [["old", "1"]], childIds: ["a-child"] }));
      expect(await store.delete(key("a-child"))).toBe(false);
      expect(await store.delete(a)).toBe(true);
      expect(await store.list({ agent: "support", activeOnly: true })).toMatchObject([b]);
      expect(await store.commit(a, commit(2))).toEqual(CONFLICT);
      expect(await store.commit(a, commit(1, { uid: "u2", records: [["new", "1"]] }))).toEqual(COMMITTED);
      expect(await store.commit(a, commit(2))).toEqual(CONFLICT);
      expect((await store.read(a, { uid: "u1", version: 1 }))?.records).toEqual([["new", "1"]]);
      expect(await store.commit(key("a-child"), commit(1))).toEqual(COMMITTED);
      expect(contents(await store.read(b))).toEqual({ kept: "1" });
      expect(await store.parentOf(key("b-child"))).toBe("b");
    });

    test("lets one of many rivals write each version", async () => {
      for (const version of [1, 2, 3]) {
        const results = await Promise.all(
          range(8).map((rival) => store.commit(a, commit(version, { records: [[`by ${rival}`, `${version}`]] }))),
        );
        expect(results.filter(({ type }) => type === "conflict")).toHaveLength(7);
        const winner = results.findIndex(({ type }) => type === "committed");
        const written = await store.read(a, { uid: "u1", version: version - 1 });
        expect(written?.records).toEqual([[`by ${winner}`, `${version}`]]);
      }
    });

    test("lets one rival have an id that a root and two parents want at once", async () => {
      for (const round of range(20)) {
        const scope = `round ${round}`;
        await store.commit(key("q", scope), commit(1));
        const results = await Promise.all([
          store.commit(key("x", scope), commit(1)),
          store.commit(key("p", scope), commit(1, { childIds: ["x", "y"] })),
          store.commit(key("q", scope), commit(2, { childIds: ["y", "x"] })),
        ]);
        expect(results.map(({ type }) => type).sort()).toEqual(["committed", "id-taken", "id-taken"]);
        const parent = [undefined, "p", "q"][results.findIndex(({ type }) => type === "committed")];
        expect([await store.parentOf(key("x", scope)), await store.parentOf(key("y", scope))]).toEqual([
          parent,
          parent,
        ]);
      }
    });

    test("never shows half a commit", async () => {
      const write = (version: number) =>
        store.commit(
          a,
          commit(version, {
            records: [
              ["x", `${version}`],
              ["y", `${version}`],
            ],
          }),
        );
      await write(1);
      for (let version = 2; version < 50; version++) {
        const [, read] = await Promise.all([write(version), store.read(a)]);
        expect(contents(read)).toEqual({ x: `${read?.version}`, y: `${read?.version}` });
      }
    });

    test("serves 1,000 sessions at once", async () => {
      const keys = range(1000).map((index) => key(`s${index}`));
      await Promise.all(
        keys.map(async (each) => {
          for (const version of [1, 2]) {
            await store.commit(each, commit(version, { records: [[`v${version}`, `"${each.id}"`]] }));
          }
          expect(contents(await store.read(each))).toEqual({ v1: `"${each.id}"`, v2: `"${each.id}"` });
        }),
      );
      expect(await store.revisions(keys)).toEqual(keys.map(() => ({ uid: "u1", version: 2 })));
    });

    test("keeps a lease until it runs out or is released", async () => {
      await store.renewLeases([], 60_000);
      await store.renewLeases(["kept", "released", "released"], 60_000);
      await store.renewLeases(["expired", "extended"], 20);
      await store.renewLeases(["extended"], 60_000);
      await store.releaseLease("released");
      await store.releaseLease("unknown");
      await sleep(50);
      const owners = ["unknown", "kept", "released", "expired", "extended"];
      expect(await store.liveLeases(owners)).toEqual(["kept", "extended"]);
      await store.renewLeases(["expired"], 60_000);
      expect(await store.liveLeases(owners)).toEqual(["kept", "expired", "extended"]);
    });
  });
}
