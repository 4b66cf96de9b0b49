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

export const TIERS: readonly string[] = ["main", "subagent", "utility"];
