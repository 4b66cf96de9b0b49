import { Command, CommanderError, Option, type OptionValues } from "commander";
import { describeError } from "../../../runtime/support/unknown.js";
import { FORMATS } from "../../diagnostics/render.js";
import { type ExitCode, exitAfterOutput, Problem, printError } from "../terminal/report.js";

export { exitAfterOutput };

/** Runs one command line. Each command's code is loaded only when it is chosen. */
export async function main(args: readonly string[], version: string): Promise<ExitCode> {
  let exitCode: ExitCode = 0;
  const program = new Command("agentc")
    .description("Compiles AI agents from YAML to typed TypeScript.")
    .version(version)
    .option("--project <dir>", "the project's root (default: the closest folder with agentc.yaml)")
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();

  /** Gives a command its options, `--project` included, and its arguments. */
  const run = (command: Command, action: (options: OptionValues, ...args: string[]) => Promise<ExitCode>): void => {
    command.action(async () => {
      exitCode = await action(command.optsWithGlobals(), ...command.args);
    });
  };
  const format = (): Option =>
    new Option("--format <format>", "how diagnostics are printed").choices(FORMATS).default("human");

  run(
    program
      .command("init")
      .description(
        "set up a project with an example agent, its test and eval, editor settings and CI; overwrites nothing",
      )
      .argument("[folder]", "an empty, existing or new folder (default: this one)"),
    async (options, folder) => (await import("./init.js")).init(folder, options, version),
  );
  run(
    program
      .command("build")
      .description("compile the agents and write the generated code")
      .option("--check", "write nothing, and fail if the generated code is out of date")
      .addOption(new Option("--watch", "build again after each change, until Ctrl-C").conflicts("check"))
      .addOption(format()),
    async (options) =>
      options.watch ? (await import("./watch.js")).watch(options) : (await import("./build.js")).build(options),
  );
  run(
    program
      .command("check")
      .description("report mistakes, and generate nothing")
      .option("--fix", "first apply the fixes that are certain")
      .addOption(format()),
    async (options) => (await import("./check.js")).check(options),
  );
  run(
    program
      .command("inspect")
      .description("show what the model will see and its size, or a flow's steps and types")
      .argument("[agent]", "one agent (default: all)")
      .option("--json", "print JSON, with full schemas")
      .addOption(format()),
    async (options, agent) => (await import("./inspect.js")).inspect(agent, options),
  );
  run(
    program
      .command("graph")
      .description("draw agents, their groups, their children and flows' steps as a Mermaid flowchart")
      .argument("[agent]", "one agent and all below it (default: every agent)")
      .addOption(format()),
    async (options, agent) => (await import("./graph.js")).graph(agent, options),
  );
  run(
    program
      .command("dev")
      .description("build on each save, and serve a local page to try, inspect and test agents; needs no key")
      .option("--port <port>", "0 picks a free one (default: the first free one from 4100)"),
    async (options) => (await import("./dev.js")).dev(options),
  );
  run(describeRun(program.command("run")), async (options, agent = "") =>
    (await import("./run.js")).run(agent, options),
  );
  run(describeServe(program.command("serve")), async (options, ...agents) =>
    (await import("./serve.js")).serve(agents, options),
  );
  const sessions = program.command("sessions").description("list, show and delete stored sessions");
  run(
    describeSessions(sessions.command("list", { isDefault: true }), "list sessions, the latest first")
      .option("--agent <name>", "only this agent's")
      .option("--limit <count>", "the most to list", "50"),
    async (options) => (await import("./sessions.js")).list(options),
  );
  run(
    describeSessions(sessions.command("show"), "show a session's rounds, calls and open requests").argument("<id>"),
    async (options, id = "") => (await import("./sessions.js")).show(id, options),
  );
  run(
    describeSessions(sessions.command("delete"), "delete sessions, with their children").argument("<ids...>"),
    async (options, ...ids) => (await import("./sessions.js")).remove(ids, options),
  );
  run(
    program
      .command("lsp")
      .description("serve an editor: errors, completion, hover, navigation, rename and quick fixes")
      .option("--stdio", "talk on standard input and output (the default, and the only way)")
      .addOption(new Option("--clientProcessId <id>").hideHelp()),
    async (options) => (await import("./lsp.js")).lsp(options, version),
  );
  run(describeTest(program.command("test")), async (options, filter) =>
    (await import("./test.js")).test(filter, options),
  );
  run(describeEval(program.command("eval")), async (options, filter) =>
    (await import("./eval.js")).evaluate(filter, options),
  );
  run(
    program
      .command("stubs")
      .description("add a typed skeleton for each `handler` export that is missing")
      .addHelpText(
        "after",
        "\nCreates the file if need be, and changes nothing that is there. Run `agentc build` next.",
      )
      .addOption(format()),
    async (options) => (await import("./stubs.js")).stubs(options),
  );
  run(
    program
      .command("breaking")
      .description("find changes that break callers, host bindings, paused sessions or safety")
      .requiredOption("--against <git-ref>", "the commit, branch or tag to compare with, such as origin/main")
      .addOption(new Option("--format <format>", "how changes are printed").choices(["human", "json"]).default("human"))
      .addHelpText(
        "after",
        "\nExits with 1 if a change breaks anything, and with 2 if the ref cannot be read or compiled.",
      ),
    async (options) => (await import("./breaking.js")).breaking(options),
  );
  run(
    program
      .command("mcp")
      .description("work with the project's MCP servers")
      .command("sync")
      .description("write each server's tools to mcp.lock.json")
      .option("--check", "write nothing, and fail if a server's tools differ from the lock"),
    async (options) => (await import("./mcp-sync.js")).mcpSync(options),
  );

  try {
    await program.parseAsync(args, { from: "user" });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    // A `Problem` or a plain `Error` is for the user to fix. Any other kind is a bug, and its stack helps to report it.
    const isBug = error instanceof Error && error.constructor !== Error && !(error instanceof Problem);
    printError((isBug && error.stack) || describeError(error));
    return exitAfterOutput(2);
  }
}

