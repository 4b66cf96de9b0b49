// How an agent's skills appear to a model: a line each in the system prompt, and one tool that reads the rest.

import type { FeatureView, SkillDefinition, ToolSpec } from "../../contract/definition.js";
import { builtInTool, SOME_TEXT } from "../../contract/model-view.js";

export const READ_SKILL = "readSkill";

const READ: ToolSpec = builtInTool(
  READ_SKILL,
  "Get a skill's instructions and the list of its files, or one of those files. It runs nothing: a script is text to read.",
  {
    name: SOME_TEXT,
    file: { type: "string", description: "A path inside the skill. Leave it out for the instructions" },
  },
  "name",
);

/** The paragraph of the system prompt that lists some skills. */
export function skillList(skills: readonly SkillDefinition[]): string {
  const how = `You have these skills. When one fits the task, first read it with ${READ_SKILL}, then follow it. Read it again if a summary has replaced its text.`;
  return [how, ...skills.map(({ name, description }) => `- ${name}: ${description}`)].join("\n");
}

export const skillsView: FeatureView = {
  reserves: READ_SKILL,
  tools: () => [READ],
  instructions: ({ skills = [] }) => [skillList(skills)],
};
