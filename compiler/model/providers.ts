/** The values of a preset's `provider`: the npm package of each, and its export that creates a provider. */
export const PROVIDERS = {
  anthropic: { package: "@ai-sdk/anthropic", factory: "createAnthropic" },
  openai: { package: "@ai-sdk/openai", factory: "createOpenAI" },
  "openai-compatible": { package: "@ai-sdk/openai-compatible", factory: "createOpenAICompatible" },
  google: { package: "@ai-sdk/google", factory: "createGoogleGenerativeAI" },
  "amazon-bedrock": { package: "@ai-sdk/amazon-bedrock", factory: "createAmazonBedrock" },
  azure: { package: "@ai-sdk/azure", factory: "createAzure" },
  deepseek: { package: "@ai-sdk/deepseek", factory: "createDeepSeek" },
  groq: { package: "@ai-sdk/groq", factory: "createGroq" },
  mistral: { package: "@ai-sdk/mistral", factory: "createMistral" },
  xai: { package: "@ai-sdk/xai", factory: "createXai" },
} as const;

export type Provider = keyof typeof PROVIDERS;

export const PROVIDER_NAMES = Object.keys(PROVIDERS) as readonly Provider[];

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
