import { readFile } from "node:fs/promises";
import { marked } from "marked";

const text = await readFile(new URL("./policy.md", import.meta.url), "utf8");

export const look = () => ({ text: marked(text) });
