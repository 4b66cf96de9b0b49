import { plainName } from "./naming.js";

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

/** Other names for a provider: its models' brand, or a name that one version of its package uses. See `plainName`. */
const ALIASES: { readonly [Name in Provider]?: readonly string[] } = {
  anthropic: ["claude"],
  google: ["gemini", "googleai", "googlegenerativeai"],
  "amazon-bedrock": ["bedrock", "awsbedrock", "aws"],
  azure: ["azureopenai"],
  mistral: ["mistralai"],
  xai: ["grok"],
};

/** The provider that a name stands for, in any case or spelling: `openaiCompatible`, `@ai-sdk/groq`, `gemini`. */
export function providerNamed(name: string): Provider | undefined {
  const plain = plainName(name.replace(/^@ai-sdk\//, ""));
  return PROVIDER_NAMES.find((provider) => plainName(provider) === plain || ALIASES[provider]?.includes(plain));
}

/**
 * The key of `providerOptions` under which a preset's package reads what the user wrote under `written`. Undefined when
 * it would read nothing there.
 */
export function providerOptionsKey(provider: Provider, preset: string, written: string): string | undefined {
  const meant = providerNamed(written);
  if (provider === "openai-compatible") {
    // This package passes unknown options on only under the name that it was created with, up to the first dot.
    const [own = preset] = preset.split(".");
    return meant === provider || [own, preset].map(plainName).includes(plainName(written)) ? own : undefined;
  }
  // Azure's package reads `openai` only while `azure` is absent, so the two are merged.
  if (provider === "azure" && meant === "openai") return provider;
  if (provider !== "amazon-bedrock") return meant === provider ? provider : undefined;
  return meant === provider ? "bedrock" : meant === "anthropic" ? meant : undefined;
}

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
