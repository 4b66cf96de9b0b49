// The MCP server of one caller, on any transport: it lists the tools, and takes each call to the end of its round.

import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequiredResult,
  inputRequired,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { InputRequest } from "../../api/sessions.js";
import type { JsonObject } from "../../contract/json.js";
import type { RunResult } from "../../remote/http.js";
import { field, omit } from "../../support/json.js";
import { clip } from "../../support/text.js";
import { errorCode, propertiesOf } from "../../support/unknown.js";
import { findRound, progressOf, roundId, sessionIdFor } from "../delegation.js";
import { badRequest, checkedValue, failureResponse, type HttpError, mayNotDecide } from "../errors.js";
import type { Replies, Run, ServedAgent } from "../served-agent.js";
import { DISMISSED, formOf, readForms, takesForms } from "./elicitation.js";
import {
  type AgentTools,
  completedResult,
  failedResult,
  listTools,
  META,
  pausedResult,
  resumeSchema,
  toolsOf,
} from "./tools.js";

/** A request that a call puts to a 2025 client. */
export interface OpenForm {
  readonly server: Server;
  readonly context: ServerContext;
  readonly agent: ServedAgent;
  readonly roundId: string;
  readonly request: InputRequest;
  /** Aborted once nobody waits for the response. */
  readonly signal: AbortSignal;
}

/** Who is calling, and over what. */
export interface McpCaller {
  readonly agents: readonly ServedAgent[];
  readonly canApprove: boolean;
  readonly modelDecides: boolean;
  explain(error: unknown): HttpError;
  /** Calls `cancel` if the client cancels this request, until the result is called. */
  onCancel(context: ServerContext, cancel: () => void): () => void;
  /** How to send a form to a 2025 client and get its response, if that client takes forms. */
  formSender(server: Server): ((form: OpenForm) => Promise<unknown>) | undefined;
}

type ToolResult = CallToolResult | InputRequiredResult;

/** How a round ended or paused. */
type Outcome = RunResult & { readonly round: number };

function optionalText(name: string, value: unknown): string | undefined {
  // Models that must fill every argument send these for none.
  if (value === undefined || value === null || value === "") return undefined;
  if (typeof value === "string") return value;
  throw badRequest(`${name} must be text.`);
}

/** One `tools/call` request. */
class ToolCall {
  private readonly caller: McpCaller;
  private readonly tools: AgentTools;
  private readonly agent: ServedAgent;
  private readonly context: ServerContext;
  private readonly server: Server;
  private progress = 0;

  constructor(caller: McpCaller, tools: AgentTools, context: ServerContext, server: Server) {
    this.caller = caller;
    this.tools = tools;
    this.agent = tools.agent;
    this.context = context;
    this.server = server;
  }

  async run(name: string, args: JsonObject): Promise<ToolResult> {
    const { requestState, inputResponses } = this.context.mcpReq;
    try {
      const state = requestState();
      if (typeof state === "string") return await this.submit(await this.outcomeOfState(state), inputResponses);
      return await this.resultFor(
        await this.follow(await (name === this.agent.name ? this.start(args) : this.resume(args))),
      );
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      return failedResult(this.tools, this.caller.explain(error).body);
    }
  }

  private async start(args: JsonObject): Promise<Run> {
    const { sessionKey } = this.tools;
    const input = omit(args, [sessionKey]);
    const requestId = optionalText(`${META}requestId`, this.context.mcpReq._meta?.[`${META}requestId`]);
    const sessionId =
      optionalText(sessionKey, field(args, sessionKey)) ??
      (requestId && (await sessionIdFor(this.agent, requestId, input)));
    return this.agent.start(input, { sessionId, requestId });
  }

  private resume(args: JsonObject): Promise<Run> {
    const checked = checkedValue(resumeSchema(true), args, "invalid-request", "The call");
    const { sessionId, ...replies } = checked as Pick<Replies, "answers" | "decisions"> & { sessionId: string };
    if (!this.tools.takesDecisions && Object.keys(replies.decisions ?? {}).length > 0) {
      throw mayNotDecide();
    }
    return this.agent.resume(sessionId, replies);
  }

