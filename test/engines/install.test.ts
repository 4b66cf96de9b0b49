import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { expectWorkingInstall, npm } from "../compiler/installed.js";
import { checkout, tempFolder } from "../support/project.js";

// These need git and the npm registry, so they are not a part of `npm test`.

const repository = tempFolder();
const git = (cwd: string, ...args: string[]) => execFileSync("git", args, { cwd, encoding: "utf8" });

beforeAll(() => {
  const files = git(checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const file of files.filter((file) => file && fs.existsSync(path.join(checkout, file)))) {
    fs.cpSync(path.join(checkout, file), path.join(repository, file));
  }
  git(repository, "init", "-q");
  git(repository, "add", "-A");
  git(repository, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Snapshot");
});

function expectInstallFrom(source: string) {
  const dir = tempFolder();
  fs.writeFileSync(path.join(dir, "package.json"), "{}");
  npm(["install", "--prefer-offline", "--no-audit", "--no-fund", source], dir);
  expect(npm(["exec", "--offline", "--no", "--", "agentc", "--help"], dir)).toContain("Usage: agentc");
  expectWorkingInstall(dir);
}

test("installed from a git URL, the package builds and runs an agent", { timeout: 600_000 }, () => {
  expectInstallFrom(`git+${pathToFileURL(repository)}`);
});

test("installed from `npm pack`, the package builds and runs an agent", { timeout: 600_000 }, () => {
  fs.symlinkSync(path.join(checkout, "node_modules"), path.join(repository, "node_modules"), "junction");
  const tarball = npm(["pack", "--silent"], repository).trim().split("\n").at(-1) ?? "";
  expectInstallFrom(path.join(repository, tarball));
});
