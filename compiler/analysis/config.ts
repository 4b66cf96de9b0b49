import type { Price } from "../../runtime/contract/definition.js";
import { ENV_REFERENCE } from "../../runtime/contract/environment.js";
import { isObject, type JsonObject, type JsonValue } from "../../runtime/contract/json.js";
import type { Reporter } from "../diagnostics/reporter.js";
import { isLiteralSecret } from "../diagnostics/secrets.js";
import type { Locatable } from "../diagnostics/source.js";
import { listOf, quote } from "../diagnostics/wording.js";
import type { Preset, Project } from "../model/ir.js";
import { defined, unlessEmpty } from "../model/objects.js";
import { sortedEntries } from "../model/paths.js";
import {
  PROVIDER_KEYS,
  PROVIDERS,
  type Provider,
  type ProviderPackage,
  providerOptionsKey,
} from "../model/providers.js";
import type { PresetDeclaration } from "../syntax/declarations.js";
import type { ParsedFile } from "../syntax/parse.js";
import type { Place } from "../syntax/place.js";
import { resolveFallbacks } from "./fallbacks.js";

/** The checked content of agentc.yaml. `${NAME}` references are still in its strings. */
export interface Config {
  readonly package: Project["package"];
  readonly presets: readonly Preset[];
  /** Each is `{ command, args?, env?, cwd? }` or `{ url, headers? }`. */
  readonly mcpServers: ReadonlyMap<string, JsonObject>;
  /** Each is `{ spec, baseURL?, headers? }`. */
  readonly apis: ReadonlyMap<string, JsonObject>;
}

const PACKAGE_NAME = /^(@[a-z0-9~-][a-z0-9._~-]*\/)?[a-z0-9~-][a-z0-9._~-]*$/;
const VERSION = /^\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/;

