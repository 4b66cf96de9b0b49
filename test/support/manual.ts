import { readFileSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "./project.js";

export const readPage = (page) => readFileSync(join(checkout, page), "utf8");

/** A page's fenced code in one language. */
export const codeBlocks = (page, language) =>
  [...readPage(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);
