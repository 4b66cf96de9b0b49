import type { ModelPreset } from "../../runtime/contract/definition.js";
import { plainName } from "./naming.js";

type Variables = NonNullable<ModelPreset["variables"]>;

export interface ProviderPackage {
  readonly package: string;
  /** The major that the tests run, which is the last that supports Node 20. */
  readonly major: number;
  /** The newest major that the tests run, where that is not the next one. */
  readonly lastMajor?: number;
  /** The export that creates a provider. */
  readonly factory: string;
  /** What the package reads from the environment for the settings that it is not given. */
  readonly credentials?: Variables;
  readonly variables?: Variables;
}

function sdkPackage(
  name: string,
  major: number,
  factory: string,
  key?: string,
  variables?: Variables,
): ProviderPackage {
  return {
    package: `@ai-sdk/${name}`,
    major,
    factory,
    ...(key && { credentials: { apiKey: key } }),
    ...(variables && { variables }),
  };
}

/** The values of a preset's `provider`. */
export const PROVIDERS = {
  anthropic: sdkPackage("anthropic", 3, "createAnthropic", "ANTHROPIC_API_KEY", { baseURL: "ANTHROPIC_BASE_URL" }),
  openai: sdkPackage("openai", 3, "createOpenAI", "OPENAI_API_KEY", { baseURL: "OPENAI_BASE_URL" }),
  "openai-compatible": sdkPackage("openai-compatible", 2, "createOpenAICompatible"),
  google: sdkPackage("google", 3, "createGoogleGenerativeAI", "GOOGLE_GENERATIVE_AI_API_KEY"),
  "amazon-bedrock": {
    ...sdkPackage("amazon-bedrock", 4, "createAmazonBedrock"),
    credentials: {
      apiKey: "AWS_BEARER_TOKEN_BEDROCK",
      accessKeyId: "AWS_ACCESS_KEY_ID",
      secretAccessKey: "AWS_SECRET_ACCESS_KEY",
      sessionToken: "AWS_SESSION_TOKEN",
    },
    variables: { region: "AWS_REGION", baseURL: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME" },
  },
  azure: sdkPackage("azure", 3, "createAzure", "AZURE_API_KEY", { resourceName: "AZURE_RESOURCE_NAME" }),
  deepseek: sdkPackage("deepseek", 2, "createDeepSeek", "DEEPSEEK_API_KEY"),
  gateway: sdkPackage("gateway", 3, "createGateway", "AI_GATEWAY_API_KEY"),
  groq: sdkPackage("groq", 3, "createGroq", "GROQ_API_KEY"),
  mistral: sdkPackage("mistral", 3, "createMistral", "MISTRAL_API_KEY"),
  xai: { ...sdkPackage("xai", 3, "createXai", "XAI_API_KEY"), lastMajor: 5 },
} satisfies Record<string, ProviderPackage>;

export type Provider = keyof typeof PROVIDERS;

export const PROVIDER_NAMES = Object.keys(PROVIDERS) as readonly Provider[];

/** The keys of a preset that only some providers take. */
export const PROVIDER_KEYS: { readonly [Key in "region" | "apiVersion" | "api"]: readonly Provider[] } = {
  region: ["amazon-bedrock"],
  apiVersion: ["azure"],
  api: ["openai", "azure"],
};

/** Other names for a provider: its models' brand, or a name that one version of its package uses. See `plainName`. */
const ALIASES: { readonly [Name in Provider]?: readonly string[] } = {
  anthropic: ["claude"],
  gateway: ["aigateway", "vercelaigateway"],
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
  // The gateway passes each group on to the provider of that name.
  if (provider === "gateway") return meant === provider ? provider : written;
  // Azure's package reads `openai` only while `azure` is absent, so the two are merged.
  if (provider === "azure" && meant === "openai") return provider;
  if (provider !== "amazon-bedrock") return meant === provider ? provider : undefined;
  return meant === provider ? "bedrock" : meant === "anthropic" ? meant : undefined;
}

function packageNamed(name: string): ProviderPackage | undefined {
  return Object.values(PROVIDERS).find((provider) => provider.package === name);
}

/** The versions of a provider's package that the runtime takes: the tested major, and those of specification v4. */
export function providerRange(name: string): string {
  const known = packageNamed(name);
  if (!known) return "*";
  const { major, lastMajor = major + 1 } = known;
  return Array.from({ length: lastMajor - major + 1 }, (_, step) => `^${major + step}.0.0`).join(" || ");
}

/** What follows `npm install` for a provider's package. */
export function providerToInstall(name: string): string {
  const known = packageNamed(name);
  return known ? `${name}@${known.major}` : name;
}
