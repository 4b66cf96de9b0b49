import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, it } from "vitest";
import { cliPath, createProject, tempFolder } from "../support/project.js";

const SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12";

/** Each scenario that applies, with those of its checks that do not. docs/mcp-server.md says why the others are left out. */
const SCENARIOS = {
  "server-initialize": [],
  "server-session-lifecycle": [],
  // These two need a tool that fails for a client without some capability.
  "server-stateless": ["sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400"],
  ping: [],
  "tools-list": [],
  "tools-call-simple-text": [],
  "tools-call-error": [],
  "tools-call-with-progress": [],
  "server-sse-multiple-streams": [],
  "dns-rebinding-protection": [],
  "http-header-validation": [],
  caching: ["prompts-list", "resources-list", "resources-templates-list"].map(
    (list) => `sep-2549-${list}-caching-hints`,
  ),
  "input-required-result-request-state": [],
  "input-required-result-missing-input-response": [],
  "input-required-result-result-type": [],
  "input-required-result-unsupported-methods": [],
  "input-required-result-tampered-state": [],
  "input-required-result-validate-input": [],
};

const ASK = [{ ask: "Who?" }];
/** The suite calls tools by these names. */
const FLOWS = {
  test_simple_text: [],
  test_logging_tool: [],
  test_error_handling: [{ if: "note == null", then: [{ fail: "No." }] }],
  test_tool_with_progress: [{ say: "One" }, { say: "Two" }, { say: "Three" }],
  test_streaming_elicitation: ASK,
  test_input_required_result_elicitation: ASK,
  test_input_required_result_request_state: ASK,
  test_input_required_result_tampered_state: ASK,
};

const results = tempFolder();

beforeAll(async () => {
  const node = process.env.NODE_22 ?? process.execPath;
  const major = Number.parseInt(execFileSync(node, ["-p", "process.versions.node"], { encoding: "utf8" }), 10);
  expect(major, "The suite needs Node 22 or later: set NODE_22 to its executable.").toBeGreaterThanOrEqual(22);
  const tools = tempFolder();
  execFileSync("npm", ["install", "--prefix", tools, "--ignore-scripts", "--no-audit", "--loglevel", "error", SUITE]);
  const agents = Object.entries(FLOWS).map(([name, steps]) => [
    `agents/${name}.yaml`,
    { name, signature: "note?:string -> text", steps: [...steps, { return: { text: '"Done"' } }] },
  ]);
  const options = {
    cwd: createProject(Object.fromEntries(agents)).dir,
    env: { ...process.env, AGENTC_TOKEN: undefined },
  };
  const server = spawn(process.execPath, [cliPath, "serve", "--mcp", "--port", "0"], options);
  try {
    const banner = String(await Promise.race([once(server.stdout, "data"), once(server.stderr, "data")]));
    expect(banner).toMatch(/^Serving/);
    const suite = path.join(tools, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
    const args = [suite, "server", "--url", `${/http\S+/.exec(banner)[0]}/mcp`, "--suite", "all", "-o", results];
    await once(spawn(node, args, { stdio: "ignore" }), "close");
  } finally {
    server.kill("SIGKILL");
  }
});

it.each(Object.entries(SCENARIOS))("passes the scenario %s", (scenario, inapplicable) => {
  const folder = fs.readdirSync(results).find((name) => name.startsWith(`server-${scenario}-2`));
  const checks = JSON.parse(fs.readFileSync(path.join(results, folder, "checks.json"), "utf8"));
  const failed = checks.filter(
    ({ id, status }) => ["FAILURE", "WARNING"].includes(status) && !inapplicable.includes(id),
  );
  expect(failed).toEqual([]);
  expect(checks.map(({ status }) => status)).toContain("SUCCESS");
});
