import { describe, expect, it } from "vitest";
import { loadAgents } from "../../compiler/tools/project/load-part.js";
import { evalJson } from "../evals/support.js";
import { createProject } from "../support/project.js";
import { runJson } from "./run-support.js";

const agent = (name, more = "") => `name: ${name}\ndescription: Does it.\nsignature: 'q -> a'\n${more}`;

const largeProject = (files = {}) =>
  createProject({
    ...Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`agents/other${n}.yaml`, agent(`other${n}`)])),
    "agents/desk.yaml": agent("desk", "functions:\n  - agent: copy-writer\n  - function: mail.send\n"),
    "agents/writer.yaml": "name: 'copy-writer' # an heir\r\nextends: base\r\n",
    "agents/base.yaml": JSON.stringify({ name: "base", description: "Writes.", signature: "o:Order -> a" }),
    "agents/mail.module.yaml": "namespace: mail\nfunctions:\n  - { name: send, description: S., signature: '->' }\n",
    "agents/order.types.yaml": "Order: 'id, lines:Line[]'",
    "agents/line.types.yaml": "types:\n  Line: 'sku, count:integer'",
    "agents/unused.types.yaml": "Unused: 'id, more'",
    ...files,
  });

const host = (imports = "", more = "") => ({
  "agentc.yaml": { bindings: "./host.ts" },
  "host.ts": `
    import { scriptedModel, textStep } from "@agentc/core/testing";
    ${imports}
    const main = scriptedModel({ desk: [textStep(${more || '"Done"'})] });
    export default { desk: { models: { main }, modules: { mail: { send() {} } } }, other7: {} };`,
});
const ASK = ["desk", "--input", '{"q":"Why?"}'];

describe("a command about one agent of a large project", () => {
  it("loads only the files that the agent leads to", async () => {
    const { project } = await loadAgents(["desk"], { project: largeProject().dir });
    expect([...project.agents.keys()]).toEqual(["base", "copy-writer", "desk"]);
    expect(project.types.map(({ name }) => name).sort()).toEqual(["Line", "Order"]);
    expect(project.omitted).toHaveLength(200);
  });

  it("loads everything for a name that is not written plainly, or is unknown", async () => {
    const { dir } = largeProject({ "agents/odd.yaml": agent("odd", 'extends: "other\\x31"\n') });
    for (const name of ["odd", "nobody"])
      expect((await loadAgents([name], { project: dir })).project.agents.size).toBe(204);
  });

  it("does not take an example in a skill for an agent", async () => {
    const { dir } = largeProject({
      "agents/other1.yaml": agent("other1", "skills: [./tips]\n"),
      "agents/tips/SKILL.md": "---\nname: tips\ndescription: Tips.\n---\nSee the example.",
      "agents/tips/example.yaml": agent("ghost"),
    });
    expect((await loadAgents(["ghost"], { project: dir })).project.agents.has("ghost")).toBe(false);
  });

  it("runs beside a mistake in another agent, and beside that agent's bindings", async () => {
    const project = largeProject({ ...host(), "agents/other7.yaml": agent("other7", "maxTurns: many\n") });
    expect(await runJson(project, ASK)).toMatchObject({ exit: 0, output: { a: "Done" } });
  });

  it("tests the cases that a filter finds by their names, in any file", () => {
    const cases = (name, q = "Why?") => ({ cases: [{ name, input: { q }, replies: ["So."], expect: {} }] });
    const project = largeProject({
      "agents/other1.test.yaml": cases("Refunds a teapot"),
      "agents/more.test.yaml": { agent: "other2", ...cases("refuses a refund") },
      "agents/other3.test.yaml": cases("has an input of the wrong type", [1]),
    });
    expect(project.agentc(["test", "refund"])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("2 cases passed"),
    });
    expect(project.agentc(["test", "other3"])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("type-mismatch"),
    });
  });

  describe("that writes a run down", () => {
    // No variable is named like a secret, so only their use in agentc.yaml can give them away.
    const env = { CRM: "quiet river 4417 under stone", SHOP: "amber field 9021 over water" };
    const paths = { "/a": { get: { operationId: "list", responses: {} } } };
    const tools = ["find", "put"].map((name) => ({ name, inputSchema: { type: "object" } }));
    const withSources = (files) =>
      largeProject({
        ...host("", "`${process.env.CRM}, ${process.env.SHOP}`"),
        "agentc.yaml": {
          bindings: "./host.ts",
          mcpServers: { crm: { command: "unused", args: ["${CRM}"] }, wiki: { command: "unused" } },
          apis: { shop: { spec: "./shop.json", baseURL: "https://shop.invalid", headers: { "x-shop": "${SHOP}" } } },
        },
        "shop.json": { openapi: "3.1.0", info: { title: "Shop", version: "1" }, paths },
        "mcp.lock.json": { format: 1, servers: { crm: { tools }, wiki: { tools } } },
        "agents/desk.yaml": agent("desk", "functions:\n  - { mcp: wiki, only: [find] }\n"),
        "agents/other8.yaml": agent("other8", "functions:\n  - mcp: crm\n  - mcp: wiki\n  - api: shop\n"),
        "agents/quality.eval.yaml": {
          agent: "desk",
          cases: [{ name: "polite", input: { q: "Why?" } }],
          assert: ["true"],
        },
        ...files,
      });
    const BROKEN = { "agents/other7.yaml": agent("other7", "maxTurns: many\n") };

    it("records beside a mistake in another agent, and hides the secrets of that agent's tool sources", async () => {
      const project = withSources({ ...BROKEN, "agents/other1.test.yaml": { cases: [] } });
      const record = (file) => runJson(project, [...ASK, "--record", `agents/${file}.test.yaml`], { env });
      expect(await record("desk")).toMatchObject({ exit: 0 });
      expect(project.read("agents/desk.test.yaml")).toContain("[redacted], [redacted]");
      expect(project.read("agents/desk.test.yaml")).not.toMatch(/river|amber/);
      expect((await record("other1")).error.message).toBe("other1.test.yaml tests `other1`, and not `desk`.");
    });

    it("evaluates in the same way, and takes up the trials that the whole project's eval has kept", async () => {
      const project = withSources();
      const trialOf = async (...args) => {
        const report = await evalJson(project, args, env);
        expect(JSON.stringify(report)).toContain("[redacted], [redacted]");
        expect(JSON.stringify(report)).not.toMatch(/river|amber/);
        return [report.passed, report.reused];
      };
      expect(await trialOf("polite")).toEqual([1, 0]);
      project.write({ ...BROKEN, "agents/other1.eval.yaml": { cases: [{ input: { wrong: 1 } }] } });
      expect(await trialOf("desk")).toEqual([1, 1]);
      expect(await trialOf("agents/quality.eval.yaml", "--fresh")).toEqual([1, 0]);
    });
  });

  it("reports a second agent of its name", async () => {
    const { exit, diagnostics } = await runJson(largeProject({ "agents/twin.yaml": agent("desk") }), ASK);
    expect([exit, diagnostics[0].code]).toEqual([1, "name-collision"]);
  });

  it.each(["index", "agents/other3"])(
    "gives the bindings any agent from generated/%s, and never a stale one",
    async (file) => {
      const imports = `import { other3Definition } from "./generated/${file}.js";`;
      const stale = { [`generated/${file}.ts`]: 'export const other3Definition = { name: "stale" };' };
      const project = largeProject({ ...host(imports, "other3Definition.name"), ...stale });
      expect(await runJson(project, ASK)).toMatchObject({ exit: 0, output: { a: "other3" } });
    },
  );
});