const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

function describeRun(command: Command): Command {
  return command
    .description("run an agent on the project's model presets")
    .argument("<agent>", "the agent's name")
    .option("--input <json>", "its input (default: read from a pipe, or asked for)")
    .option("--context <json>", "its context, which the session keeps")
    .option("--session <id>", "continue this session, or start it")
    .option("--record <file>", "append the run to this *.test.yaml, as a case")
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

function describeServe(command: Command): Command {
  return command
    .description("serve the project's agents over HTTP, with their sessions in SQLite")
    .argument("[agents...]", "only these (default: every agent that has what it needs to run)")
    .option("--port <port>", "0 picks a free one", "4000")
    .option("--host <address>", "any but a loopback address needs a token", "127.0.0.1")
    .addOption(new Option("--token <token>", "callers must send it as a bearer token").env("AGENTC_TOKEN"))
    .option("--context <json>", "the context of every run")
    .option("--db <file>", "where sessions are kept (default: .agentc/serve.db)")
    .option("--grace <ms>", "how long runs get to rest after SIGTERM", "10000")
    .option("--mcp", "also serve MCP, at /mcp")
    .option("--a2a", "also serve A2A, at /agents/<name>/a2a")
    .addOption(new Option("--stdio", "serve only MCP, on standard input and output").conflicts(["port", "host", "a2a"]))
    .option("--allow-approvals", "let a model that calls over MCP or A2A decide approvals")
    .addHelpText(
      "after",
      `
Example:
  curl localhost:4000/agents/qa/runs --json '{"input": {"question": "Why?"}}'

GET /openapi.json describes every route.`,
    );
}

function describeSessions(command: Command, description: string): Command {
  return command
    .description(description)
    .option("--scope <scope>", "the scope that the host gave")
    .option("--db <file>", "only this SQLite file (default: those in .agentc/, and the bindings' stores)")
    .option("--json", "print JSON");
}

function describeTest(command: Command): Command {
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

function describeEval(command: Command): Command {
  return command
    .description("run the cases of *.eval.yaml on real models, and report how many pass")
    .argument("[filter]", "only the evals whose file or agent holds this text, or else the cases whose name does")
    .option("--model <presets>", "run on these presets, side by side, such as main,fast", collect)
    .option("--concurrency <count>", "the most model calls at a time, judges included", "4")
    .option("--timeout <ms>", "the longest that one trial may take", "600000")
    .option("--baseline <file>", "name the cases that got worse since this output of --json")
    .option("--json", "print the result as JSON")
    .option("--junit [file]", "write a JUnit report (default: junit.xml)")
    .option("--fresh", "run every trial again, even those kept in .agentc/")
    .addHelpText(
      "after",
      `
A file such as agents/triage.eval.yaml:
  cases: ./tickets.csv          # columns: the inputs, and expected.<output>
  assert:
    - output.urgency == expected.urgency
    - judge: The reply is polite.
  threshold: 0.9

Exit codes: 0 passed, 1 under the threshold or a trial had no verdict, 2 wrong usage, 130 Ctrl-C.`,
    );
}
