import { memoryStore } from "@agentc/core";
import { callStep, finishStep, parallelStep, scriptedModel, spawnStep } from "@agentc/core/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compareProjects } from "../../compiler/reports/breaking/compare.js";
import { schemaChanges } from "../../compiler/reports/breaking/schema-changes.js";
import { validate } from "../../runtime/schema/validate.js";
import { built, compileFiles } from "../compiler/support.js";
import { loadAgents } from "../support/project.js";
import { pauseOf } from "../support/runs.js";
import { baseline, filesOf, MUTATIONS } from "./breaking-mutations.js";

const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);

const OUTPUTS = {
  desk: { reply: "Done", mood: "cross", notes: "private" },
  writer: { draft: "Text", score: 0.5 },
  critic: { verdict: "Fine" },
};
const ask = callStep("askClarification", { question: "Which?" });
const refund = callStep("billing.refund", { order: "A1", amount: 50, why: "late" });
const publish = callStep("publish", { title: "Hello" });
const write = callStep("writer", { brief: "A note", lines: [{ text: "Hi" }] });
const consult = spawnStep("critic", { input: { work: "Text", depth: 2 } });

const PAUSES = {
  approval: { desk: [refund] },
  clarification: { desk: [ask] },
  "approval in an inline child": { desk: [write], writer: [publish] },
  "clarification in an inline child": { desk: [write], writer: [ask] },
  "clarification in a persistent child": { desk: [consult], critic: [ask] },
  "pending finish": { desk: [parallelStep(refund, finishStep(OUTPUTS.desk))] },
  "pending finish in a child": { desk: [write], writer: [parallelStep(publish, finishStep(OUTPUTS.writer))] },
};

const billing = { refund: () => ({ ok: true }) };
const OLD_HOST = { functions: { billing }, agents: { writer: { functions: { publish: () => ({ url: "u" }) } } } };
const NEW_HOST = {
  functions: { billing, money: billing, lookUp() {} },
  agents: { writer: { ...OLD_HOST.agents.writer, approvals: { publish: () => true } } },
};

const before = built(filesOf(baseline())).project;
const old = await loadAgents(filesOf(baseline()));

/** Pauses under the old build at each place, and resumes under the new. Gives how each ended. */
async function resumeAll(next, host) {
  const endings = [];
  for (const scripts of Object.values(PAUSES)) {
    const store = memoryStore();
    const first = old.createDesk({ ...OLD_HOST, store, models: { main: scriptedModel(scripts) } });
    const { requests } = await pauseOf(first.forward({ question: "?" }, { sessionId: "s", context: { tenant: "t" } }));
    const [{ id, kind }] = requests;
    // The model has the tools that its round began with, so it writes the old outputs.
    const finishes = Object.entries(OUTPUTS).map(([name, output]) => [name, () => finishStep(output)]);
    const second = next.createDesk({ ...host, store, models: { main: scriptedModel(Object.fromEntries(finishes)) } });
    const reply = kind === "approval" ? { decisions: { [id]: true } } : { answers: { [id]: "That one" } };
    const ending = await second.resume({ sessionId: "s", ...reply }).then(
      async () => (JSON.stringify((await second.getSession("s")).messages).includes("error-text") ? "erred" : "done"),
      (error) => error.code,
    );
    endings.push(ending);
  }
  return endings;
}

/** What `breaking` says of a project, once the runtime has borne out all that it calls safe. */
async function verdictOn(files) {
  const breaks = new Set(compareProjects(before, built(files).project).flatMap((change) => change.breaks));
  const endings = await resumeAll(await loadAgents(files), breaks.has("bindings") ? NEW_HOST : OLD_HOST);
  // A host that has not caught up with a result's type gets error results, but its sessions go on.
  const allowed = breaks.has("bindings") ? ["done", "erred"] : ["done"];
  if (!breaks.has("sessions")) expect(endings.filter((ending) => !allowed.includes(ending))).toEqual([]);
  expect(endings).not.toContain("missing-handler");
  const refused = endings.includes("definition-changed") ? ["refused"] : [];
  return [...[...breaks].sort(), ...refused].join(" ");
}

test("an unchanged project has no changes, and resumes", async () => {
  expect(compareProjects(before, built(filesOf(baseline())).project)).toEqual([]);
  expect(await verdictOn(filesOf(baseline()))).toBe("");
});

test.each(MUTATIONS)("%s: [%s]", async (_name, verdict, apply) => {
  const project = baseline();
  apply(project);
  expect(compareProjects(before, built(filesOf(project)).project)).not.toEqual([]);
  expect(await verdictOn(filesOf(project))).toBe(verdict);
});

test("any mix of changes that is called safe for sessions resumes", async () => {
  // Mostly harmless changes, or hardly any mix would be called safe.
  const harmless = MUTATIONS.filter(([, verdict]) => !verdict.includes("sessions"));
  const mutation = fc.oneof(
    { weight: 8, arbitrary: fc.constantFrom(...harmless) },
    { weight: 1, arbitrary: fc.constantFrom(...MUTATIONS) },
  );
  let safe = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.uniqueArray(mutation, { minLength: 2, maxLength: 6, selector: ([name]) => name }),
      async (mix) => {
        const project = baseline();
        for (const [, , apply] of mix) apply(project);
        fc.pre(compileFiles(filesOf(project)).project !== undefined);
        if (!(await verdictOn(filesOf(project))).includes("sessions")) safe++;
      },
    ),
    { seed: 6, numRuns: 40 * SCALE },
  );
  expect(safe).toBeGreaterThan(10);
});

test("a schema that is not called narrower takes every value that the old one took", () => {
  const small = fc.integer({ min: 0, max: 2 });
  const keys = fc.constantFrom("a", "b");
  const leaf = fc.oneof(fc.constantFrom("", "a", "ab", 0, 1, 1.5, 2, true, null));
  const record = (model, requiredKeys = ["type"]) => fc.record(model, { requiredKeys, noNullPrototype: true });
  const { schema, value } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 2 }, leaf, fc.array(tie("value"), { maxLength: 2 }), fc.dictionary(keys, tie("value"))),
    schema: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom({}, { type: "boolean" }, { type: "null" }, { type: ["string", "null"] }),
      record({ type: fc.constant("string"), maxLength: small, enum: fc.subarray(["a", "ab"], { minLength: 1 }) }),
      record({ type: fc.constantFrom("number", "integer"), minimum: small, maximum: small }),
      record({ type: fc.constant("array"), items: tie("schema"), minItems: small }),
      record({ anyOf: fc.array(tie("schema"), { minLength: 1, maxLength: 2 }) }, ["anyOf"]),
      record({
        type: fc.constant("object"),
        properties: fc.dictionary(keys, fc.oneof(tie("schema"), fc.boolean())),
        required: fc.subarray(["a", "b"]),
        additionalProperties: fc.oneof(fc.boolean(), tie("schema")),
      }),
    ),
  }));
  const values = fc.sample(value, { seed: 6, numRuns: 150 });
  let compared = 0;
  fc.assert(
    fc.property(schema, schema, (was, is) => {
      if (schemaChanges(was, is).some(({ narrows }) => narrows)) return;
      const stored = values.map((one) => validate(was, one, "caller")).filter(({ ok }) => ok);
      compared += stored.length;
      expect(stored.filter((one) => !validate(is, one.value, "caller").ok)).toEqual([]);
    }),
    { seed: 6, numRuns: 4000 * SCALE },
  );
  expect(compared).toBeGreaterThan(1000);
});
