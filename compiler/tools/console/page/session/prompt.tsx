// A model's request, message by message, with its tools.

import type { JSX } from "preact";
import type { PromptMessage } from "../../../../../runtime/api/models.js";
import type { ToolSpec } from "../../../../../runtime/contract/definition.js";
import { propertiesOf } from "../../../../../runtime/support/unknown.js";
import { Disclosure, Json, Limited, MediaView, Text } from "../ui.js";

/** A part of a message or of a reply. Its form depends on the model's specification, so each field is checked. */
function PartView({ part }: { part: object }): JSX.Element {
  const { type, text, toolName, input, output, mediaType, data } = propertiesOf(part);
  if (typeof text === "string")
    return (
      <div class={type === "reasoning" ? "faint" : ""}>
        <Text text={text} />
      </div>
    );
  if (type === "tool-call" || type === "tool-result") {
    const value = type === "tool-call" ? input : propertiesOf(output).value;
    return (
      <div>
        <span class="name">
          {type === "tool-call" ? "Calls" : "Result of"} {String(toolName)}
        </span>
        {typeof value === "string" ? <Text isCode text={value} /> : <Json value={value} />}
      </div>
    );
  }
  const source = typeof data === "string" ? data : (propertiesOf(data).data ?? propertiesOf(data).url);
  if (typeof mediaType !== "string" || typeof source !== "string") return <Json value={part} />;
  return <MediaView mimeType={mediaType} {...(/^\w+:/.test(source) ? { url: source } : { data: source })} />;
}

export function MessageView({ role, content }: { role: string; content: string | readonly object[] }): JSX.Element {
  return (
    <div class="message">
      <span class="role">{role}</span>
      <div class="stack tight">
        {typeof content === "string" ? (
          <Text text={content} />
        ) : (
          <Limited items={content}>{(part, index) => <PartView key={index} part={part} />}</Limited>
        )}
      </div>
    </div>
  );
}

/** The system prompt always shows, and of the other messages the latest. */
export function Messages({ prompt }: { prompt: readonly PromptMessage[] }): JSX.Element {
  const [first] = prompt;
  const hasSystem = first?.role === "system";
  return (
    <div class="messages">
      {hasSystem && <MessageView {...first} />}
      <Limited items={prompt.slice(hasSystem ? 1 : 0)} step={20} fromEnd>
        {(message, index) => <MessageView key={index} {...message} />}
      </Limited>
    </div>
  );
}

export function Tools({ tools }: { tools: readonly ToolSpec[] }): JSX.Element {
  return (
    <Limited items={tools}>
      {({ name, description, inputSchema }) => (
        <div key={name} class="activity">
          <Disclosure
            summary={
              <>
                <span class="name">{name}</span>
                <span class="grow clipped faint">{description}</span>
              </>
            }
          >
            <Text text={description} />
            <Json value={inputSchema} />
          </Disclosure>
        </div>
      )}
    </Limited>
  );
}
