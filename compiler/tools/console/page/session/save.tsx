// Saving one of a session's rounds as a case of a test file.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { preview } from "../../format.js";
import type { AgentDetail, CaseSummary, ChatRound, RecordAnswer, SessionView } from "../../protocol.js";
import { send, useAction } from "../api.js";
import { Form } from "../form/form.js";
import { Button, Callout, Dialog, ErrorNote, Findings, Sentence } from "../ui.js";
import { TextInput } from "./cards.js";

export function isRecordable({ status }: ChatRound): boolean {
  return status !== "running" && status !== "terminated";
}

interface SaveProps {
  readonly agent: AgentDetail;
  readonly view: SessionView;
  readonly cases: readonly CaseSummary[];
  onClose(): void;
}

export function SaveDialog({ agent, view, cases, onClose }: SaveProps): JSX.Element {
  const rounds = view.rounds.filter(isRecordable);
  const usualFile =
    cases.find((test) => test.agent === agent.name)?.file ?? agent.file.replace(/[^/]*$/, `${agent.name}.test.yaml`);
  const [file, setFile] = useState(usualFile);
  const [name, setName] = useState("");
  const [round, setRound] = useState(rounds.at(-1)?.round);
  const [answer, setAnswer] = useState<RecordAnswer>();
  const action = useAction();
  const save = async (): Promise<void> => {
    setAnswer(undefined);
    setAnswer(
      await send<RecordAnswer>("/api/recordings", { session: view.id, file, round, name: name.trim() || undefined }),
    );
  };
  if (answer && "findings" in answer) {
    const passes = answer.findings.length === 0;
    return (
      <Dialog title="Save as a test case" onClose={onClose}>
        <Callout tone={passes ? "good" : "warn"} title={passes ? "Saved, and it passes" : "Saved, but it fails"}>
          <Sentence text={`\`${answer.name}\` is now the last case of \`${file}\`.`} />
          {!passes && <p>A case runs without hooks or earlier rounds, which this one may have relied on.</p>}
          <Findings findings={answer.findings} />
        </Callout>
        <div class="actions">
          <a class="button" href="#/runs">
            Go to the tests
          </a>
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog title="Save as a test case" onClose={onClose}>
      <Form label="Save as a test case" onSubmit={() => action.run(save)}>
        <p class="hint">
          The case holds this round's replies, results, answers and output, and no secrets. It runs offline.
        </p>
        <div class="field">
          Name
          <TextInput label="Name (default: the start of the input)" value={name} onChange={setName} />
        </div>
        <div class="field">
          File
          <TextInput label="File" isRequired value={file} onChange={setFile} />
        </div>
        {rounds.length > 1 && (
          <label class="field">
            Round
            <select value={round} onChange={({ currentTarget }) => setRound(Number(currentTarget.value))}>
              {rounds.map((one) => (
                <option key={one.round} value={one.round}>{`${one.round}. ${preview(one.input)}`}</option>
              ))}
            </select>
          </label>
        )}
        {answer && (
          <Callout tone="bad" title="Nothing was saved">
            <Sentence text={answer.refusal} />
          </Callout>
        )}
        <ErrorNote error={action.error} />
        <div class="actions">
          <Button kind="primary">{action.isBusy ? "Saving…" : "Save"}</Button>
        </div>
      </Form>
    </Dialog>
  );
}
