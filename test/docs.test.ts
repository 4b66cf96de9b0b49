import { cpSync, existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { codeBlocks as blocks, readPage as read } from "./support/manual.js";
import { checkout, createProject } from "./support/project.js";

const pages = ["README.md", "CONTRIBUTING.md", ...readdirSync(join(checkout, "docs")).map((name) => `docs/${name}`)];

/** The other two have tests under test/engines, in the projects that they are written for. */
const overExamples = pages.filter((page) => page !== "docs/chat.md" && page !== "docs/start.md");

/** The example agents, with the README's own beside them. */
function examples() {
  const project = createProject();
  for (const name of ["agents", "agentc.yaml", "mcp.lock.json"])
    cpSync(join(checkout, name), project.at(name), { recursive: true });
  // No page's code uses this one, and reading its tools' types would slow every build here.
  project.remove("agents/parcels");
  project.write({ "agents/orders.yaml": blocks("README.md", "yaml")[0] });
  return project;
}

it("compiles every TypeScript example against the example agents", () => {
  const project = examples();
  for (const name of ["@types", "pg", "@temporalio", "@dbos-inc", "hono", "@hono", "express"]) project.link(name);
  for (const name of ["ai", "zod", "@opentelemetry"]) project.link(name);
  project.build();
  const snippets = overExamples.flatMap((page) =>
    blocks(page, "ts").map((code, index) => [`${page.replace(/\W/g, "-")}-${index}.ts`, code]),
  );
  expect(snippets.length).toBeGreaterThan(10);
  project.write(Object.fromEntries(snippets));
  expect(project.tsc({ options: { types: ["node"], noUnusedLocals: false } })).toBe("");
});

it("builds every whole agent that a page shows", () => {
  const shown = overExamples
    .flatMap((page) => blocks(page, "yaml"))
    .filter((code) => parse(code).name && parse(code).signature);
  expect(shown.length).toBeGreaterThan(4);
  for (const code of shown) {
    const project = examples();
    const renamed = code.replace(/^name: .*/m, "name: shown");
    // The pages also speak of a server `crm`, for which the examples' own stands in.
    const config = parse(project.read("agentc.yaml"));
    const lock = JSON.parse(project.read("mcp.lock.json"));
    config.mcpServers.crm = config.mcpServers.files;
    lock.servers.crm = lock.servers.files;
    project.write({ "agents/shown.yaml": renamed, "agentc.yaml": config, "mcp.lock.json": lock });
    expect(() => project.build(), code).not.toThrow();
  }
});

it("shows the real error and the real diagram in the README", () => {
  const project = examples();
  expect(blocks("README.md", "mermaid")).toEqual([project.agentc(["graph", "support"]).stdout]);
  project.write({ "agents/orders.yaml": project.read("agents/orders.yaml").replace("id:integer", "id:int") });
  const { stdout, stderr } = project.agentc(["build"]);
  expect(stdout + stderr).toContain(blocks("README.md", "text")[0]);
});

it("shows the real error for a wrong wire in the README", () => {
  const project = examples();
  project.write({ "agents/refunds.yaml": blocks("README.md", "yaml")[1].replace("order.reply", "payment.receipt") });
  expect(project.agentc(["build"]).stderr).toContain(blocks("README.md", "text")[1]);
});

it.each(pages)("has no broken link in %s", (page) => {
  const anchors = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(checkout, target)) || (anchor && !anchors(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
