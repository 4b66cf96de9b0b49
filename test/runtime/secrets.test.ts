import { inspect } from "node:util";
import { callStep, textStep } from "@agentc/core/testing";
import { expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { errorResult, eventLog, lastResults, scripted } from "../support/runs.js";

const { createPayer, createReader } = await loadAgents({
  "agents/payer.yaml": {
    name: "payer",
    signature: "task -> answer",
    functions: [{ name: "pay", description: "Pays.", signature: "->" }],
  },
  "agents/reader.yaml": {
    name: "reader",
    signature: "task -> answer",
    functions: [{ name: "read", description: "Reads.", signature: "-> files:json" }],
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
  MAX_TOKENS: "100000",
  COOKIE_DOMAIN: "db.invalid",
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
  const message = "No /srv/shop/a, and db.invalid has sslmode=require and 100000 rows";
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

const KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";

function reader(env, text) {
  const script = { reader: ({ prompt }) => (prompt.at(-1).role === "tool" ? textStep("Done") : callStep("read")) };
  const { agent, model } = scripted(createReader, script, { functions: { read: () => ({ files: [{ text }] }) }, env });
  return async () => {
    const log = eventLog();
    await agent.forward({ task: "t" }, { sessionId: "s", ...log });
    const all = JSON.stringify([model.requests, log.events, await agent.getSession("s")]);
    return { text: log.of("tool-result")[0].result.files[0].text, warnings: log.of("warning"), all };
  };
}

it.each([
  ["STRIPE_KEY", "sk_live_AAA111bbb", "sk_live_AAA111bbb"],
  ["OPENAI_API_KEY_PROD", "sk-0123456789abcdef", "sk-0123456789abcdef"],
  ["DB_PASSWORD", "hunter22", "hunter22"],
  ["DATABASE_URL", "postgres://app:hunter22@db.invalid/shop", "hunter22"],
  ["AUTHORIZATION", "Bearer tok_0123456789abcdef", "tok_0123456789abcdef"],
  ["API_TOKEN", "a+b/c=d&e9f8g7h6i5", "a%2Bb%2Fc%3Dd%26e9f8g7h6i5"],
  ["CLIENT_SECRET", 'a"b\\c1234', 'a\\"b\\\\c1234'],
  ["PRIVATE_KEY", `-----BEGIN\n${KEY_LINE}\n-----END`, KEY_LINE],
  ["FIREBASE_PRIVATE_KEY", `-----BEGIN\\n${KEY_LINE}\\n-----END`, KEY_LINE],
  ["DATABASE_URL", "postgres://app:x7Gq%40p2Lm@db.invalid/shop", "x7Gq@p2Lm"],
  ["JDBC_URL", "jdbc:postgresql://db.invalid/shop?user=app&password=hunter22", "hunter22"],
  ["DB_PASSWORD_PROD", "hunter22", "hunter22"],
  ["SLACK_WEBHOOK_URL", "https://hooks.invalid/services/T01/B02/q7RtXw91LmZp04VbNc83KdYe", "q7RtXw91LmZp04VbNc83KdYe"],
  ["REPUBLIC_BANK_SECRET", "hunter22", "hunter22"],
])("hides %s in a handler's result, and says so", async (name, value, shown) => {
  const { text, warnings, all } = await reader({ [name]: value }, `1 ${shown} 2`)();
  expect(text).toBe("1 [redacted] 2");
  expect(warnings).toMatchObject([
    { message: expect.stringContaining(`${name} was redacted from the result of read`) },
  ]);
  expect(all).not.toContain(JSON.stringify(shown).slice(1, -1));
});

it.each([
  ["JIRA_PROJECT_KEY", "PAYMENTS"],
  ["POSTGRES_PASSWORD", "postgres"],
  ["PASSWORD_EXPIRES", "31536000"],
  ["NEXT_PUBLIC_MAPS_KEY", "AIza0123456789abcdefgh"],
  ["AWS_ACCESS_KEY_ID", "AKIA0123456789ABCDEF"],
  ["AWS_SESSION_TOKEN", "IQoJb3JpZ2luX2VjEJr0123456789"],
  ["TOKENIZER", "Xenova/all-MiniLM-L6-v2"],
  ["CACHE_KEY_PREFIX", "shop:prod:v2:orders"],
  ["S3_ACCESS_KEY", "AKIA0123456789ABCDEF"],
  ["S3_OBJECT_KEY", "exports/2026/report-q3.csv"],
  ["SSH_KEY", "~/.ssh/id_ed25519_deploy"],
  ["AUTH_URL", "https://login.invalid/oauth2"],
  ["GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/account-2024.json"],
  ["WEBHOOK_URL", "https://shop.invalid/api/incoming-payment-notifications"],
  ["SSH_AUTH_SOCK", "/tmp/ssh-aBc123/agent.4567"],
])("keeps %s in a result", async (name, value) => {
  expect(await reader({ [name]: value }, value)()).toMatchObject({ text: value, warnings: [] });
});

it("hides a key in a Basic header, and keeps other logins and a signed token that names the key", async () => {
  const key = "SK0123456789abcdef";
  const kept = `Basic ${btoa("guest:open sesame")}, Basic requirements, e30.${btoa(JSON.stringify({ iss: key }))}.c2ln`;
  const { text, warnings } = await reader({ SMS_API_KEY: key }, `Basic ${btoa(`${key}:`)}, ${kept}`)();
  expect(text).toBe(`Basic [redacted], ${kept}`);
  expect(warnings).toHaveLength(1);
});

it("hides a key that was rotated while the agent ran", async () => {
  const env = { STRIPE_KEY: "sk_live_AAA111bbb" };
  const read = reader(env, "sk_live_CCC222ddd");
  expect((await read()).text).toBe("sk_live_CCC222ddd");
  env.STRIPE_KEY = "sk_live_CCC222ddd";
  await vi.waitFor(async () => expect((await read()).text).toBe("[redacted]"), { timeout: 30_000, interval: 300 });
});
