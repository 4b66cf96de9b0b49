// A project whose output is a package, with handlers that import what plain Node could not load as it is.

const own = (name: string, handler: string) => ({
  name,
  description: "Does it.",
  signature: "-> text:string",
  handler,
});

export const SHOP = {
  "package.json": { type: "module", dependencies: { yaml: "^2.0.0" } },
  "tsconfig.json": {
    compilerOptions: { module: "preserve", resolveJsonModule: true, paths: { "@/*": ["./*"] } },
  },
  "agentc.yaml": {
    package: { name: "@acme/agents", version: "1.2.3", description: "The shop's agents.", license: "MIT" },
  },
  "agents/shop.yaml": {
    name: "shop",
    signature: "question:string -> answer:string",
    systemPrompt: 'Never write: import { x } from "../../agents/handlers";',
    functions: [
      own("price", "./handlers.ts#price"),
      own("fail", "./handlers.ts#fail"),
      own("count", "./stock/handlers.ts#count"),
      own("old", "./old.cjs#old"),
    ],
  },
  "agents/handlers.ts": `import { stringify } from "yaml";
import { shopDefinition, type ShopPriceHandler } from "@/generated";
import prices from "../lib/prices.json" with { type: "json" };
import { next, Unit } from "../lib";

export const price: ShopPriceHandler = () => ({
  text: [shopDefinition.name, stringify(prices).trim(), Unit.Euro, next()].join(" "),
});

export function fail(): never {
  throw new Error("Out of stock");
}
`,
  "agents/stock/handlers.ts":
    'import { next } from "@/lib";\nexport const count = () => ({ text: `call ${next()}` });\n',
  "agents/old.cjs": 'const { posix } = require("node:path");\nmodule.exports = { old: () => ({ text: posix.sep }) };\n',
  "lib/index.ts": 'export enum Unit { Euro = "EUR" }\nlet calls = 0;\nexport const next = (): number => ++calls;\n',
  "lib/prices.json": { tea: 3 },
};

/** A program that runs the shop and prints its handlers' results. `load` gives the expression for a module. */
export const shopProgram = (load: (name: string) => string) => `(async () => {
  const { createShop } = ${load("@acme/agents")};
  const { scriptedModel, callStep, textStep } = ${load("@agentc/core/testing")};
  const main = scriptedModel({ shop: [callStep("price"), callStep("count"), callStep("old"), textStep("Done")] });
  const onEvent = (event) => event.type === "tool-result" && console.log(event.error ?? event.result.text);
  console.log((await createShop({ models: { main } }).forward({ question: "Tea?" }, { onEvent })).answer);
})();`;

export const SHOP_PRINTS = "shop tea: 3 EUR 1\ncall 2\n/\nDone\n";

export const BY_IMPORT = shopProgram((name) => `await import("${name}")`);
export const BY_REQUIRE = shopProgram((name) => `require("${name}")`);

/** Compiles only if the package's types are found and are exact. */
export const TYPED_USE = `import { createShop, type ShopInput } from "@acme/agents";
const input: ShopInput = { question: "Tea?" };
export const answer: Promise<string> = createShop().forward(input).then((output) => output.answer);
// @ts-expect-error
createShop().forward({ question: 1 });
`;
