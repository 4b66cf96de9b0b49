// The TypeScript that reads handlers. In the package, build-typescript.mjs puts a trimmed copy of it in the place of this module.
export { ts } from "@ts-morph/common";
