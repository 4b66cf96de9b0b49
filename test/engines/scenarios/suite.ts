import { describe } from "vitest";
import { attachingScenarios, crashedAttachingScenarios } from "./attaching.js";
import { compactionScenarios } from "./compaction.js";
import { crashScenarios, deployScenarios, forgetfulScenarios } from "./crashes.js";
import type { Driver, HostUnderTest } from "./driver.js";
import { crashedEffectScenarios, effectScenarios } from "./effects.js";
import { crashedFlowScenarios, flowScenarios } from "./flows.js";
import { type Stage, useHost } from "./helpers.js";
import { persistentScenarios } from "./persistent.js";
import { runScenarios } from "./runs.js";

/** The scenarios that every host passes. `own` adds tests that share the running host, and leave it on release `first`. */
export function describeScenarios<Of extends Driver>(
  name: string,
  { open, survives }: HostUnderTest<Of>,
  own?: (stage: Stage<Of>) => void,
) {
  describe(name, () => {
    const stage = useHost(open);
    describe("runs", () => runScenarios(stage));
    describe("persistent agents", () => persistentScenarios(stage));
    describe("effects", () => {
      effectScenarios(stage);
      if (survives !== "nothing") crashedEffectScenarios(stage, survives);
    });
    describe("flows", () => {
      flowScenarios(stage);
      if (survives !== "nothing") crashedFlowScenarios(stage, survives);
    });
    describe("attaching", () => {
      attachingScenarios(stage);
      if (survives !== "nothing") crashedAttachingScenarios(stage, survives);
    });
    describe("crashes", () => (survives === "nothing" ? forgetfulScenarios(stage) : crashScenarios(stage, survives)));
    describe("compaction", () => compactionScenarios(stage, survives));
    own?.(stage);
    if (survives !== "nothing") describe("deploys", () => deployScenarios(stage));
  });
}