  /** The client can change `requestState`, so that only names a round, which is looked up in the caller's scope. */
  private outcomeOfState(state: string): Promise<Outcome> {
    return this.outcomeOf(state.slice(state.indexOf("/") + 1)).catch((error: unknown) => {
      if (errorCode(error) !== "session-not-found") throw error;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, "This requestState names no call of yours.");
    });
  }

  /** The outcome of the round with this id. If that is running, it waits for it once. */
  private async outcomeOf(id: string, mayWait = true): Promise<Outcome> {
    const { sessionId, round, status, output = {}, error, requests } = await findRound(this.agent, id);
    if (status === "completed") return { status, sessionId, round, output };
    if (status === "paused") return { status, sessionId, round, requests: [...requests] };
    if (status !== "running") throw failureResponse(error ?? { code: "aborted", message: "" }, sessionId);
    if (!mayWait) throw failureResponse({ code: "session-busy", message: "" }, sessionId);
    for await (const _event of await this.agent.watch(sessionId, { round }));
    return this.outcomeOf(id, false);
  }

  /** Waits for a run to end or pause. Meanwhile it reports progress, and aborts the run if the call is cancelled. */
  private async follow(run: Run): Promise<Outcome> {
    const { caller, context } = this;
    const abort = (): void => void this.agent.abort(run.sessionId).catch(caller.explain);
    const stopListening = caller.onCancel(context, abort);
    try {
      await this.reportProgress(run);
      return { ...(await run.result()), round: run.round };
    } finally {
      stopListening();
    }
  }

  private async reportProgress(run: Run): Promise<void> {
    const { _meta, notify, signal } = this.context.mcpReq;
    const progressToken = _meta?.progressToken;
    if (progressToken === undefined) return;
    for await (const event of run.events()) {
      const message = event.type === "turn-start" ? `Turn ${event.turn}` : progressOf(event);
      if (signal.aborted) return;
      if (message === undefined) continue;
      const params = { progressToken, progress: ++this.progress, message };
      // A client that has gone misses only the notice.
      await notify({ method: "notifications/progress", params }).catch(() => undefined);
    }
  }

  /** The requests that this caller has the right to reply to. */
  private askable(requests: readonly InputRequest[]): InputRequest[] {
    return requests.filter(({ kind }) => kind === "clarification" || this.caller.canApprove);
  }

  /**
   * The result for an outcome. A pause is first put to the client's user, where that is possible and allowed. In the 2026
   * protocol the call returns the forms, and the client calls again. In that of 2025 the server sends them, and waits.
   */
  private async resultFor(outcome: Outcome, mayAsk = true): Promise<ToolResult> {
    if (outcome.status === "completed") return completedResult(this.tools, outcome.sessionId, outcome.output);
    const { caller, server, context } = this;
    const asked = mayAsk ? this.askable(outcome.requests) : [];
    const [request] = asked;
    if (request && takesForms(propertiesOf(context.mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY])) {
      const forms = asked.map((one) => [one.id, inputRequired.elicit(formOf(one))]);
      // The first part only makes each state differ from the last, which a client takes for progress.
      const requestState = `${crypto.randomUUID()}/${roundId(outcome)}`;
      return inputRequired({ inputRequests: Object.fromEntries(forms), requestState });
    }
    const send = caller.formSender(server);
    if (!request || !send) return pausedResult(this.tools, outcome.sessionId, outcome.requests);
    const cancelled = new AbortController();
    const stopListening = caller.onCancel(context, () => cancelled.abort());
    const signal = AbortSignal.any([context.mcpReq.signal, cancelled.signal]);
    const form = { server, context, agent: this.agent, roundId: roundId(outcome), request, signal };
    const response = await send(form).catch(() => DISMISSED);
    stopListening();
    // Read again, since someone else may have replied while the form was open.
    return this.submit(await this.outcomeOf(form.roundId), { [request.id]: response });
  }

  /** Resumes a paused round with the forms that were filled in. */
  private async submit(outcome: Outcome, responses: Record<string, unknown> | undefined): Promise<ToolResult> {
    if (outcome.status === "completed") return this.resultFor(outcome);
    const { sessionId, requests } = outcome;
    const { replies, isEmpty, wasDismissed } = readForms(this.askable(requests), responses);
    if (isEmpty) return this.resultFor(outcome, !wasDismissed);
    let run: Run;
    try {
      run = await this.agent.resume(sessionId, replies);
    } catch (error) {
      const { code, message } = this.caller.explain(error);
      if (code === "invalid-answer") return pausedResult(this.tools, sessionId, requests, message);
      throw error;
    }
    return this.resultFor(await this.follow(run), !wasDismissed);
  }
}

export function createServer(caller: McpCaller): Server {
  const all = toolsOf(caller.agents, caller.canApprove && caller.modelDecides);
  const server = new Server({ name: "agentc", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools: all.flatMap(listTools) }));
  server.setRequestHandler("tools/call", ({ params: { name, arguments: args = {} } }, context) => {
    const tools = all.find(({ agent, resumeName }) => name === agent.name || name === resumeName);
    if (!tools) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${clip(name, 100)}.`);
    return new ToolCall(caller, tools, context, server).run(name, args as JsonObject);
  });
  return server;
}
