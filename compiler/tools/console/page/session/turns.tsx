// Playing the model, or a function that has no handler: see what it is asked, and reply in a typed form.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ToolSpec } from "../../../../../runtime/contract/definition.js";
import { FINISH } from "../../../../../runtime/contract/names.js";
import { plural } from "../../../../diagnostics/wording.js";
import { preview } from "../../format.js";
import type { Turn, TurnReply } from "../../protocol.js";
import { route, send, useAction } from "../api.js";
import { DraftFields, Form, useDraft } from "../form/form.js";
import { Button, Disclosure, ErrorNote, Value } from "../ui.js";
import { Chips, TextInput, WaitingCard } from "./cards.js";
import { Messages, MessageView } from "./prompt.js";

type Call = NonNullable<TurnReply["calls"]>[number];
type Props<Kind> = { readonly turn: Extract<Turn, { kind: Kind }>; onReply(reply: TurnReply): void };

/** No tool has this name. */
const PLAIN_TEXT = "";

function ToolForm({ tool, onCall }: { tool: ToolSpec; onCall(call: Call, isLast: boolean): void }): JSX.Element {
  const draft = useDraft(tool.inputSchema);
  const call = { name: tool.name, arguments: draft.value ?? {} };
  const isFinish = tool.name === FINISH;
  const queue = (): void => {
    if (!draft.check()) return;
    onCall(call, false);
    draft.reset();
  };
  return (
    <Form label={isFinish ? "Finish" : `Call ${tool.name}`} drafts={[draft]} onSubmit={() => onCall(call, true)}>
      {!isFinish && <p class="hint prose">{tool.description}</p>}
      <DraftFields draft={draft} label={isFinish ? "Output" : "Arguments"} />
      <div class="actions">
        <Button kind="primary">{isFinish ? "Finish" : "Call"}</Button>
        {!isFinish && (
          <Button kind="quiet" icon="plus" onClick={queue}>
            Add a parallel call
          </Button>
        )}
      </div>
    </Form>
  );
}

function ModelTurn({ turn: { prompt, tools }, onReply }: Props<"model">): JSX.Element {
  const [chosen, setChosen] = useState(tools.some(({ name }) => name === FINISH) ? FINISH : PLAIN_TEXT);
  const [text, setText] = useState("");
  const [queued, setQueued] = useState<readonly Call[]>([]);
  const tool = tools.find(({ name }) => name === chosen);
  const named = tools.map(({ name }) => [name, name === FINISH ? "Finish" : name] as const);
  const options = [
    ...named.filter(([name]) => name === FINISH),
    ...named.filter(([name]) => name !== FINISH),
    [PLAIN_TEXT, "Plain text"] as const,
  ];
  const last = prompt.at(-1);
  return (
    <>
      <Disclosure
        class="request"
        summary={`System prompt${prompt.length > 2 ? ` and ${plural(prompt.length - 2, "earlier message")}` : ""}`}
      >
        <Messages prompt={prompt.slice(0, -1)} />
      </Disclosure>
      {last && (
        <div class="messages latest">
          <MessageView {...last} />
        </div>
      )}
      <Chips label="Reply with" options={options} value={chosen} onChange={setChosen} />
      {queued.map((call, index) => (
        <div key={index} class="line">
          <span class="name">{call.name}</span>
          <span class="grow clipped faint">{preview(call.arguments)}</span>
          <Button
            kind="quiet"
            icon="cross"
            label={`Remove call ${index + 1}`}
            onClick={() => setQueued(queued.filter((one) => one !== call))}
          />
        </div>
      ))}
      {tool ? (
        <ToolForm
          key={tool.name}
          tool={tool}
          onCall={(call, isLast) => (isLast ? onReply({ calls: [...queued, call] }) : setQueued([...queued, call]))}
        />
      ) : (
        <Form label="Plain text" onSubmit={() => onReply({ text, calls: queued })}>
          <textarea
            aria-label="Reply"
            placeholder="What the model says"
            required
            value={text}
            onInput={({ currentTarget }) => setText(currentTarget.value)}
          />
          <div class="actions">
            <Button kind="primary">Reply</Button>
          </div>
        </Form>
      )}
    </>
  );
}

const ENDINGS = [
  ["result", "Return"],
  ["error", "Throw"],
] as const;

function FunctionTurn({ turn, onReply }: Props<"function">): JSX.Element {
  const [ending, setEnding] = useState<string>("result");
  const [error, setError] = useState("");
  const draft = useDraft(turn.output);
  const isResult = ending === "result";
  return (
    <Form
      label="Result"
      drafts={isResult ? [draft] : []}
      onSubmit={() => onReply(isResult ? { result: draft.value ?? {} } : { error })}
    >
      <p class="hint">This function has no handler yet, so you stand in for it.</p>
      <Value value={turn.arguments} />
      <Chips label="How it ends" options={ENDINGS} value={ending} onChange={setEnding} />
      {isResult ? (
        <DraftFields draft={draft} label="Result" />
      ) : (
        <TextInput label="Error message" isRequired value={error} onChange={setError} />
      )}
      <div class="actions">
        <Button kind="primary">Continue</Button>
      </div>
    </Form>
  );
}

export function TurnCard({ session, turn }: { session: string; turn: Turn }): JSX.Element {
  const action = useAction();
  const onReply = (reply: TurnReply): void =>
    action.run(() => send(route`/run/sessions/${session}/turns`, { id: turn.id, ...reply }));
  const title = turn.kind === "model" ? "You are the model" : `You are ${turn.name}`;
  return (
    <WaitingCard icon={turn.kind} tone="info" title={title} path={turn.path}>
      {turn.kind === "model" ? (
        <ModelTurn turn={turn} onReply={onReply} />
      ) : (
        <FunctionTurn turn={turn} onReply={onReply} />
      )}
      <ErrorNote error={action.error} />
    </WaitingCard>
  );
}
