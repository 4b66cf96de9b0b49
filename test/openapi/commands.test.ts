import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { stringify } from "yaml";
import { cliPath, createProject } from "../support/project.js";
import { document, parameter, shopFiles, string } from "./support.js";

const spec = (path, more = {}) =>
  stringify(document({ [path]: { post: { operationId: "place", parameters: [{ $ref: "note.json" }], ...more } } }));

const shopProject = (files = {}) =>
  createProject({
    ...shopFiles({}, {}, { spec: "shop.yaml" }),
    "shop.yaml": spec("/orders"),
    "note.json": parameter("note", "query", { schema: string }),
    ...files,
  });

test("the cache changes no output, survives damage, and is not trusted by --check", () => {
  const project = shopProject();
  const built = () => {
    expect(project.agentc(["build"])).toMatchObject({ status: 0, stderr: "" });
    return project.read("generated/apis.ts");
  };
  const cold = built();
  const name = readdirSync(project.at(".agentc/cache")).find((file) => file.startsWith("api-request"));
  const entry = `.agentc/cache/${name}`;
  expect(built()).toBe(cold);

  const forged = project.read(entry).split("\n")[1].replace("/orders", "/forged");
  project.write({ [entry]: project.read(entry).replace("/orders", "/damaged") });
  expect(built()).toBe(cold);

  project.write({ [entry]: `${createHash("sha256").update(`${name}\n${forged}`).digest("hex")}\n${forged}` });
  expect(built()).toContain("/forged");
  expect(project.agentc(["build", "--check"]).stderr).toContain("stale-output");

  project.write({ "note.json": parameter("remark", "query") });
  expect(built()).toContain("remark");
  project.write({ "note.json": parameter("note", "query", { schema: string }) });

  project.remove(".agentc");
  project.write({ ".agentc": "A file is in the cache's way." });
  expect(built()).toBe(cold);
});

test("--watch follows a document, and the files that it refers to", async () => {
  const project = shopProject();
  const child = spawn(process.execPath, [cliPath, "build", "--watch"], { cwd: project.dir, stdio: "ignore" });
  onTestFinished(() => void child.kill());
  const yields = (text) => vi.waitFor(() => expect(project.read("generated/apis.ts")).toContain(text), 60_000);
  await yields("/orders");
  project.write({ "note.json": parameter("remark", "query") });
  await yields("remark");
  project.write({ "shop.yaml": spec("/v2/orders") });
  await yields("/v2/orders");
});

test("breaking compares a document with the one in git", () => {
  const project = shopProject({ ".gitignore": "node_modules" });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@a", ...args], { cwd: project.dir });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "First"],
  ])
    git(...args);
  project.write({
    "shop.yaml": spec("/v2/orders"),
    "note.json": parameter("note", "query", { schema: string, required: true }),
  });
  const { status, stdout } = project.agentc(["breaking", "--against", "HEAD"]);
  expect(stdout).toContain("was `POST /orders`, and is now `POST /v2/orders`");
  expect(stdout).toMatch(/`note`.*required/);
  expect(status).toBe(1);
});

test("a test file stubs an operation, and inspect shows its kind and approval", () => {
  const replies = [{ "shop.place": { note: "a" } }, { finish: { reply: "Placed." } }];
  const project = shopProject({
    "agents/clerk.test.yaml": {
      agent: "clerk",
      cases: [
        {
          name: "places",
          input: { request: "Go." },
          replies,
          stubs: { "shop.place": { id: 7 } },
          decisions: { "shop.place": true },
          expect: { calls: ["shop.place"] },
        },
      ],
    },
  });
  expect(project.agentc(["test"])).toMatchObject({ status: 0, stderr: "" });
  expect(JSON.parse(project.agentc(["inspect", "clerk", "--format", "json"]).stdout).agents[0].functions).toMatchObject(
    [{ name: "shop.place", kind: "api", approval: "required" }],
  );
});

test("only an agent that uses an API bundles its code, which needs nothing of Node", () => {
  const project = shopProject({ "agents/qa.yaml": { name: "qa", signature: "question -> answer" } });
  project.build();
  const bundled = (name) =>
    buildSync({
      stdin: { contents: `export { ${name} } from "./generated/index.ts";`, resolveDir: project.dir },
      ...{ bundle: true, minify: true, format: "esm", platform: "browser", write: false },
    }).outputFiles[0].text;
  expect(bundled("createClerk")).toContain("deepObject");
  expect(bundled("createQa")).not.toMatch(/deepObject|\/orders|SHOP_URL/);
});
