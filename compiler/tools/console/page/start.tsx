// Starting a session: choose who plays the model and fill in the signature's form, or replay a test case.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { isObject, type JsonObject, type JsonValue } from "../../../../runtime/contract/json.js";
import { shorten } from "../../../../runtime/support/text.js";
import { preview } from "../format.js";
import type { AgentDetail, CaseSummary, Readiness, SessionInfo } from "../protocol.js";
import { route, send, useAction, useJson } from "./api.js";
import { DraftFields, Form, useDraft } from "./form/form.js";
import { messageField } from "./form/shapes.js";
import { Button, Callout, ErrorNote, Icon, type IconName, Limited, Pending, Sentence } from "./ui.js";

type Played = keyof Readiness;

function openSession({ agent, id }: SessionInfo): void {
  location.hash = route`#/agents/${agent}/sessions/${id}`;
}

export async function startSession(
  agent: AgentDetail,
  mode: Played,
  input: JsonObject,
  context: JsonObject,
): Promise<void> {
  const message = input[messageField(agent.input) ?? ""];
  const title = shorten((typeof message === "string" ? message.trim() : preview(input)) || "No input", 1000);
  const info = await send<SessionInfo>("/run/sessions", { agent: agent.name, mode, title, context });
  try {
    await send(route`/run/sessions/${info.id}/runs`, { input });
  } catch (error) {
    await send(route`/run/sessions/${info.id}`, {}, "DELETE");
    throw error;
  }
  openSession(info);
}

export async function replay(id: string): Promise<void> {
  openSession(await send<SessionInfo>("/run/replays", { id }));
}

const MODES: readonly (readonly [Played, IconName, string, string])[] = [
  ["live", "model", "Real model", "Runs on the project's presets."],
  ["manual", "person", "Play the model yourself", "See its requests. Needs no key."],
];

/** What was last typed for each agent, so that trying it again after an edit is one click. */
const typed = new Map<string, { input: JsonValue | undefined; context: JsonValue | undefined }>();

function StartForm({ agent, readiness }: { agent: AgentDetail; readiness: Readiness }): JSX.Element {
  const before = typed.get(agent.name);
  const known = (value: JsonValue | undefined, { properties = {} } = agent.input): JsonValue | undefined =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).filter(([name]) => Object.hasOwn(properties, name)))
      : undefined;
  const input = useDraft(agent.input, known(before?.input));
  const context = useDraft(agent.context ?? { type: "object" }, known(before?.context, agent.context ?? {}));
  useEffect(
    () => void typed.set(agent.name, { input: input.value, context: context.value }),
    [input.value, context.value],
  );
  const [choice, setChoice] = useState<Played>("live");
  const mode = readiness.live === undefined ? choice : "manual";
  const action = useAction();
  const asObject = (value: JsonValue | undefined): JsonObject => (isObject(value) ? value : {});
  const hasModel = !agent.isFlow || agent.children.length > 0;
  return (
    <Form
      label="New session"
      class="card stack"
      drafts={[input, context]}
      onSubmit={() => action.run(() => startSession(agent, mode, asObject(input.value), asObject(context.value)))}
    >
      {hasModel && (
        <div class="modes" role="radiogroup" aria-label="Who plays the model">
          {MODES.map(([value, icon, title, text]) => (
            <label key={value}>
              <input
                type="radio"
                name="mode"
                checked={mode === value}
                disabled={readiness[value] !== undefined}
                onChange={() => setChoice(value)}
              />
              <Icon name={icon} />
              <span>
                <strong>{title}</strong>
                <span class="hint">{value === "live" && readiness.live ? "Not set up yet." : text}</span>
              </span>
            </label>
          ))}
        </div>
      )}
      {readiness.manual === undefined && readiness.live !== undefined && (
        <p class="hint">
          <Sentence text={`${readiness.live}\nThen start agentc dev again to use the real model.`} />
        </p>
      )}
      {readiness.manual !== undefined && (
        <Callout tone="bad" title="This agent cannot run">
          <Sentence text={readiness.manual} />
        </Callout>
      )}
      <h2>Input</h2>
      <DraftFields draft={input} label="Input" mediaKinds={agent.mediaKinds} />
      {agent.context && (
        <>
          <h2>Context</h2>
          <DraftFields draft={context} label="Context" />
        </>
      )}
      <ErrorNote error={action.error} />
      <div class="actions">
        <Button kind="primary" icon="play" isDisabled={readiness.manual !== undefined}>
          {action.isBusy ? "Starting…" : "Run"}
        </Button>
        <span class="hint">Ctrl+Enter</span>
      </div>
    </Form>
  );
}

export function StartPage({
  agent,
  cases,
  runnerId,
}: {
  agent: AgentDetail;
  cases: readonly CaseSummary[];
  runnerId: string;
}): JSX.Element {
  const { value: readiness, error } = useJson<Readiness>(route`/run/agents/${agent.name}`, { version: runnerId });
  const action = useAction();
  if (!readiness) return <Pending error={error} />;
  return (
    <div class="start">
      <StartForm key={JSON.stringify([agent.input, agent.context])} agent={agent} readiness={readiness} />
      <section class="card stack" aria-label="Test cases">
        <h2>Replay a test case</h2>
        <p class="hint">
          {cases.length > 0
            ? "Watch the agent work on scripted replies. Needs no key."
            : "This agent has no test cases yet. Run it once, and save the session as one."}
        </p>
        {cases.length > 0 && (
          <div class="list">
            <Limited items={cases} step={10}>
              {({ id, name }) => (
                <button key={id} type="button" onClick={() => action.run(() => replay(id))}>
                  <Icon name="play" />
                  <span class="grow">{name}</span>
                </button>
              )}
            </Limited>
          </div>
        )}
        <ErrorNote error={action.error} />
      </section>
    </div>
  );
}
