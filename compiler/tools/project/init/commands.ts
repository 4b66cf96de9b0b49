// Pieces of the commands that the command line tells people to type.

/** The majors that the tests run. Each is the last that supports Node 20. */
const PROVIDER_MAJORS: { readonly [providerPackage: string]: number } = {
  "@ai-sdk/anthropic": 3,
  "@ai-sdk/openai": 3,
  "@ai-sdk/openai-compatible": 2,
};

/** What follows `npm install` for a provider's package. */
export function providerToInstall(name: string): string {
  const major = PROVIDER_MAJORS[name];
  return major === undefined ? name : `${name}@${major}`;
}

export function shellWord(text: string): string {
  return /^[\w.:@/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
