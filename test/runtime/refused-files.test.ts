// Sessions on a loopback Messages API that refuses files as Claude does, and binds its reasoning to what came before.

import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeEach, expect, it } from "vitest";
import { memoryStore } from "../../runtime/stores/memory.js";
import { loadAgents } from "../support/project.js";
import { FORMATS } from "../support/provider-formats.js";
import { called, refusal } from "../support/provider-server.js";
import { eventLog } from "../support/runs.js";

const MOST_IMAGES = 3;
const deadLinks = new Set<string>();
/** The images of each request that was answered, by name. */
const seen: string[][] = [];
const counts = { requests: 0, thoughts: 0 };
let script: object[] = [];
let otherProblem: string | undefined;

const blocksOf = (messages) => messages.flatMap(({ content }) => content);

function imagesOf(messages): string[] {
  return blocksOf(messages)
    .flatMap((block) => (Array.isArray(block.content) ? block.content : block))
    .flatMap(({ source }) => (source ? (source.url?.split("/").at(-1) ?? atob(source.data)) : []));
}

function signatureAfter(messages): string {
  const blocks = blocksOf(messages).filter(({ type }) => type !== "thinking");
  const text = JSON.stringify(blocks, (key, value) => (key === "cache_control" ? undefined : value));
  return createHash("sha256").update(text).digest("hex");
}

function problemOf(messages): string | undefined {
  const images = imagesOf(messages);
  if (images.includes("broken")) return "Could not process image";
  if (images.some((name) => deadLinks.has(name))) return "Error while downloading https://example.com/a.";
  if (images.length > MOST_IMAGES) return `Too much media: 0 document pages + ${images.length} images > ${MOST_IMAGES}`;
  const isUnbound = ({ content: [first] }, at) =>
    first.type === "thinking" && first.signature !== signatureAfter(messages.slice(0, at));
  if (!messages.some(isUnbound)) return otherProblem;
  return "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
}

const server = http.createServer(async (request, response) => {
  const { messages } = await json(request);
  const problem = problemOf(messages);
  counts.requests++;
  response.writeHead(problem ? 400 : 200, { "content-type": "application/json" });
  if (problem) {
    response.end(JSON.stringify(refusal(400, problem).body));
    return;
  }
  seen.push(imagesOf(messages));
  counts.thoughts = blocksOf(messages).filter(({ type }) => type === "thinking").length;
  const own = [{ type: "thinking", thinking: "Let me see.", signature: signatureAfter(messages) }];
  response.end(JSON.stringify(FORMATS.anthropic.whole({ own, ...(script.shift() ?? { text: "Done." }) })));
});
await once(server.listen(0, "127.0.0.1"), "listening");
afterAll(() => server.close().closeAllConnections());
beforeEach(() => {
  deadLinks.clear();
  seen.length = 0;
  otherProblem = undefined;
});

const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
const agents = await loadAgents({
  "agentc.yaml": { models: { claude: { provider: "anthropic", model: "claude-sonnet-4-5", baseURL, stream: false } } },
  "agents/viewer.yaml": {
    name: "viewer",
    model: "claude",
    signature: "question, photo?:image -> reply",
    functions: [{ name: "look", description: "Looks.", signature: "name -> shot:image" }],
  },
  "agents/reader.yaml": { name: "reader", model: "claude", signature: "question, photo?:image -> reply" },
});

const image = (name: string) =>
  name.startsWith("link")
    ? { mimeType: "image/png", url: `https://example.com/${name}` }
    : { mimeType: "image/png", data: btoa(name) };

/** With `isFresh`, each round has a new agent object, as on a serverless host. */
function viewer(isFresh = false, create = agents.createViewer) {
  const options = {
    env: { ANTHROPIC_API_KEY: "given-key" },
    store: memoryStore(),
    ...(create === agents.createViewer && { functions: { look: ({ name }) => ({ shot: image(name) }) } }),
  };
  const kept = create(options);
  const log = eventLog();
  /** Runs a round that looks at each name in turn. Gives the images of its last request, and how many it made. */
  async function ask(names: string[], photo?: string, sessionId = "s") {
    script = names.map((name) => called("look", { name }));
    counts.requests = 0;
    const input = { question: "?", ...(photo && { photo: image(photo) }) };
    await (isFresh ? create(options) : kept).forward(input, { sessionId, ...log });
    return { images: seen.at(-1), requests: counts.requests };
  }
  return { ask, warnings: () => log.of("warning").map(({ message }) => message) };
}

it("keeps the latest image once there are too many, and the reasoning that comes after", async () => {
  const { ask, warnings } = viewer();
  await ask(["a", "b", "c", "d", "e"]);
  expect(seen).toEqual([[], ["a"], ["a", "b"], ["a", "b", "c"], ["d"], ["d", "e"]]);
  expect(counts.thoughts).toBe(1);
  expect(await ask([])).toEqual({ images: ["d", "e"], requests: 1 });
  expect(warnings()).toEqual(["claude-sonnet-4-5 cannot take a result's image/png, so it is left out."]);
});

it("keeps the older images and their reasoning when the latest is broken", async () => {
  const { ask } = viewer();
  expect((await ask(["a", "b", "broken"])).images).toEqual(["a", "b"]);
  expect(counts.thoughts).toBe(3);
  expect(await ask(["c"])).toEqual({ images: ["a", "b", "c"], requests: 2 });
});

it.each([
  ["too many", ["a", "b", "c", "d"]],
  ["a broken one", ["broken"]],
  ["two broken ones", ["broken", "a", "broken"]],
])("shows a new image through a new agent object, after %s", async (_name, earlier) => {
  const { ask } = viewer(true);
  await ask(earlier);
  for (const name of ["x", "y"]) expect((await ask([name])).images).toContain(name);
});

it("goes on after a result's link has expired, and tries that link in another session", async () => {
  const { ask } = viewer();
  await ask(["link"]);
  deadLinks.add("link");
  expect((await ask([])).images).toEqual([]);
  deadLinks.clear();
  expect((await ask(["link"], undefined, "other")).images).toEqual(["link"]);
});

it.each(["createViewer", "createReader"])(
  "goes on after the link of an earlier input has expired, with %s",
  async (name) => {
    const { ask, warnings } = viewer(false, agents[name]);
    await ask([], "link");
    deadLinks.add("link");
    expect((await ask([], "new")).images).toEqual(["new"]);
    expect(await ask([])).toEqual({ images: ["new"], requests: 1 });
    expect(warnings()).toEqual(["claude-sonnet-4-5 cannot take an earlier input's image/png, so it is left out."]);
  },
);

it("fails a round whose own input is refused, and keeps the other images", async () => {
  const { ask, warnings } = viewer();
  await ask(["a"]);
  await expect(ask([], "broken")).rejects.toThrow("Could not process image");
  expect(await ask([])).toEqual({ images: ["a"], requests: 1 });
  expect(warnings()).toEqual([]);
});

it("holds nothing against the images when a request fails without them too", async () => {
  const { ask } = viewer();
  await ask(["a"]);
  otherProblem = "This file search is not enabled.";
  await expect(ask([])).rejects.toThrow(otherProblem);
  otherProblem = undefined;
  expect(await ask([])).toEqual({ images: ["a"], requests: 1 });
});
