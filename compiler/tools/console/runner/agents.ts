// The agent objects behind the console. Each is made when it is first needed, once for each mode.

import { randomBytes } from "node:crypto";
import path from "node:path";
import type { ModelResponse } from "../../../../runtime/api/models.js";
import type { Middleware, RunContext } from "../../../../runtime/api/options.js";
import { redact, secretsIn, spellings } from "../../../../runtime/contract/credentials.js";
import type { AgentDefinition, Environment } from "../../../../runtime/contract/definition.js";
import { expandEnvironment } from "../../../../runtime/contract/environment.js";
import type { JsonObject } from "../../../../runtime/contract/json.js";
import { TIERS } from "../../../../runtime/contract/tiers.js";
import { rootOf } from "../../../../runtime/core/state.js";
import type { RootOptions } from "../../../../runtime/effects/bindings.js";
import { bindingsOf } from "../../../../runtime/effects/bindings.js";
import type { UntypedAgent } from "../../../../runtime/remote/remote-agent.js";
import type { RequestHandler } from "../../../../runtime/serve/api.js";
import { createHandler } from "../../../../runtime/serve/index.js";
import { sqliteStore } from "../../../../runtime/stores/sqlite.js";
import { sleep } from "../../../../runtime/support/async.js";
import { shorten } from "../../../../runtime/support/text.js";
import { describeError, propertiesOf } from "../../../../runtime/support/unknown.js";
import { scriptedModel } from "../../../../runtime/testing/index.js";
import type { Project } from "../../../model/ir.js";
import { type BoundAgents, bindAgents } from "../../project/execution/bind.js";
import type { LoadedCode } from "../../project/execution/bundle.js";
import { withOptions } from "../../project/execution/host-options.js";
import { namedAgent } from "../../project/load.js";
import { SCOPE } from "../../server/local-server.js";
import type { RunnableCase } from "../../test-runner/cases.js";
import { runCase } from "../../test-runner/run-case.js";
import { listedSupplies } from "../../test-runner/supplies.js";
import { type Finding, findings } from "../../test-runner/verdict.js";
import { consoleFolder, storeFile } from "../folder.js";
import { MAX_BODY_BYTES, notFound } from "../http.js";
import type { Mode, ModelPrompt, SessionInfo } from "../protocol.js";
import { type Hide, Journal, safeJson } from "./journal.js";
import { SESSION_ID_LENGTH, sessionOf, Turns } from "./turns.js";

/** Short, so that the next runner soon takes over from one that was killed. */
const LEASE_MS = 3000;
const CASE_TIMEOUT_MS = 30_000;
/** A replay waits this long at each of its first model calls, so that a person can follow it. */
const REPLAY_PAUSE_MS = 250;
const PAUSED_CALLS = 12;

/** An agent object that can at least read sessions. It has a `handler` if it can run them, and otherwise a `problem`. */
export interface OpenAgent {
  readonly agent: UntypedAgent;
  handler?: RequestHandler;
  /** The latest error whose text the handler kept from its client. */
  hiddenError?: unknown;
  readonly problem?: string;
}

type Store = ReturnType<typeof sqliteStore>;
type ModelCaller = (shown: ModelPrompt, ctx: RunContext) => Promise<ModelResponse>;

/** The context of each request that is on its way to a handler. */
export const CONTEXTS: WeakMap<Request, JsonObject> = new WeakMap();

export class Agents {
  readonly journal: Journal;
  readonly turns: Turns;
  /** The replays that this process is running. */
  readonly replays: Map<string, Promise<void>> = new Map();
  readonly changed: (session: string) => void;
  readonly #root: string;
  readonly #project: Project;
  readonly #code: LoadedCode;
  readonly #stores = new Map<Mode, Store>();
  readonly #opened = new Map<string, Promise<OpenAgent>>();
  readonly #bound: BoundAgents[] = [];

  constructor(root: string, project: Project, code: LoadedCode, changed: (session: string) => void) {
    this.#root = root;
    this.#project = project;
    this.#code = code;
    this.changed = changed;
    this.journal = new Journal(path.join(consoleFolder(root), "journal.db"));
    this.turns = new Turns(changed);
  }

