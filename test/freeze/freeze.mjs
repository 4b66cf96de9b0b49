// Freezes the stored format of a built checkout. README.md says how to use it.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { startVitest } from "vitest/node";
import config from "../../vitest.config.ts";

const [checkout, folder, ...samples] = process.argv.slice(2);
if (!checkout || !folder) {
  console.error("Usage: npx tsx test/freeze/freeze.mjs <built checkout> <output folder> [sample...]");
  process.exit(2);
}

// Under Vitest, the samples are made with the tests' own servers and checked with their assertions.
const vitest = await startVitest(
  "test",
  [],
  {
    config: false,
    root: fileURLToPath(new URL("../..", import.meta.url)),
    watch: false,
    reporters: ["verbose"],
    include: ["test/freeze/make-samples.ts"],
    globalSetup: ["test/support/postgres.ts"],
    testTimeout: 300_000,
    provide: { freeze: { checkout: resolve(checkout), folder: resolve(folder), samples } },
  },
  { resolve: config.resolve },
);
await vitest.close();