/** The start of an HTTP address, of a bare path (valid in a browser), or of one that comes from `${NAME}`. */
const ADDRESS = /^(https?:\/\/|\/|\w*:?\/*\$\{)/i;

export function analyseConfig({ data, place }: ParsedFile<"config">, reporter: Reporter): Config {
  const { name, version, description, license, private: isPrivate } = data.package ?? {};
  if (name !== undefined && !PACKAGE_NAME.test(name)) {
    reporter.report("invalid-name", place.at("package").at("name"), `${quote(name)} cannot be a package's name.`, {
      hint: "Use lower-case letters, digits and `-`, with an optional scope: `@acme/agents`.",
    });
  }
  if (version !== undefined && !VERSION.test(version)) {
    reporter.report("invalid-value", place.at("package").at("version"), `${quote(version)} cannot be a version.`, {
      hint: "Package managers need three numbers, such as `1.0.0`.",
    });
  }
  for (const [key, { baseURL }] of sortedEntries(data.models)) {
    checkAddress(baseURL, place.at("models").at(key).at("baseURL"), reporter);
  }
  for (const [key, { url }] of sortedEntries(data.mcpServers)) {
    checkAddress(url, place.at("mcpServers").at(key).at("url"), reporter);
  }
  for (const [key, { baseURL }] of sortedEntries(data.apis)) {
    checkAddress(baseURL, place.at("apis").at(key).at("baseURL"), reporter);
  }
  const checkedEntries = <Value>(
    key: string,
    map: { readonly [name: string]: Value } | undefined,
  ): [string, Value, Place][] =>
    sortedEntries(map).map(([entry, value]) => {
      const at = place.at(key).at(entry);
      if (!/^[a-zA-Z][\w.-]*$/.test(entry)) {
        reporter.report("invalid-name", at.key, `${quote(entry)} cannot be a name under ${quote(key)}.`, {
          hint: "Start with a letter, and go on with letters, digits, `-`, `_` and `.`.",
        });
      } else if (key === "models" && entry in Object.prototype) {
        reporter.report("invalid-name", at.key, `${quote(entry)} cannot be a preset's name.`, {
          hint: "Every JavaScript object has a member of this name, so `models` could never leave it out. Rename it.",
        });
      }
      return [entry, value, at];
    });
  const fallbacks = resolveFallbacks(data.models, place.at("models"), reporter);
  return {
    package: name === undefined ? undefined : defined({ name, version, description, license, private: isPrivate }),
    presets: checkedEntries("models", data.models).flatMap(([key, preset, at]) =>
      lowerPreset(key, preset, fallbacks.get(key) ?? [], at, reporter),
    ),
    mcpServers: new Map(
      checkedEntries("mcpServers", data.mcpServers).map(([key, server, at]) => [
        key,
        checkedObject(server, at, reporter),
      ]),
    ),
    apis: new Map(checkedEntries("apis", data.apis).map(([key, api, at]) => [key, checkedObject(api, at, reporter)])),
  };
}

function checkAddress(address: JsonValue | undefined, place: Place, reporter: Reporter): void {
  if (typeof address !== "string" || ADDRESS.test(address)) return;
  reporter.report("invalid-value", place, "This is not an HTTP address.", {
    hint: "Start it with `http://` or `https://`, or write `${NAME}` to read it from the environment.",
  });
}

function lowerPreset(
  name: string,
  declared: PresetDeclaration,
  fallback: string[],
  place: Place,
  reporter: Reporter,
): Preset[] {
  const { provider, model, baseURL, apiKey, stream, api, region, apiVersion, cache, maxRetries, contextWindow } =
    declared;
  const settings = checkedObject(declared, place, reporter);
  // The schema requires `input` and `output`, and this copy has its keys in order.
  const price = settings.price as Price | undefined;
  for (const key of ["provider", "model", "baseURL", "apiKey", "stream", "contextWindow"]) delete settings[key];
  for (const key of ["cache", "fallback", "maxRetries", "price"]) delete settings[key];
  for (const [key, takers] of Object.entries(PROVIDER_KEYS)) {
    if (key in settings && provider !== undefined && !takers.includes(provider)) {
      reporter.report("unknown-key", place.at(key).key, `The provider ${quote(provider)} takes no ${quote(key)}.`, {
        hint: `Remove it. It is for ${listOf(takers)}.`,
      });
    }
    delete settings[key];
  }
  const isCompatible = provider === "openai-compatible";
  if (isCompatible && baseURL === undefined && !place.at("baseURL").isDamaged) {
    reporter.report("missing-key", place, "An `openai-compatible` preset needs a `baseURL`.", {
      hint: "For example: baseURL: http://127.0.0.1:8080/v1",
    });
  }
  if (provider !== undefined && isObject(settings.providerOptions)) {
    const at = place.at("providerOptions");
    settings.providerOptions = lowerProviderOptions(provider, name, settings.providerOptions, at, reporter);
  }
  if (provider === undefined || model === undefined) return [];
  // An OpenAI-compatible server reports the usage of a streamed reply only under `includeUsage`.
  const connection = defined({
    ...(isCompatible && { name, includeUsage: true }),
    baseURL,
    apiKey,
    region,
    apiVersion,
  });

  const { package: packageName, factory, credentials, variables = {} }: ProviderPackage = PROVIDERS[provider];
  const unset = Object.entries(variables).filter(([setting]) => !(setting in connection));
  return [
    defined({
      name,
      package: packageName,
      factory,
      connection: unlessEmpty(connection),
      credentials: apiKey === undefined ? credentials : undefined,
      variables: unlessEmpty(Object.fromEntries(unset)),
      model,
      settings: unlessEmpty(settings),
      stream,
      contextWindow,
      api,
      cache,
      price,
      maxRetries,
      fallback: unlessEmpty(fallback),
    }),
  ];
}

/** Moves each group of options to the key that the provider's package reads, and reports those that it would ignore. */
function lowerProviderOptions(
  provider: Provider,
  preset: string,
  written: JsonObject,
  place: Place,
  reporter: Reporter,
): JsonObject {
  const groups = new Map<string, Map<string, { value: JsonValue; place: Place }>>();
  for (const [name, options] of Object.entries(written)) {
    const key = providerOptionsKey(provider, preset, name);
    if (key === undefined) {
      const message = `The provider ${quote(provider)} reads no options under ${quote(name)}.`;
      reporter.report("unknown-key", place.at(name).key, message, {
        hint: `Write them as ${quote(`providerOptions: { ${provider}: { … } }`)}.`,
      });
      continue;
    }
    const group = groups.get(key) ?? new Map<string, { value: JsonValue; place: Place }>();
    groups.set(key, group);
    for (const [option, value] of Object.entries(isObject(options) ? options : {})) {
      const [at, earlier] = [place.at(name).at(option), group.get(option)];
      if (earlier) {
        reporter.report("name-collision", at.key, `The option ${quote(option)} is set twice for one provider.`, {
          hint: "Remove one.",
          related: [[earlier.place.key, "the other one"]],
        });
      }
      group.set(option, { value, place: at });
    }
  }
  return Object.fromEntries(
    Array.from(groups, ([key, group]) => [
      key,
      Object.fromEntries(Array.from(group, ([option, { value }]) => [option, value])),
    ]),
  );
}

/** A copy with sorted keys. Its strings are checked for secrets and for broken references. */
function checkedObject(object: object, place: Place, reporter: Reporter): JsonObject {
  return Object.fromEntries(
    sortedEntries(isObject(object) ? object : {}).map(([key, value]) => [
      key,
      checked(key, value, place.at(key), reporter),
    ]),
  );
}

function checked(name: string, value: JsonValue, place: Place, reporter: Reporter): JsonValue {
  if (Array.isArray(value)) {
    // In `[--token, abc]` the flag names the value that follows it.
    const flagBefore = (index: number): string => /^--[\w-]+$/.exec(String(value[index - 1]))?.[0] ?? "";
    return value.map((item, index) => checked(flagBefore(index), item, place.at(index), reporter));
  }
  if (typeof value === "object") return value && checkedObject(value, place, reporter);
  if (typeof value === "number" && !Number.isFinite(value)) {
    reporter.report("invalid-value", place, "JSON cannot carry this number.", { hint: "Use a finite one." });
  }
  if (typeof value !== "string") return value;
  if (value.replace(ENV_REFERENCE, "").includes("${")) {
    reporter.report("invalid-value", place, "This reference to the environment is malformed.", {
      hint: "Write `${NAME}`, or `${NAME:-default}`.",
    });
  } else if (isLiteralSecret(name, value)) {
    reporter.report(
      "literal-secret",
      masked(place),
      "This spells out a secret, and the generated code is checked in.",
      {
        hint: /(^|\s)\$[A-Z_][A-Z\d_]*$/.test(value)
          ? "A variable needs braces: write `${NAME}`, not `$NAME`."
          : "Put it in an environment variable and write `${NAME}` here. It is read when the agent runs.",
      },
    );
  }
  return value;
}

/** The same place with its value starred out. Excerpts mask only the secrets that they recognise by shape. */
function masked(place: Place): Locatable {
  const { excerpt, ...location } = place.locate();
  if (!excerpt) return place;
  const { text, length } = excerpt;
  const start = location.column - 1;
  const hidden = text.slice(0, start) + "*".repeat(length) + text.slice(start + length);
  return { locate: () => ({ ...location, excerpt: { text: hidden, length } }) };
}
