// The scenario agents on either engine, and the parts of tests that have to run inside the Worker.

import { InputRequiredError } from "@agentc/core";
import { AgentObject, AgentWorkflow, durableAgent } from "@agentc/core/cloudflare";
import { bindAgents } from "../scenarios/bindings.js";
import { serveCall } from "../scenarios/remote.js";

const agentsOf = (env) => bindAgents(env.JOURNAL_URL, { leaseMs: 1000 });

/** Locally, every object and instance shares the Worker's isolate. */
const seen = { objects: new Set<string>(), instances: new Set<string>(), steps: [] as string[] };
const settings = { stepTimeoutMs: 60_000, stepsPerInstance: 500, directoriesAreDown: false, stepsHaveAgents: true };

export class Sessions extends AgentObject {
  agents = Object.values(agentsOf(this.env));
  objects = this.env.SESSIONS;
  workflow = this.env.STEPS;

  startCall(call) {
    seen.objects.add(this.ctx.id.toString());
    return super.startCall(call);
  }

  putListings(listings) {
    if (settings.directoriesAreDown) throw new Error("The directory is overloaded.");
    return super.putListings(listings);
  }

  async inspect() {
    const tables = this.ctx.storage.sql.exec("SELECT 1 FROM sqlite_master WHERE name LIKE 'agentc%'").toArray();
    return { stores: tables.length > 0, alarm: (await this.ctx.storage.getAlarm()) !== null };
  }

  evict() {
    this.ctx.abort("evicted");
  }
}

export class Steps extends AgentWorkflow {
  agents = settings.stepsHaveAgents ? Object.values(agentsOf(this.env)) : [];
  objects = this.env.SESSIONS;
  stepTimeoutMs = settings.stepTimeoutMs;
  stepsPerInstance = settings.stepsPerInstance;

  run(event, steps) {
    seen.instances.add(event.instanceId);
    return super.run(event, {
      do(name, config, work) {
        seen.steps.push(name);
        return steps.do(name, config, work);
      },
    });
  }
}

const task = { task: "Handle order 7" };
const thrownBy = (run) => run.then(undefined, (error) => error);
const eachObject = (env, use) =>
  Promise.all([...seen.objects].map((id) => use(env.SESSIONS.get(env.SESSIONS.idFromString(id)))));
const eachInstance = (env, use) => Promise.all([...seen.instances].map(async (id) => use(await env.STEPS.get(id))));

const probes = {
  /** Forgets what earlier tests touched. */
  reset() {
    seen.objects.clear();
    seen.instances.clear();
    seen.steps.length = 0;
  },
  set: (_, changes) => Object.assign(settings, changes),
  call: ({ agents }, agent, method, ...args) => agents[agent][method](...args),
  objects: ({ env }) => eachObject(env, (stub) => stub.inspect()),
  evict: ({ env }) => eachObject(env, (stub) => stub.evict().catch(() => undefined)),
  steps: () => seen.steps,
  instances: ({ env }) => eachInstance(env, async (instance) => (await instance.status()).status),
  terminate: ({ env }) => eachInstance(env, (instance) => instance.terminate()),

  /** Stops waiting for a run, once its handler has been called and the test has seen that. */
  async stop({ agents: { desk }, env }, how, sessionId) {
    const options = { sessionId: sessionId ?? undefined };
    const ready = () => fetch(`${env.JOURNAL_URL}/tool`, { method: "POST", body: '{"name":"ready"}' });
    if (how === "leave") {
      for await (const event of desk.streamingForward(task, options)) {
        if (event.type === "custom" && (await ready())) return {};
      }
    }
    const controller = new AbortController();
    const reason = new Error("No longer wanted");
    if (how === "early") controller.abort(reason);
    const run = thrownBy(desk.forward(task, { ...options, signal: controller.signal }));
    if (how !== "early") await ready();
    if (how === "vanish") return {};
    if (how === "close") await desk.close();
    else controller.abort(reason);
    const error = await run;
    return { code: error.code, hasReason: error.cause === reason };
  },

  /** Sends what JSON would turn into null, or could not hold. */
  async garbled({ agents: { desk } }, sessionId, id) {
    const calls = [
      desk.forward({ task: "t", attachment: Number.NaN }),
      desk.forward(task, { context: { size: 1n } }),
      desk.resume({ sessionId, decisions: { [id]: { approved: true, reason: 1n } } }),
      desk.getSession(7),
    ];
    return (await Promise.all(calls.map(thrownBy))).map(({ code }) => code);
  },

  async pause({ agents }) {
    const error = await thrownBy(agents.desk.forward(task));
    return { isPause: error instanceof InputRequiredError, hasState: !!error.state, keys: Object.keys(error) };
  },
};

export default {
  async fetch(request, env) {
    const entries = Object.entries(agentsOf(env)).map(([name, agent]) => [name, durableAgent(agent, env.SESSIONS)]);
    const agents = Object.fromEntries(entries);
    const probe = probes[new URL(request.url).pathname.slice(1)];
    if (!probe) return serveCall(request, agents);
    try {
      return Response.json({ value: await probe({ agents, env }, ...(await request.json())) });
    } catch ({ code, message }) {
      return Response.json({ error: { code, message } });
    }
  },
};
