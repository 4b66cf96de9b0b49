// The server of `agentc dev`: the page, the project's state, and a way through to the process that runs its code.

import fs from "node:fs/promises";
import type { Server } from "node:http";
import type { Context, Hono } from "hono";
import { jsonResponse } from "../../../runtime/serve/exchange.js";
import { BOOLEAN, mapOf, object, POSITIVE, TEXT } from "../../../runtime/serve/wire-schemas.js";
import { describeError } from "../../../runtime/support/unknown.js";
import type { Rebuild } from "../project/rebuild.js";
import { crossSiteProblem } from "../server/guard.js";
import { listen } from "../server/local-server.js";
import type { Finding } from "../test-runner/verdict.js";
import { bodyOf, eventStream, guardedApp, HOST, notFound, serverOf } from "./http.js";
import { agentDetail } from "./project-view.js";
import type { EvalRequest, RecordRequest, SessionView } from "./protocol.js";
import { testWork } from "./reports.js";
import { evalWork, record } from "./tasks/run-task.js";
import { Workbench } from "./workbench.js";

const FIRST_PORT = 4100;
const PORTS_TRIED = 20;
const EVAL = object({ file: TEXT }, { model: TEXT, fresh: BOOLEAN });
const RECORDING = object({ session: TEXT, file: TEXT }, { round: POSITIVE, name: TEXT });

/** The page's files, by path, with their names in the package and their types. */
const FILES = {
  "/": ["index.html", "text/html"],
  "/main.js": ["main.js", "text/javascript"],
  "/page.css": ["page.css", "text/css"],
  "/icon.svg": ["icon.svg", "image/svg+xml"],
} as const;

/** The browser then refuses anything from elsewhere, any inline script, and any other site's frame. */
const POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

export interface ConsoleServer {
  readonly url: string;
  accept(build: Rebuild): Promise<void>;
  close(): Promise<void>;
}

/** A body that just ends where its source breaks off, as an event stream does when its runner is replaced. */
function endingQuietly(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  return new ReadableStream({
    async pull(controller) {
      const chunk = await reader.read().catch(() => undefined);
      if (chunk?.value) controller.enqueue(chunk.value);
      else controller.close();
    },
    cancel: () => reader.cancel().catch(() => undefined),
  });
}

function consoleApp(bench: Workbench): Hono {
  const app = guardedApp((request) => crossSiteProblem(request, HOST));
  const { runners, reports } = bench;
  const action = (route: string, work: () => unknown): void => {
    app.post(route, async (context) => {
      await bodyOf(context, object({}));
      await work();
      return jsonResponse({});
    });
  };
  const askRunner = async <Result>(route: string, init: RequestInit): Promise<Result> => {
    const response = await runners.fetch(route, init, true);
    const body = await response.json();
    if (!response.ok) throw new Error(body.error.message);
    return body;
  };

  for (const [route, [name, type]] of Object.entries(FILES)) {
    const headers = {
      "content-type": `${type}; charset=utf-8`,
      "content-security-policy": POLICY,
      "cache-control": "no-cache",
      "x-content-type-options": "nosniff",
    };
    app.get(
      route,
      async () => new Response(await fs.readFile(new URL(`./page/${name}`, import.meta.url), "utf8"), { headers }),
    );
  }
  app.get("/api/notices", () => eventStream(bench.notices()));
  app.get("/api/project", () => jsonResponse(bench.view));
  app.get("/api/agents/:name", ({ req }) => {
    const agent = bench.project?.agents.get(req.param("name"));
    return jsonResponse(agent ? agentDetail(agent) : null);
  });
  action("/api/rebuild", () => bench.rebuild());
  action("/api/restart", () => runners.restart());
  action("/api/dismiss", () => runners.dismissCrash());
  app.get("/api/reports", () => jsonResponse(reports.list()));
  app.get("/api/reports/:id", ({ req }) => jsonResponse(reports.get(req.param("id")) ?? null));
  action("/api/reports/stop", () => reports.stop());
  app.post("/api/tests", async (context) => {
    const { file } = await bodyOf<{ file?: string }>(context, object({}, { file: TEXT }));
    const cases = bench.view.cases.filter((test) => file === undefined || test.file === file);
    if (cases.length === 0) throw notFound("test case");
    const run = (id: string, signal: AbortSignal): Promise<Finding[]> =>
      askRunner("/run/tests", { method: "POST", body: JSON.stringify({ id }), signal });
    return jsonResponse(reports.start("tests", file ?? "All tests", testWork(cases, run)));
  });
  app.post("/api/evals", async (context) => {
    const request = await bodyOf<EvalRequest>(context, EVAL);
    if (!bench.view.evals.includes(request.file)) throw notFound("eval");
    const title = request.model === undefined ? request.file : `${request.file} on ${request.model}`;
    return jsonResponse(reports.start("evals", title, evalWork({ ...request, root: bench.root })));
  });
  app.post("/api/recordings", async (context) => {
    const request = await bodyOf<RecordRequest>(context, RECORDING);
    const info = await askRunner<SessionView | null>(`/run/sessions/${encodeURIComponent(request.session)}`, {
      method: "GET",
    });
    if (!info) throw notFound("session");
    const task = { ...request, root: bench.root, mode: info.mode };
    // A refusal is an answer that the dialog shows, and no failure of the request.
    return jsonResponse(await record(task).catch((error: unknown) => ({ refusal: describeError(error) })));
  });
  app.all("/run/*", async (context: Context) => {
    const { method, url } = context.req;
    const { pathname, search } = new URL(url);
    const body = method === "GET" ? null : JSON.stringify(await bodyOf(context, mapOf({})));
    const needsLatest = /^\/run\/(agents\/|replays$|sessions$)|\/runs$/.test(pathname);
    const response = await runners.fetch(`${pathname}${search}`, { method, body }, needsLatest);
    const headers = {
      "content-type": response.headers.get("content-type") ?? "application/json",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
    };
    return new Response(response.body && endingQuietly(response.body), { status: response.status, headers });
  });
  return app;
}

async function listenOnFreePort(server: Server): Promise<string> {
  for (let port = FIRST_PORT; port < FIRST_PORT + PORTS_TRIED; port++) {
    const url = await listen(server, HOST, port).catch(() => undefined);
    if (url) return url;
  }
  return listen(server, HOST, 0);
}

export async function startConsole(root: string, port: number | undefined): Promise<ConsoleServer> {
  const bench = new Workbench(root);
  const server = serverOf(consoleApp(bench));
  return {
    url: await (port === undefined ? listenOnFreePort(server) : listen(server, HOST, port)),
    accept: (build) => bench.accept(build),
    async close() {
      server.close();
      // First, or a request on an open connection would meet a runner that is ending, and show as an error.
      server.closeAllConnections();
      await bench.close();
    },
  };
}