  store(mode: Mode): Store {
    const store = this.#stores.get(mode) ?? sqliteStore(storeFile(this.#root, mode));
    this.#stores.set(mode, store);
    return store;
  }

  has(name: string): boolean {
    return this.#project.agents.has(name);
  }

  definition(name: string): AgentDefinition {
    const found = this.#code.definitions.find((definition) => definition.name === name);
    if (!found) throw notFound("agent");
    return found;
  }

  open(name: string, mode: Mode): Promise<OpenAgent> {
    const key = `${mode}/${name}`;
    const opened = this.#opened.get(key) ?? this.#open(this.definition(name), mode);
    this.#opened.set(key, opened);
    return opened;
  }

  create(given: Omit<SessionInfo, "id">): SessionInfo {
    const title = shorten(this.#hider(process.env)(given.title), 120);
    const info = { ...given, title, id: randomBytes(SESSION_ID_LENGTH / 2).toString("hex") };
    this.journal.save(info);
    return info;
  }

  async test(test: RunnableCase): Promise<Finding[]> {
    return findings(test, await runCase(test, this.definition(test.agent), CASE_TIMEOUT_MS, listedSupplies(test)));
  }

  /** Starts a case as `agentc test` runs it, but in a stored session. Resolves once that session exists. */
  async replay(test: RunnableCase): Promise<SessionInfo> {
    const definition = this.definition(test.agent);
    const info = this.create({ agent: test.agent, mode: "replay", title: test.name, context: test.context });
    let calls = 0;
    const pace: Middleware = {
      async wrapModelCall(_request, next) {
        if (calls++ < PAUSED_CALLS) await sleep(REPLAY_PAUSE_MS);
        return next();
      },
    };
    const store = this.store("replay");
    const options = { store, sharedMiddlewares: [this.#journaling(this.#hider(process.env)), pace] };
    const running = runCase(test, definition, CASE_TIMEOUT_MS, listedSupplies(test), {
      sessionId: info.id,
      scope: SCOPE,
      options,
    })
      .then(
        (outcome) => findings(test, outcome),
        (error: unknown) => [{ title: describeError(error) }],
      )
      .then((found) => {
        if (this.journal.session(info.id)) this.journal.save({ ...info, findings: found });
        this.replays.delete(info.id);
        this.changed(info.id);
      });
    this.replays.set(info.id, running);
    const { agent } = await this.open(test.agent, "replay");
    while (this.replays.has(info.id) && !(await agent.getSession(info.id, { scope: SCOPE }))) await sleep(10);
    return this.journal.session(info.id) ?? info;
  }

  async close(allowedMs: number): Promise<void> {
    const began = Date.now();
    await Promise.race([Promise.all(this.replays.values()), sleep(allowedMs)]);
    // The page talks to the next runner by now, so a call that waits for a person here would never end.
    const graceMs = this.turns.hasWaitingFunction ? 0 : Math.max(0, began + allowedMs - Date.now());
    await Promise.all(this.#bound.map((bound) => bound.close({ graceMs })));
    await Promise.all([...this.#stores.values()].map((store) => store.close()));
    this.journal.close();
  }

  async #open(definition: AgentDefinition, mode: Mode): Promise<OpenAgent> {
    const reader = async (problem: string): Promise<OpenAgent> => ({
      agent: await this.#bind(definition, mode, false),
      problem,
    });
    // Carrying a replay on would run real handlers where its case has stubs.
    if (mode === "replay") return reader("A replay cannot be continued.");
    try {
      const agent = await this.#bind(definition, mode, mode === "live");
      const opened: OpenAgent = { agent };
      opened.handler = createHandler({
        agents: [agent],
        auth: (request) => ({ scope: SCOPE, context: CONTEXTS.get(request), canApprove: true, by: "console" }),
        maxBodyBytes: MAX_BODY_BYTES,
        onError: (error) => {
          opened.hiddenError = error;
        },
      });
      return opened;
    } catch (error) {
      return reader(describeError(error));
    }
  }

  async #bind(definition: AgentDefinition, mode: Mode, isLive: boolean): Promise<UntypedAgent> {
    const store = this.store(mode);
    const bound = await bindAgents(this.#root, this.#project, {
      names: [definition.name],
      code: { ...this.#code, definitions: [definition] },
      openStore: () => store,
      forwardsAll: true,
      // A person needs more time than a handler, and can be asked again after a rebuild.
      standIn: ({ timeoutMs: _timeoutMs, ...entry }) => ({
        ...entry,
        idempotent: true,
        handler: (args: JsonObject, ctx: RunContext) => this.turns.askAsFunction(entry, args, ctx),
      }),
      adjust: (options) => withOptions(this.#observed(definition, options, isLive), { store, leaseMs: LEASE_MS }),
    });
    this.#bound.push(bound);
    const [first] = bound.agents;
    if (!first) throw notFound("agent");
    bindingsOf(first.agent).onWarning = (state, event) => {
      const { sessionId = "", round } = rootOf(state);
      const message = this.#hider(process.env)(event.message);
      this.journal.addWarning(sessionId, round, { after: state.session.totals.events, event: { ...event, message } });
    };
    return first.agent;
  }

  /** Options whose model calls are recorded inside all of the host's middleware, as the model gets them. */
  #observed({ name, presets = {} }: AgentDefinition, options: RootOptions, isLive: boolean): RootOptions {
    const hide = this.#hider((options.env ?? process.env) as Environment);
    const journaling = this.#journaling(hide, isLive ? undefined : (shown, ctx) => this.turns.askAsModel(shown, ctx));
    const observe = (own: RootOptions): RootOptions =>
      withOptions(own, { middlewares: [...(own.middlewares ?? []), journaling] });
    const { descendants } = namedAgent(this.#project, name);
    const given = propertiesOf(options.agents);
    const declared = new Set([name, ...descendants]);
    // An agent from `requestAgents` has options of its own, so only a shared middleware reaches it.
    const forRequested: Middleware = {
      wrapModelCall: (request, next, ctx) =>
        declared.has(ctx.agent) ? next() : (journaling.wrapModelCall?.(request, next, ctx) ?? next()),
    };
    // A scripted model has the price of the preset that it replaces. A limit on cost needs one in any case.
    const price = options.limits?.cost === undefined ? {} : { price: { input: 0, output: 0 } };
    const person = { model: { ...scriptedModel({}), modelId: "you" }, ...price };
    const names = [...TIERS, ...Object.keys({ ...presets, ...options.models })];
    return withOptions(observe(options), {
      agents: {
        ...given,
        ...Object.fromEntries(descendants.map((child) => [child, observe(propertiesOf(given[child]))])),
      },
      sharedMiddlewares: [...(options.sharedMiddlewares ?? []), forRequested],
      ...(!isLive && { models: Object.fromEntries(names.map((model) => [model, person])) }),
    });
  }

  /** Hides the environment's credentials, and whatever a preset reads from it. */
  #hider(env: Environment): Hide {
    const { secrets } = expandEnvironment(
      this.#project.presets.map(({ connection, settings }) => ({ connection, settings })),
      env,
    );
    const all = [...secrets.flatMap(spellings), ...secretsIn(env)];
    return (text) => redact(text, all);
  }

  /** Writes each model call to the journal. `answer` replies in the model's place. */
  #journaling(hide: Hide, answer?: ModelCaller): Middleware {
    return {
      wrapModelCall: async (request, next, ctx) => {
        const { prompt, tools, abortSignal: _signal, headers: _headers, ...settings } = request;
        const asked = { prompt, tools, settings: settings as JsonObject };
        const session = sessionOf(ctx);
        const thread = ctx.idempotencyKey.slice(0, ctx.idempotencyKey.lastIndexOf("."));
        const span = { kind: "model", name: ctx.agent, path: ctx.path, thread, startedAt: Date.now() } as const;
        const end = this.journal.begin(session, span, asked, hide);
        this.changed(session);
        try {
          const response = await (answer ? answer(JSON.parse(safeJson(asked, hide)), ctx) : next());
          const { inputTokens, outputTokens } = response.usage ?? {};
          end(
            { endedAt: Date.now(), inputTokens: inputTokens?.total, outputTokens: outputTokens?.total },
            response.content,
          );
          return response;
        } catch (error) {
          end({ endedAt: Date.now(), error: ctx.signal.aborted ? "The call was interrupted." : describeError(error) });
          throw error;
        } finally {
          this.changed(session);
        }
      },
    };
  }
}
