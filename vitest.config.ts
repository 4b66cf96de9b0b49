import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import tsconfig from "./tsconfig.json" with { type: "json" };

// Generated code imports the package by name; in tests that name leads to the source.
const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [source]]) => ({
  find: new RegExp(`^${name}$`),
  replacement: fileURLToPath(new URL(source, import.meta.url)),
}));

export default defineConfig({
  resolve: { alias },
  test: {
    // Generous, so that a busy machine fails no test. Speed is measured in test/bench.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // The default leaves one core free, which halves a two-core machine, and many tests only wait for a process.
    maxWorkers: "150%",
    projects: [
      {
        extends: true,
        test: { name: "node", include: ["test/**/*.test.ts"], exclude: ["test/engines/**", "**/node_modules/**"] },
      },
      {
        extends: true,
        test: {
          name: "engines",
          // These mostly wait, for a lease to run out or a worker to restart.
          maxWorkers: 4,
          sequence: { groupOrder: 1 },
          include: ["test/engines/**/*.test.ts"],
          globalSetup: ["test/support/postgres.ts", "test/support/run-folder.ts"],
        },
      },
    ],
  },
});
