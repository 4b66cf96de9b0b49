// Calls run as the steps of a Workflow if there is a binding `STEPS`, and otherwise in the object.

import { AgentObject, AgentWorkflow, durableAgent } from "@agentc/core/cloudflare";
import * as generated from "scenario-agents";
import { serveCall } from "../../engines/scenarios/remote.js";
import { bindAgents, Journal } from "../bindings.js";

/** Locally, every object and instance shares the Worker's isolate. */
let journal: Journal;
let instancesStart = true;

function agentsOf(env) {
  journal ??= new Journal(env.FREEZING === "true");
  return bindAgents(generated, journal);
}

export class Sessions extends AgentObject {
  agents = Object.values(agentsOf(this.env));
  objects = this.env.SESSIONS;
  workflow = this.env.STEPS;
}

export class Steps extends AgentWorkflow {
  agents = Object.values(agentsOf(this.env));
  objects = this.env.SESSIONS;

  async run(event, steps) {
    while (!instancesStart) await scheduler.wait(1000);
    return super.run(event, steps);
  }
}

export default {
  fetch(request, env) {
    if (new URL(request.url).pathname === "/stop-workers") {
      instancesStart = false;
      return new Response();
    }
    const { lead, brief } = agentsOf(env);
    const agents = { lead: durableAgent(lead, env.SESSIONS), brief: durableAgent(brief, env.SESSIONS) };
    return serveCall(request, { ...agents, journal });
  },
};
