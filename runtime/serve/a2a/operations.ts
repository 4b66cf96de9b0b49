// A2A's operations on one agent, for one caller. Tasks are read from the sessions, so any server can answer for any task.

import {
  type ListTasksRequest,
  type ListTasksResponse,
  type Message,
  Role,
  type SendMessageRequest,
  type StreamResponse,
  type Task,
} from "@a2a-js/sdk";
import {
  PushNotificationNotSupportedError,
  TaskNotCancelableError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import type { PublicEvent } from "../../remote/http.js";
import { errorCode, propertiesOf } from "../../support/unknown.js";
import { type FoundRound, findRound, roundId, roundsOf, sessionIdFor } from "../delegation.js";
import { badRequest, mayNotDecide } from "../errors.js";
import type { Run, ServedAgent } from "../served-agent.js";
import { inputOf, repliesOf } from "./messages.js";
import { listTasks } from "./task-list.js";
import { taskOf, updatesOf } from "./tasks.js";

function hasEnded({ status }: FoundRound): boolean {
  return status !== "running" && status !== "paused";
}

function checkedMessage({ message, configuration }: SendMessageRequest): Message {
  if (configuration?.taskPushNotificationConfig) throw new PushNotificationNotSupportedError();
  if (!message?.messageId || message.parts.length === 0) throw badRequest("A message needs a messageId and a part.");
  if (!/^\P{Cc}{1,200}$/u.test(message.messageId))
    throw badRequest("messageId must be at most 200 printable characters.");
  if (message.role === Role.ROLE_AGENT) throw badRequest("A client's message has the role ROLE_USER.");
  return message;
}

export class Operations {
  private readonly agent: ServedAgent;
  private readonly takesDecisions: boolean;
  private events: AsyncIterableIterator<PublicEvent> | undefined;

  constructor(agent: ServedAgent, takesDecisions: boolean) {
    this.takesDecisions = takesDecisions;
    this.agent = agent;
  }

  async send(request: SendMessageRequest): Promise<Task> {
    const { returnImmediately, historyLength } = request.configuration ?? {};
    const accepted = await this.accept(checkedMessage(request));
    if (!returnImmediately) for await (const _event of await this.eventsOf(accepted));
    return this.get(roundId(accepted), historyLength);
  }

  async *stream(request: SendMessageRequest): AsyncGenerator<StreamResponse, undefined> {
    const accepted = await this.accept(checkedMessage(request));
    const { sessionId, round, input, requestId, startedAt, usage } = await findRound(this.agent, roundId(accepted));
    // However quick the run was, the stream begins with a working task, and its events tell the rest.
    const opened = { sessionId, round, usage, status: "running" as const, requests: [], turns: [], calls: [] };
    const known = { ...(input && { input }), ...(requestId && { requestId }), ...(startedAt && { startedAt }) };
    yield* this.follow({ ...opened, ...known }, accepted, request.configuration?.historyLength);
  }

  async *subscribe(id: string): AsyncGenerator<StreamResponse, undefined> {
    const round = await findRound(this.agent, id);
    if (hasEnded(round)) throw new UnsupportedOperationError("This task has ended. Read it with GetTask.");
    yield* this.follow(round, round);
  }

  /** Stops following the task. It runs on. */
  leave(): void {
    this.events?.return?.().catch(() => undefined);
  }

  async get(id: string, historyLength?: number): Promise<Task> {
    return taskOf(this.agent, await findRound(this.agent, id), historyLength);
  }

  async cancel(id: string): Promise<Task> {
    const found = await findRound(this.agent, id);
    if (!hasEnded(found)) await this.agent.abort(found.sessionId);
    const round = await findRound(this.agent, id);
    if (round.status !== "terminated") throw new TaskNotCancelableError("This task has already ended.");
    return taskOf(this.agent, round);
  }

  list(request: ListTasksRequest): Promise<ListTasksResponse> {
    return listTasks(this.agent, request);
  }

  private async eventsOf(source: Run | FoundRound): Promise<AsyncIterableIterator<PublicEvent>> {
    this.events =
      "events" in source ? source.events() : await this.agent.watch(source.sessionId, { round: source.round });
    return this.events;
  }

  private async *follow(
    round: FoundRound,
    source: Run | FoundRound,
    historyLength?: number,
  ): AsyncGenerator<StreamResponse, undefined> {
    yield { payload: { $case: "task", value: taskOf(this.agent, round, historyLength) } };
    if (round.status === "running") yield* updatesOf(this.agent, round, await this.eventsOf(source));
  }

  /** Commits a message: as a new task, or as the reply to a paused one. A repeated reply gives just its round. */
  private async accept(message: Message): Promise<Run | FoundRound> {
    const { agent } = this;
    const { messageId, taskId, contextId } = message;
    if (taskId) return this.reply(await findRound(agent, taskId), message);
    try {
      const input = inputOf(agent, message);
      const sessionId = contextId || (await sessionIdFor(agent, messageId, input));
      return await agent.start(input, { sessionId, requestId: messageId });
    } catch (error) {
      // A paused session takes no new task, so the message can only be meant for the paused one.
      const session = contextId && (await agent.getSession(contextId, { rounds: { limit: 1 } }));
      const [latest] = session ? roundsOf(session) : [];
      if (
        latest &&
        ((latest.status === "paused" && errorCode(error) !== "request-mismatch") ||
          (await this.hasReply(latest, messageId)))
      )
        return this.reply(latest, message);
      throw error;
    }
  }

  private async reply(round: FoundRound, message: Message): Promise<Run | FoundRound> {
    const { messageId, contextId } = message;
    if (contextId && contextId !== round.sessionId) throw badRequest("This task belongs to another context.");
    // Otherwise a repeated text would answer the next question too.
    if (round.requestId === messageId || (await this.hasReply(round, messageId))) return round;
    if (hasEnded(round)) throw new UnsupportedOperationError("This task has ended. Leave taskId out to begin another.");
    if (round.status === "running")
      throw new UnsupportedOperationError("This task is working, and waits for no input.");
    const replies = repliesOf(round, message);
    if (!this.takesDecisions && Object.keys(replies.decisions ?? {}).length > 0) throw mayNotDecide();
    try {
      return await this.agent.resume(round.sessionId, {
        ...replies,
        requestId: messageId,
        note: { a2aReply: messageId },
      });
    } catch (error) {
      // A copy of this message may have got there first.
      if (await this.hasReply(round, messageId)) return round;
      throw error;
    }
  }

  private async hasReply({ sessionId, round }: FoundRound, messageId: string): Promise<boolean> {
    for await (const event of this.agent.events(sessionId, { round, replies: true, live: false })) {
      if (event.type === "note" && propertiesOf(event.note).a2aReply === messageId) return true;
    }
    return false;
  }
}
