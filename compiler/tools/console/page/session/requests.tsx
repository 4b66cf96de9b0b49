// The cards on which a person answers a question, decides an approval, or says how a cut-off call ended.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type {
  Answer,
  ClarificationRequest,
  Decision,
  DecisionRequest,
  InputRequest,
} from "../../../../../runtime/api/sessions.js";
import type { JsonSchema } from "../../../../../runtime/contract/json.js";
import { route, send, useAction } from "../api.js";
import { DraftFields, Form, useDraft } from "../form/form.js";
import { Button, ErrorNote, Text, Value } from "../ui.js";
import { Chips, TextInput, WaitingCard } from "./cards.js";

function Question({
  request,
  onAnswer,
}: {
  request: ClarificationRequest;
  onAnswer(answer: Answer): void;
}): JSX.Element {
  const { type, choices = [] } = request;
  const [text, setText] = useState("");
  const [ticked, setTicked] = useState<readonly string[]>([]);
  if (type === "boolean" || type === "single_choice") {
    const options: [string, Answer][] =
      type === "boolean"
        ? [
            ["Yes", true],
            ["No", false],
          ]
        : choices.map((choice) => [choice, choice]);
    return (
      <div class="actions">
        {options.map(([label, answer]) => (
          <Button key={label} onClick={() => onAnswer(answer)}>
            {label}
          </Button>
        ))}
      </div>
    );
  }
  const isList = type === "multiple_choice";
  const toggle = (choice: string): void =>
    setTicked(choices.filter((one) => ticked.includes(one) !== (one === choice)));
  return (
    <Form
      label="Answer"
      class="line"
      onSubmit={() => onAnswer(isList ? ticked : type === "number" ? Number(text) : text)}
    >
      {isList ? (
        <div class="chips grow">
          {choices.map((choice) => (
            <label key={choice}>
              <input type="checkbox" checked={ticked.includes(choice)} onChange={() => toggle(choice)} />
              {choice}
            </label>
          ))}
        </div>
      ) : (
        <TextInput label="Your answer" type={type} isRequired value={text} onChange={setText} />
      )}
      <Button kind="primary">Answer</Button>
    </Form>
  );
}

function Approval({ onDecide }: { onDecide(decision: Decision): void }): JSX.Element {
  const [reason, setReason] = useState("");
  const decide = (approved: boolean): void => onDecide({ approved, reason: reason.trim() || undefined });
  return (
    <div class="line">
      <TextInput label="Reason (optional)" value={reason} onChange={setReason} />
      <Button kind="danger" onClick={() => decide(false)}>
        Deny
      </Button>
      <Button kind="primary" icon="check" onClick={() => decide(true)}>
        Approve
      </Button>
    </div>
  );
}

const OUTCOMES = [
  ["retry", "Run it again"],
  ["result", "It succeeded"],
  ["error", "It failed"],
] as const;

function UnknownOutcome({
  request,
  result,
  onDecide,
}: {
  request: DecisionRequest;
  result: JsonSchema;
  onDecide(decision: Decision): void;
}): JSX.Element {
  const [choice, setChoice] = useState("");
  const [error, setError] = useState("");
  const draft = useDraft(result);
  const decision = choice === "retry" ? choice : choice === "result" ? { result: draft.value ?? null } : { error };
  return (
    <Form label="Outcome" drafts={choice === "result" ? [draft] : []} onSubmit={() => choice && onDecide(decision)}>
      <p class="hint">
        The call gave no result, and may have acted. Its idempotency key is <code>{request.idempotencyKey}</code>.
      </p>
      <Chips label="What happened" options={OUTCOMES} value={choice} onChange={setChoice} />
      {choice === "result" && <DraftFields draft={draft} label="Result" />}
      {choice === "error" && <TextInput label="What went wrong" isRequired value={error} onChange={setError} />}
      <div class="actions">
        <Button kind="primary" isDisabled={!choice}>
          Continue
        </Button>
      </div>
    </Form>
  );
}

export function RequestCard(props: {
  session: string;
  request: InputRequest;
  result: JsonSchema | undefined;
  isLocked: boolean;
}): JSX.Element {
  const { session, request, result = {}, isLocked } = props;
  const action = useAction();
  const reply = (key: "answers" | "decisions", value: Answer | Decision): void =>
    action.run(() => send(route`/run/sessions/${session}/resume`, { [key]: { [request.id]: value } }));
  const onDecide = (decision: Decision): void => reply("decisions", decision);
  const title =
    request.kind === "clarification"
      ? "Question"
      : request.kind === "approval"
        ? `Approve ${request.function}?`
        : `What became of ${request.function}?`;
  return (
    <WaitingCard
      icon={request.kind === "outcome-unknown" ? "alert" : "person"}
      tone="warn"
      title={title}
      path={request.path}
      isLocked={isLocked}
    >
      {request.kind === "clarification" ? (
        <Text text={request.question} />
      ) : (
        Object.keys(request.arguments).length > 0 && <Value value={request.arguments} />
      )}
      {request.kind === "clarification" && (
        <Question request={request} onAnswer={(answer) => reply("answers", answer)} />
      )}
      {request.kind === "approval" && <Approval onDecide={onDecide} />}
      {request.kind === "outcome-unknown" && <UnknownOutcome request={request} result={result} onDecide={onDecide} />}
      <ErrorNote error={action.error} />
    </WaitingCard>
  );
}
