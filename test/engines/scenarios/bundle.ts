import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build } from "esbuild";
import { createProject } from "../../support/project.js";

const RELEASES = {
  first: (yaml: string) => yaml,
  reworded: (yaml: string) =>
    yaml.replace("Gives money back.", "Returns a payment.").replace("as first released", "reworded"),
  breaking: (yaml: string) => yaml.replace("order:string -> refunded", "order:integer -> refunded"),
};

export type Release = keyof typeof RELEASES;

/**
 * Compiles one release of the scenario agents, and bundles a worker's entry with them. `@agentc/core` is the built
 * package. The options default to a Node process. Resolves to the bundle's path.
 */
export async function bundle(
  entry: URL,
  release: Release,
  options: BuildOptions = { platform: "node", packages: "external" },
) {
  const folder = new URL("agents/", import.meta.url);
  const read = (name: string) => RELEASES[release](readFileSync(new URL(name, folder), "utf8"));
  const project = createProject(Object.fromEntries(readdirSync(folder).map((name) => [`agents/${name}`, read(name)])));
  for (const name of ["pg", "@temporalio", "@dbos-inc"]) project.link(name);
  const outfile = project.at("worker.js");
  await build({
    entryPoints: [fileURLToPath(entry)],
    outfile,
    bundle: true,
    format: "esm",
    alias: { "scenario-agents": project.build() },
    // Leaves out the checkout's paths, which lead to the source.
    tsconfigRaw: {},
    ...options,
  });
  return outfile;
}
