import { describe } from "vitest";
import { describeScenarios } from "../scenarios/suite.js";
import { openWorker } from "./driver.js";
import { objectScenarios } from "./object-scenarios.js";

describeScenarios("Durable Objects", { open: openWorker, survives: "sessions" }, (stage) => {
  describe("objects", () => objectScenarios(stage));
});
