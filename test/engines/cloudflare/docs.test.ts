import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { createClient } from "@agentc/core/client";
import { afterAll, expect, test } from "vitest";
import { page as chatPage, SDKS } from "../../serve/chat-support.js";
import { checkout, createProject } from "../../support/project.js";
import { failsWith, pauseOf } from "../../support/runs.js";
import { bundleWorker, Workerd } from "./workerd.js";

const page = readFileSync(`${checkout}/docs/cloudflare.md`, "utf8");

/** The files of a section: each code block that follows a path. */
function filesOf(heading: string): Record<string, string> {
  const section = page.split(/^## /m).find((text) => text.startsWith(`${heading}\n`)) ?? "";
  return Object.fromEntries(
    [...section.matchAll(/^`(\S+)`\n\n```\w+\n(.*?)^```/gms)].map(([, name, text]) => [name, text]),
  );
}

const SET_UPS = {
  "Durable Objects": filesOf("Durable Objects"),
  Workflows: { ...filesOf("Durable Objects"), ...filesOf("Workflows") },
};

/** What `wrangler types` writes for the page's configuration, where it can find the classes. */
const ENV_TYPES = `declare namespace Cloudflare {
  interface Env {
    LLM_URL: string;
    LLM_KEY: string;
    SESSIONS: DurableObjectNamespace<import("./src/index.js").Sessions>;
    STEPS: Workflow<Parameters<import("./src/index.js").Steps["run"]>[0]["payload"]>;
  }
}
interface Env extends Cloudflare.Env {}
`;

const WRONG_USES = `import { durableAgent } from "@agentc/core/cloudflare";
import { shop } from "./shop.js";

export async function wrong(env: Env) {
  // @ts-expect-error A Workflow's binding holds no sessions.
  durableAgent(shop(env), env.STEPS);
  // @ts-expect-error The input keeps its type.
  await durableAgent(shop(env), env.SESSIONS).forward({ question: 7 });
  // @ts-expect-error So does the output.
  (await durableAgent(shop(env), env.SESSIONS).forward({ question: "Hi" })).missing;
}
`;

/** Asks for a refund, and then replies with its result. */
const model = createServer(async (request, response) => {
  const last = (await json(request)).messages.at(-1);
  const call = { index: 0, id: "c1", type: "function", function: { name: "refund", arguments: '{"order":"7"}' } };
  const choice =
    last.role === "tool"
      ? { delta: { content: `${request.headers.authorization} ${last.content}` }, finish_reason: "stop" }
      : { delta: { tool_calls: [call] }, finish_reason: "tool_calls" };
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`);
});
await once(model.listen(0, "127.0.0.1"), "listening");
const vars = { LLM_URL: `http://127.0.0.1:${(model.address() as AddressInfo).port}`, LLM_KEY: "key-from-env" };
const workerd = new Workerd();

afterAll(async () => {
  await workerd.kill();
  model.close();
});

async function post(body: object) {
  const response = await fetch(workerd.url, { method: "POST", body: JSON.stringify(body) });
  expect(response.status, workerd.output).toBe(200);
  return response.json();
}

async function finishRun(sessionId: string, { requests }) {
  expect(requests).toMatchObject([{ kind: "approval", function: "refund" }]);
  const reply = `Bearer key-from-env {"receipt":"7/${requests[0].idempotencyKey}"}`;
  expect(await post({ sessionId, decisions: { [requests[0].id]: true } })).toEqual({ reply });
}

test("each set-up runs as the page gives it, and takes over the other's paused sessions", async () => {
  let earlier: unknown;
  for (const [index, files] of [SET_UPS["Durable Objects"], SET_UPS.Workflows, SET_UPS["Durable Objects"]].entries()) {
    const project = createProject(files);
    project.build();
    const config = JSON.parse(files["wrangler.jsonc"]);
    await workerd.start(await bundleWorker(project.at(config.main)), { ...config, vars });
    await finishRun(`own-${index}`, await post({ sessionId: `own-${index}`, question: "Refund order 7" }));
    if (earlier) await finishRun(`left-${index - 1}`, earlier);
    earlier = await post({ sessionId: `left-${index}`, question: "Refund order 7" });
  }
});

const SERVED = `import { durableAgent } from "@agentc/core/cloudflare";
import { createHandler } from "@agentc/core/serve";
import { shop } from "./shop.js";

export { Sessions } from "./sessions.js";

const auth = () => ({ scope: "ann", canApprove: true });

export default {
  fetch: (request, env, ctx) =>
    createHandler({ agents: [durableAgent(shop(env), env.SESSIONS)], auth })(request, env, ctx),
};
`;

test("a handler serves a durable agent", async () => {
  const files = SET_UPS["Durable Objects"];
  const project = createProject({ ...files, "src/index.ts": SERVED });
  project.build();
  await workerd.start(await bundleWorker(project.at("src/index.ts")), { ...JSON.parse(files["wrangler.jsonc"]), vars });
  const client = createClient({ url: workerd.url, agent: "shop" });
  const { sessionId, requests } = await pauseOf(client.forward({ question: "Refund order 7" }));
  await failsWith(client.forward({ question: "More" }, { sessionId }), "input-required");
  const { reply } = await client.resume({ sessionId, decisions: { [requests[0].id]: true } });
  expect(reply).toContain('{"receipt":"7/');
  expect(await client.getSession(sessionId)).toMatchObject({ output: { reply } });
  expect(await client.listSessions()).toMatchObject([{ sessionId }]);
  expect([await client.deleteSession(sessionId), await client.deleteSession(sessionId)]).toEqual([true, false]);

  const ui = chatPage(SDKS[0][1], fetch, { agent: "shop", origin: new URL(workerd.url).origin });
  await ui.say("Refund order 7");
  await ui.decide({ approved: true });
  expect(ui.shown()[1]).toMatch(/^refund:output-available .*"receipt"/);
  await ui.expectSameHistory();
});

test.each(["typescript", "typescript5"] as const)(
  "both set-ups type-check with Cloudflare's types under %s",
  (compiler) => {
    for (const files of Object.values(SET_UPS)) {
      const project = createProject({ ...files, "worker-configuration.d.ts": ENV_TYPES, "src/wrong.ts": WRONG_USES });
      project.link("@cloudflare");
      project.build();
      const options = { types: ["@cloudflare/workers-types"], lib: ["es2024"], noImplicitOverride: true };
      if (!files["src/sessions.ts"].includes("Steps")) {
        project.write({ "worker-configuration.d.ts": ENV_TYPES.replace(/Workflow<.*>/, "Workflow") });
      }
      expect(project.tsc({ compiler, options })).toBe("");
    }
  },
);
