// Runs one case on the real runtime, with a scripted model and stubs, and gives what happened for the verdict.

import type {
  AgentDefinition,
  FunctionDefinition,
  HostFunctionDefinition,
} from "../../../runtime/contract/definition.js";
import type { JsonObject, JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import { dottedName } from "../../../runtime/contract/names.js";
import { TIERS } from "../../../runtime/contract/tiers.js";
import type { Agent, AgentEvent, InputRequest, RunContext } from "../../../runtime/index.js";
import { sleep, withDeadline } from "../../../runtime/support/async.js";
import { describeError, errorCode } from "../../../runtime/support/unknown.js";
import type { ScriptedModel } from "../../../runtime/testing/index.js";
import { quote } from "../../diagnostics/wording.js";
import { loadCore, loadTestingKit } from "../project/execution/runtime.js";
import { forCommandLine } from "../project/execution/set-up.js";
import { openRequests, type Replies, resumeOptions } from "../terminal/requests.js";
import { stubOutcome, type TestCase, typedResult } from "./cases.js";
import { oneAtATime } from "./flow-cases.js";
import { type LoggedCall, type LoggedMessage, RunLog } from "./run-log.js";
import { storedCalls } from "./stored-calls.js";
import type { Supplies } from "./supplies.js";
import { pinToday } from "./today.js";

/** What happened in one case. */
export interface CaseOutcome {
  readonly ending: { readonly output: JsonObject } | { readonly code: string; readonly message: string };
  /** In order, and then the calls of built-in tools that failed. */
  readonly calls: readonly LoggedCall[];
  readonly steps: readonly LoggedCall[];
  readonly messages: readonly LoggedMessage[];
  /** The calls whose failure the case itself arranged, or that `mismatches` covers. */
  readonly excused: ReadonlySet<string>;
  /** Where the run did not match the case's replies, stubs, answers or decisions. */
  readonly mismatches: readonly string[];
  /** Every error result that a model read. */
  readonly errorsRead: readonly { readonly reader: string; readonly text: string }[];
}

type TestedAgent = Agent<JsonObject, JsonObject, JsonObject>;

type Given = Pick<TestCase, "input" | "context" | "today" | "error">;

type SessionName = Omit<CaseSession, "options">;

/** The session in which a case runs. The console gives one with a store, so that its page can show the run. */
export interface CaseSession {
  readonly sessionId: string;
  readonly scope?: string;
  /** Added to the agent's options, such as a `store`. */
  readonly options?: object;
}

/** Runs one case. Every model is the scripted one and every source's tool a stub, so nothing outside is reached. */
export async function runCase(
  test: Given,
  definition: AgentDefinition,
  timeoutMs: number,
  supplies: Supplies,
  { options, ...session }: CaseSession = { sessionId: "test" },
): Promise<CaseOutcome> {
  const [{ createAgent }, { scriptedModel }] = await Promise.all([loadCore(), loadTestingKit()]);
  const model = scriptedModel(supplies.scripts);
  const models = Object.fromEntries([...TIERS, ...Object.keys(definition.presets ?? {})].map((name) => [name, model]));
  const run = new CaseRun(test, supplies, definition);
  const stubbed = forCommandLine(definition, {
    forwardsAll: true,
    replace: { entry: (entry, owner) => ({ ...run.stubbed(entry, owner) }), steps: oneAtATime },
  });
  if (test.today !== undefined) pinToday(stubbed, test.today);
  const agent: TestedAgent = createAgent(stubbed, { ...options, models, env: {} });
  const timeout = new AbortController();
  const ended = run.drive(agent, session, timeout.signal).then(
    (output) => ({ output }),
    (error: unknown) =>
      timeout.signal.aborted
        ? { code: "timeout", message: `The case was stopped after ${timeoutMs} ms. --timeout allows more.` }
        : { code: String(errorCode(error)), message: run.withoutIds(describeError(error)) },
  );
  await withDeadline<unknown>(ended, timeoutMs, () => timeout.abort());
  const ending = await ended;
  const { sessionId, ...scope } = session;
  run.log.complete(await storedCalls(definition, sessionId, (id) => agent.getSession(id, scope)));
  await agent.close();
  const mismatches = [...new Set([...run.mismatches, ...scriptMismatches(model), ...supplies.leftovers()])];
  const { calls, steps, messages } = run.log;
  return { ending, calls, steps, messages, excused: run.excused, mismatches, errorsRead: errorsRead(model) };
}

/** Waits until no child is running, so that a background child can use up its scripted replies. */
async function childrenAtRest(
  agent: TestedAgent,
  { sessionId, ...scope }: SessionName,
  signal: AbortSignal,
): Promise<void> {
  let session = await agent.getSession(sessionId, scope);
  while (session?.status === "running") {
    await sleep(5);
    signal.throwIfAborted();
    session = await agent.getSession(sessionId, scope);
  }
  for (const child of session?.children ?? [])
    await childrenAtRest(agent, { ...scope, sessionId: child.sessionId }, signal);
}

function scriptMismatches(model: ScriptedModel): string[] {
  try {
    model.assertDone();
    return [];
  } catch (error) {
    return describeError(error).split("\n");
  }
}

function errorsRead({ requests }: ScriptedModel): CaseOutcome["errorsRead"] {
  return requests.flatMap(({ name: reader, prompt }) => {
    const results = prompt.findLast((message) => message.role === "tool")?.content ?? [];
    return results.flatMap(({ output }) => (output.type === "error-text" ? [{ reader, text: output.value }] : []));
  });
}

/** A host function that takes the place of a function, a source's tool or a whole child. */
export function withHandler(
  entry: Exclude<FunctionDefinition, { kind: "sandbox" }>,
  owner: AgentDefinition,
  standIn: (args: JsonObject, ctx: RunContext) => JsonValue,
): HostFunctionDefinition {
  const type = entry.kind === "source" ? undefined : (entry.kind === "agent" ? entry.agent : entry).output;
  const handler: typeof standIn = (args, ctx) => typedResult(standIn(args, ctx), type ?? {});
  if (entry.kind !== "agent") return { ...entry, kind: "host", handler };
  const { agent, ...callable } = entry;
  const { input, output, internal = [] } = agent;
  // A step's `retries` repeat an agent that has not acted, and a function only if it is idempotent.
  return { ...callable, kind: "host", input, output, internal, handler, ...(owner.steps && { idempotent: true }) };
}

/** Plays the host and the person for one case. */
class CaseRun {
  readonly log: RunLog;
  readonly excused = new Set<string>();
  readonly mismatches: string[] = [];
  readonly #test: Given;
  readonly #supplies: Supplies;
  readonly #requests: InputRequest[] = [];

  constructor(test: Given, supplies: Supplies, definition: AgentDefinition) {
    this.log = new RunLog(definition);
    this.#test = test;
    this.#supplies = supplies;
  }

  stubbed(entry: FunctionDefinition, owner: AgentDefinition): FunctionDefinition {
    if (entry.kind === "sandbox") return entry;
    const name = dottedName(entry);
    const stub = this.#supplies.stub(owner.name, name);
    const runsItself = entry.kind === "source" && "load" in entry.source && !entry.source.needsHandler;
    if (!stub && (runsItself || entry.kind === "agent" || (entry.kind === "host" && entry.handler))) return entry;
    const handler = (args: JsonObject, { idempotencyKey, path }: RunContext): JsonValue => {
      const result = stub?.(args, path);
      const lack = stub
        ? "was called more often than its stub has results"
        : "was called, and needs an entry in `stubs`";
      if (result === undefined) this.mismatches.push(`${quote(name)} ${lack}.`);
      const outcome = result === undefined ? { error: "There is no stub for this call." } : stubOutcome(result);
      if ("result" in outcome) return outcome.result;
      this.excused.add(idempotencyKey);
      throw new Error(outcome.error);
    };
    return withHandler(entry, owner, handler);
  }

  async drive(agent: TestedAgent, session: SessionName, signal: AbortSignal): Promise<JsonObject> {
    const { input, context } = this.#test;
    const options = { ...session, signal, onEvent: (event: AgentEvent) => this.log.add(event) };
    for (let round = agent.forward(input, { ...options, context }); ; ) {
      try {
        const output = await round;
        await childrenAtRest(agent, session, signal);
        return output;
      } catch (error) {
        const requests = openRequests(error);
        const replies = requests && this.#reply(requests);
        if (!replies) throw error;
        round = agent.resume({ ...options, ...resumeOptions(replies) });
      }
    }
  }

  /** Replaces a request's id in a message with its question or function, which is how a test file refers to it. */
  withoutIds(message: string): string {
    const request = this.#requests.find(({ id }) => message.includes(id));
    if (!request) return message;
    return message.replace(request.id, () => (request.kind === "clarification" ? request.question : request.function));
  }

  /** The case's replies to open requests. Undefined when it has none. */
  #reply(requests: readonly InputRequest[]): Replies | undefined {
    const replies: Replies = { answers: {}, decisions: {} };
    const unanswered: string[] = [];
    this.#requests.push(...requests);
    for (const request of requests) {
      const isQuestion = request.kind === "clarification";
      const reply = this.#supplies.reply(request);
      if (reply === undefined) {
        unanswered.push(
          isQuestion
            ? `The question ${quote(request.question)} needs an entry in \`answers\`.`
            : `${quote(request.function)} needs an entry in \`decisions\` (${request.kind}).`,
        );
        continue;
      }
      replies[isQuestion ? "answers" : "decisions"][request.id] = reply;
      const fails = reply === false || (isObject(reply) && (reply.approved === false || "error" in reply));
      if (!isQuestion && fails) this.excused.add(request.idempotencyKey);
    }
    if (unanswered.length < requests.length) return replies;
    if (this.#test.error !== "input-required") this.mismatches.push(...unanswered);
    return undefined;
  }
}
