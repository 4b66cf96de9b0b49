// Runs miniflare as the leader of a process group, so that a test can kill workerd together with it.
import { Miniflare } from "miniflare";

process.once("disconnect", () => process.kill(-process.pid, "SIGKILL"));
process.once("message", async (options) => {
  const miniflare = new Miniflare({ ...options, host: "127.0.0.1", port: 0, cf: false, telemetry: { enabled: false } });
  process.send(String(await miniflare.ready));
});
