import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { checkout, tempFolder } from "../support/project.js";
import { copyPublished, expectWorkingInstall, npm } from "./installed.js";

const copy = tempFolder();
copyPublished(copy);
const packed: string[] = JSON.parse(npm(["pack", "--dry-run", "--json"], copy))[0].files.map(
  (file: { path: string }) => file.path,
);

test("the packed pages link only to what is packed", () => {
  const links = packed
    .filter((file) => /^(docs\/)?[^/]+\.md$/.test(file))
    .flatMap((page) =>
      Array.from(
        fs.readFileSync(path.join(copy, page), "utf8").matchAll(/\]\((?!https?:)([^)#]+)[^)]*\)/g),
        ([, link]) => ({ page, target: path.posix.join(page, "..", link) }),
      ),
    );
  expect(links).toContainEqual({ page: "docs/flows.md", target: "agents/claims" });
  expect(links.filter(({ target }) => !packed.some((file) => `${file}/`.startsWith(`${target}/`)))).toEqual([]);
});

// This needs no registry. test/engines/install.test.ts installs for real, from a tarball and from a git URL.
test("the files that npm packs, with only the declared dependencies, build and run an agent", () => {
  // An entry's conditions may nest.
  const targets = (entry): string[] => (typeof entry === "string" ? [entry] : Object.values(entry).flatMap(targets));
  const entries = Object.values(manifest.exports).flatMap((entry) => (typeof entry === "string" ? [] : targets(entry)));
  expect(entries.filter((entry) => !packed.includes(entry.slice(2)))).toEqual([]);

  const dir = tempFolder();
  for (const file of packed) fs.cpSync(path.join(copy, file), path.join(dir, "node_modules", manifest.name, file));
  for (const name of Object.keys(manifest.dependencies)) {
    fs.mkdirSync(path.dirname(path.join(dir, "node_modules", name)), { recursive: true });
    fs.symlinkSync(path.join(checkout, "node_modules", name), path.join(dir, "node_modules", name), "junction");
  }
  expectWorkingInstall(dir);
});
