import type { Project } from "../../../model/ir.js";
import { CONFIG_FILE } from "../../../model/paths.js";
import { providerToInstall, shellWord } from "./commands.js";
import { EXAMPLE_INPUT } from "./example.js";
import { EXAMPLE_PROVIDER } from "./scaffold.js";

export interface Situation {
  /** The way from the working directory to the project. Empty when they are the same. */
  readonly folder: string;
  readonly project: Project;
  /** The name of the example agent, if the project has it. */
  readonly example: string | undefined;
  readonly isBuilt: boolean;
  /** This package's version, unless the project has it as an installed dependency. */
  readonly versionToInstall: string | undefined;
  isInstalled(name: string): boolean;
}

export function nextSteps({ folder, project, example, isBuilt, versionToInstall, isInstalled }: Situation): string {
  const providers = [...new Set(project.presets.map((preset) => preset.package))];
  const missing = providers.filter((name) => !isInstalled(name)).map(providerToInstall);
  const runNeeds = providers.includes(EXAMPLE_PROVIDER.package)
    ? `a real model: set ${EXAMPLE_PROVIDER.key} first`
    : `a real model, from \`models.main\` in ${CONFIG_FILE}`;
  const steps: (false | [command: string, note?: string])[] = [
    folder !== "" && [`cd ${shellWord(folder)}`],
    versionToInstall !== undefined && [
      `npm install path/to/agentc-core-${versionToInstall}.tgz`,
      "@agentc/core, from its tarball or git URL; do this before any npx",
    ],
    missing.length > 0 && [`npm install ${missing.join(" ")}`, "the model's provider"],
    !isBuilt && ["npx agentc build", `brings ${project.out} up to date`],
    ["npx agentc test", "offline, on scripted replies"],
    [example ? `npx agentc run ${example} --input '${EXAMPLE_INPUT}'` : "npx agentc run <agent>", runNeeds],
    ["npx agentc build --watch", "while you edit"],
  ];
  const lines = steps.flatMap((step) => (step ? [...(step[1] ? [`# ${step[1]}`] : []), step[0]] : []));
  return `Next:\n${lines.map((line) => `  ${line}\n`).join("")}`;
}
