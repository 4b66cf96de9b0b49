import path from "node:path";
import { expect, test } from "vitest";
import { call, calls, modelServer } from "../cli/run-support.js";
import { tempFolder } from "../support/project.js";
import { APP_TIMEOUT_MS, startNextApp } from "./next-app/app.js";

const model = modelServer();
const environment = () => ({ SESSIONS_DB: path.join(tempFolder(), "sessions.db"), MODEL_URL: model.preset.baseURL });

async function post(server, route, body = {}) {
  const response = await fetch(`${server.url}/api/${route}`, { method: "POST", body: JSON.stringify(body) });
  expect(response.status, server.log()).toBe(200);
  return await response.json();
}

test("a new app serves runs, and SQLite keeps them through a kill", { timeout: APP_TIMEOUT_MS }, async () => {
  const tools = calls(call("capitalOf", { country: "France" }), call("runJavaScript", { code: "111 * 111" }));
  model.script("guide", tools, { content: "One" }, { content: "Two" });
  const env = environment();
  const first = await startNextApp(env);
  expect(await post(first, "run", { question: "Where?", sessionId: "s" })).toEqual({ answer: "One" });
  await first.kill();
  const second = await startNextApp(env, first.port);
  expect(await post(second, "run", { question: "Again?", sessionId: "s" })).toEqual({ answer: "Two" });
  expect(model.requests().at(-1)).toMatch(/Where\?.*Paris.*12321.*Again\?/);
});

test("a generated package runs in it, with its handlers", { timeout: APP_TIMEOUT_MS }, async () => {
  const results = await post(await startNextApp(environment()), "package");
  expect(results).toEqual([{ text: "shop tea: 3 EUR 1" }, { text: "call 2" }, { text: "/" }]);
});
