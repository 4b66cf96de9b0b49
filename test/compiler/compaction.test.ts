import { expect, test } from "vitest";
import { createProject, loadAgents } from "../support/project.js";

const files = {
  "agents/base.yaml": { name: "base", signature: "a -> b", compaction: { model: "main", instructions: "Keep dates." } },
  "agents/heir.yaml": { name: "heir", extends: "base" },
  "agents/off.yaml": { name: "off", extends: "base", compaction: false },
  "agents/on.yaml": { name: "on", extends: "off", compaction: true },
};

test("`compaction` is inherited whole, and `false` leaves its code out", async () => {
  const { heirDefinition: heir, offDefinition: off, onDefinition: on } = await loadAgents(files);
  expect([heir.compaction, off.compaction, on.compaction]).toEqual([
    files["agents/base.yaml"].compaction,
    false,
    undefined,
  ]);
  expect([heir, off, on].map(({ features }) => features.some((feature) => feature.aroundModel))).toEqual([
    true,
    false,
    true,
  ]);
});

test("`inspect` says who writes summaries, and how", () => {
  const project = createProject(files);
  expect(project.agentc(["inspect", "heir"]).stdout).toContain(
    "Compaction: on, with summaries by main\n    Keep dates.\n",
  );
  expect(project.agentc(["inspect", "off"]).stdout).toContain("Compaction: off");
});

test.each([
  [{ compaction: { model: "utilty" } }, /unknown-model.*utility/s],
  [{ compaction: { instruction: "x" } }, /unknown-key.*instructions/s],
  [{ limits: { cost: 1 } }, /unknown-key.*option of the agent's factory/s],
  [{ compaction: false, steps: [{ return: { b: "a" } }] }, /compaction.*Move it to an agent/s],
])("%j is refused", (keys, expected) => {
  const { stdout, stderr } = createProject({ "agents/a.yaml": { name: "a", signature: "a -> b", ...keys } }).agentc([
    "check",
  ]);
  expect(stdout + stderr).toMatch(expected);
});
