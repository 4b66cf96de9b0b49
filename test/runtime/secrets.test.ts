import { inspect } from "node:util";
import { callStep, textStep } from "@agentc/core/testing";
import { expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { errorResult, eventLog, lastResults, scripted } from "../support/runs.js";

const { createPayer } = await loadAgents({
  "agents/payer.yaml": {
    name: "payer",
    signature: "task -> answer",
    functions: [{ name: "pay", description: "Pays.", signature: "->" }],
  },
});

const env = {
  STRIPE_KEY: "sk_live_AAA111bbb",
  API_TOKEN: "a+b/c=d&e9f8g7",
  PRIVATE_KEY: "-----BEGIN\nMIIabc123\n-----END",
  MYSQL_PWD: "mypw8y8y8y",
  AZURE_STORAGE_CONNECTION_STRING: "AccountName=shop;AccountKey=Zm9vYmFyYmF6==",
  SLACK_WEBHOOK_URL: "https://hooks.invalid/T0/xXsecretXx123",
  DATABASE_URL: "postgres://db.invalid/shop?sslmode=require&password=hunter22",
  PWD: "/srv/shop",
};

async function told(message) {
  const pay = () => Promise.reject(new Error(message));
  const { agent, model } = scripted(
    createPayer,
    { payer: [callStep("pay"), textStep("Done")] },
    { functions: { pay }, env },
  );
  const log = eventLog();
  await agent.forward({ task: "t" }, { sessionId: "s", ...log });
  return {
    results: lastResults(model.requests[1]),
    all: JSON.stringify([model.requests, log.events, await agent.getSession("s")]),
  };
}

it.each([
  ...["", "a:", "ab:", "abc:"].map((user) => btoa(`${user}${env.STRIPE_KEY}:`)),
  encodeURIComponent(env.API_TOKEN),
  JSON.stringify(env.PRIVATE_KEY),
  env.MYSQL_PWD,
  env.AZURE_STORAGE_CONNECTION_STRING,
  "Zm9vYmFyYmF6==",
  env.SLACK_WEBHOOK_URL,
  "/T0/xXsecretXx123",
  "hunter22",
])("hides %j in a handler's error", async (secret) => {
  const { results, all } = await told(`Refused ${secret}`);
  expect(results).toEqual([errorResult("[redacted]")]);
  expect(all).not.toContain(JSON.stringify(secret).slice(1, -1).slice(-12, -4));
});

it("keeps a folder and a plain setting", async () => {
  const message = "No /srv/shop/a, and db.invalid has sslmode=require";
  expect((await told(message)).results).toEqual([errorResult(message)]);
});

it.each([
  ["its message", new Error(env.STRIPE_KEY), false],
  ["its cause", new Error("Failed", { cause: new Error(env.STRIPE_KEY) }), false],
  ["a field", Object.assign(new Error("Failed"), { config: { headers: { key: env.STRIPE_KEY } } }), false],
  ["no part", new Error("Failed"), true],
])("a hook's error with a secret in %s is safe to log", async (_where, thrown, isKept) => {
  const fail = () => Promise.reject(thrown);
  for (const hook of [{ systemPrompt: fail }, { updateInputs: fail }, { middlewares: [{ wrapModelCall: fail }] }]) {
    const { agent } = scripted(createPayer, {}, { functions: { pay() {} }, env, ...hook });
    const error = await agent.forward({ task: "t" }).catch((caught) => caught);
    expect([error.code, error.cause]).toEqual(["hook-failed", isKept ? thrown : undefined]);
    expect(inspect(error, { depth: null })).not.toContain(env.STRIPE_KEY);
  }
});
