import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import { freePort } from "./postgres.js";

/** Starts Temporal's dev server on loopback, with its state in memory. `settings` are its dynamic configuration. */
export async function startTemporal(settings: Record<string, number> = {}) {
  const program = process.env.TEMPORAL_CLI ?? "temporal";
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const config = Object.entries({ "frontend.enableServerVersionCheck": false, ...settings });
  const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", String(port)];
  const server = spawn(program, [...args, ...config.flatMap((pair) => ["--dynamic-config-value", pair.join("=")])], {
    env: { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: "1" },
    stdio: ["ignore", "ignore", "pipe"],
  });
  await once(server, "spawn").catch((cause: unknown) => {
    throw new Error(
      `The engine tests need the Temporal CLI, and "${program}" did not start. Put it on PATH, or its path in TEMPORAL_CLI. Install it, for example with: conda install -c conda-forge temporalio-cli`,
      { cause },
    );
  });
  const exited = once(server, "exit");
  let log = "";
  server.stderr.setEncoding("utf8").on("data", (text) => {
    log = (log + text).slice(-4000);
  });

  const connection = Connection.lazy({ address });
  async function stop() {
    await connection.close();
    server.kill("SIGKILL");
    await exited;
  }

  for (const deadline = Date.now() + 60_000; ; await sleep(200)) {
    try {
      await connection.workflowService.describeNamespace({ namespace: "default" });
      return { address, client: new Client({ connection }), stop };
    } catch (cause) {
      if (server.exitCode === null && Date.now() < deadline) continue;
      await stop();
      throw new Error(`Temporal did not start:\n${log}`, { cause });
    }
  }
}
