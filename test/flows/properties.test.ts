import { expect, test } from "vitest";
import { compileFiles } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";

const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);

const TYPES = {
  Mail: 'kind:class "mail", to:string',
  Call: 'kind:class "call", minutes:number',
  Action: "Mail | Call",
};

const FETCH = {
  name: "fetch",
  description: "Gives random data, or may fail.",
  signature: "fails:boolean -> text, note?:string, ok:boolean, words:string[], action:Action, owner:string | null",
};

/** Whole numbers below a bound, from a seed. */
function dice(seed: number) {
  let state = seed;
  return (bound: number) => {
    state = (Math.imul(state ^ (state >>> 15), 2246822507) + 3266489917) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

/**
 * A random flow, full of probes: steps that need text, and read it with no regard for whether it is there. The compiler
 * alone decides which of them are sound. Those whose numbers are in `left` read a constant instead.
 */
function randomFlow(seed: number, left = new Set<number>()) {
  const roll = dice(seed);
  const pick = (...options) => options[roll(options.length)];
  /** Ids of steps that give what `fetch` does, ids of `each` steps, and the paths that conditions have tested. */
  const [sources, lists, tested] = [["first"], [], ["note"]];
  let [ids, probes, loops] = [0, 0, 0];
  const newId = (list = sources) => list[list.push(`s${ids++}`) - 1];
  // Inside a loop, this may name a later step.
  const source = () => (loops > 0 && roll(4) === 0 ? `s${ids}` : pick(...sources.slice(-2)));
  const path = () => `${source()}.${pick("text", "text", "note", "action.to", "owner")}`;
  const probe = () => {
    const listed = lists.length > 0 ? `${lists.at(-1)}.map(pass => pass.text).join()` : path();
    const read = pick(path(), `${pick(...sources)}.text`, listed, tested.at(-1), pick(...tested));
    return { id: `p${++probes}`, value: `${left.has(probes) ? "topic" : read} + "#${probes}"` };
  };
  const condition = () => {
    const [subject, sign] = [source(), pick("==", "!=")];
    const [test, shown] = pick(
      ["flag", "note"],
      [`note ${sign} null`, "note"],
      [`${subject} ${sign} null`, `${subject}.text`],
      [`${subject}.note ${sign} null ${pick("", "|| flag", "&& flag")}`, `${subject}.note`],
      [`${subject}.owner ${sign} null`, `${subject}.owner`],
      [`${subject}.ok ?? false`, `${subject}.text`],
      [`${subject}.action.kind ${sign} "mail"`, `${subject}.action.to`],
    );
    tested.push(shown);
    return test;
  };
  const fetch = () => ({ id: newId(), function: "fetch", inputs: { fails: false } });
  const ending = () => pick({ fail: "No." }, { return: { text: "topic" } });
  const probed = (depth, canBreak) => [probe(), step(depth + 1, canBreak), probe(), probe()];
  const block = (depth, canBreak) => [
    ...probed(depth, canBreak),
    ...(roll(2) === 0 ? probed(depth, canBreak) : []),
    ...(roll(5) === 0 ? [ending()] : []),
  ];
  const maybe = (key, make) => (roll(2) === 0 ? { [key]: make() } : {});
  const branch = (make) => ({ if: condition(), ...Object.fromEntries([["then", make()]]), ...maybe("else", make) });
  /** The ids inside an `each` are of no use after it. */
  const scoped = (make) => {
    const { length } = sources;
    const made = make();
    sources.length = length;
    return made;
  };
  const step = (depth, canBreak) => {
    const mayFail = () => ({
      ...fetch(),
      inputs: { fails: true },
      onError: pick([], [ending()], [{ say: "{{error.code}}" }]),
    });
    const kinds = [
      fetch,
      mayFail,
      () => (canBreak ? { break: condition() } : fetch()),
      () => ({ ...branch(() => [ending()]), else: [] }),
      () => ({ ...branch(() => [pick(fetch, mayFail)()]), id: newId() }),
      () => branch(() => block(depth, canBreak)),
      () => {
        const subject = source();
        tested.push(`${subject}.action.to`);
        const cases = { mail: block(depth, canBreak), ...maybe("call", () => [probe()]) };
        return { switch: `${subject}.action.kind`, cases, ...(roll(4) > 0 && { default: [probe()] }) };
      },
      () => {
        loops++;
        const loop = [...probed(depth, true), { break: condition() }, probe(), pick(fetch, mayFail)()];
        loops--;
        return { max: 3, loop, ...maybe("else", () => [probe(), ...pick([], [ending()])]) };
      },
      () => {
        const steps = scoped(() => [...probed(depth, false), pick(fetch, mayFail)()]);
        return { each: pick([1, 2], "first.words"), as: `item${depth}`, do: steps, id: newId(lists) };
      },
      () => ({ parallel: [step(depth + 1, false), probe(), fetch()] }),
    ];
    return kinds[roll(depth < 3 ? kinds.length : 5)]();
  };
  const first = { id: "first", function: "fetch", inputs: { fails: false } };
  return {
    name: `f${seed}`,
    signature: "topic:string, flag:boolean, note?:string -> text:string",
    types: TYPES,
    functions: [FETCH],
    steps: [first, ...probed(0, false), ...probed(0, false), { return: { text: "topic" } }],
  };
}

function randomFetch(seed: number) {
  const roll = dice(seed);
  return ({ fails }) => {
    if (fails && roll(2) === 0) throw new Error("Down.");
    return {
      text: "t",
      ...(roll(2) === 0 && { note: "n" }),
      ok: roll(2) === 0,
      words: ["a", "b"].slice(roll(3)),
      action: roll(2) === 0 ? { kind: "mail", to: "ann" } : { kind: "call", minutes: 2 },
      owner: roll(2) === 0 ? "bo" : null,
    };
  };
}

/** The flow of a seed without the probes that the compiler refuses. Undefined if it refuses any other step. */
function soundFlow(seed: number, left = new Set<number>()) {
  const flow = randomFlow(seed, left);
  const { diagnostics } = compileFiles({ "agents/flow.yaml": flow });
  const refused = diagnostics.map(({ excerpt }) => Number(/#(\d+)/.exec(excerpt.text)?.[1]));
  if (refused.length === 0) return { flow, refusedProbes: left.size };
  const isBeyondProbes = refused.some((probe) => Number.isNaN(probe) || left.has(probe));
  return isBeyondProbes ? undefined : soundFlow(seed, new Set([...left, ...refused]));
}

test("a flow that builds never meets a type error when it runs", { timeout: 120_000 * SCALE }, async () => {
  const sound = Array.from({ length: 120 * SCALE }, (_, seed) => soundFlow(seed) ?? []).flat();
  expect(sound.length).toBeGreaterThan(50);
  expect(sound.reduce((sum, { refusedProbes }) => sum + refusedProbes, 0)).toBeGreaterThan(200);

  const generated = await loadAgents(Object.fromEntries(sound.map(({ flow }) => [`agents/${flow.name}.yaml`, flow])));
  let returns = 0;
  for (const { flow } of sound) {
    for (let run = 0; run < 12; run++) {
      const agent = generated[`create${flow.name.toUpperCase()}`]({ functions: { fetch: randomFetch(run) } });
      const input = { topic: "a", flag: run % 2 === 0, ...(run % 4 < 2 && { note: "b" }) };
      // A probe that finds no text fails its step.
      const ending = await agent.forward(input, { onEvent: () => {} }).then(
        () => "returned",
        (error) => (["flow-failed", "limit-exceeded"].includes(error.code) ? "failed" : error.message),
      );
      expect(ending, JSON.stringify(flow.steps)).toMatch(/^(returned|failed)$/);
      if (ending === "returned") returns++;
    }
  }
  expect(returns).toBeGreaterThan(sound.length * 4);
});

test("a loop that runs out of passes just after a call fails with limit-exceeded", async () => {
  const loop = [{ break: "flag" }, { function: "fetch", inputs: { fails: false } }];
  const flow = { ...randomFlow(0), steps: [{ max: 2, loop }, { return: { text: "topic" } }] };
  const { createF0 } = await loadAgents({ "agents/flow.yaml": flow });
  const run = createF0({ functions: { fetch: randomFetch(0) } }).forward({ topic: "a", flag: false });
  await expect(run).rejects.toMatchObject({ code: "limit-exceeded" });
});
