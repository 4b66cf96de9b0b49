/** The text of a SKILL.md. */
export const skillText = (name: string, body = `Steps of ${name}.`, description = `About ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`;

export const withSkills = (name: string, skills: string[], keys: object = {}) => ({
  [`agents/${name}.yaml`]: { name, signature: "q -> r", skills, ...keys },
});

export const PNG = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0, 0, 0, 13]);
