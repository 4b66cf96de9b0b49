import type { Command } from "commander";

const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

export function describeRun(command: Command): Command {
  return command
    .description("run an agent on the project's model presets")
    .argument("<agent>", "the agent's name")
    .option("--input <json>", "its input (default: read from a pipe, or asked for)")
    .option("--context <json>", "its context, which the session keeps")
    .option("--session <id>", "continue this session, or start it")
    .option("--json", "print the outcome as JSON, and never ask")
    .optionsGroup("Replies to a paused --session, each of which may be repeated:")
    .option("--answer <id=value>", "answer a question", collect)
    .option("--approve <id>", "approve a call", collect)
    .option("--deny <id[=reason]>", "deny a call", collect)
    .option("--retry <id>", "run a call with an unknown outcome again", collect)
    .option("--result <id=json>", "say what such a call returned", collect)
    .option("--fail <id[=message]>", "say that such a call failed", collect)
    .addHelpText(
      "after",
      `
Examples:
  agentc run qa                                  ask for the input
  agentc run qa --input '{"question": "Why?"}'
  echo Why? | agentc run qa --json
  agentc run qa --session 3fa9c1d2               go on after Ctrl-C, or ask a follow-up

Sessions are kept in .agentc/. Exit codes: 0 completed, 1 failed or paused, 2 wrong usage, 130 Ctrl-C.`,
    );
}

export function describeTest(command: Command): Command {
  return command
    .description("run the cases of *.test.yaml offline, on scripted replies")
    .argument("[filter]", "only cases whose name, file or agent holds this text")
    .option("--timeout <ms>", "the longest that one case may take", "30000")
    .addHelpText(
      "after",
      `
A file such as agents/qa.test.yaml:
  cases:
    - name: answers
      input: { question: Why? }
      replies: [Because.]
      expect:
        output: { answer: Because. }`,
    );
}
