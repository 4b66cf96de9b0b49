// Warns of a type that an heir declares and never uses, where it was most likely meant to replace another.

import type { Reporter } from "../../diagnostics/reporter.js";
import { didYouMean, quote } from "../../diagnostics/wording.js";
import type { AnalysisContext } from "../functions/entries.js";
import type { Members } from "../functions/members.js";
import type { AgentFile } from "./inheritance.js";

export function warnOfUnusedTypes(
  { data, place, path, heir }: AgentFile,
  { members }: Members,
  modules: AnalysisContext["modules"],
  reporter: Reporter,
): void {
  if (!heir || !data.types) return;
  const names = Object.keys(data.types);
  const isOwn = (name: string): boolean => place.at("types").at(name).source.path === path;
  const inherited = names.filter((name) => !isOwn(name));
  const words = new Set(JSON.stringify({ ...data, types: Object.values(data.types) }).match(/\w+/g));
  const used = members.flatMap(({ callable: { target } }) => (target.kind === "host" && target.declared.module) || []);
  for (const name of names.filter((one) => isOwn(one) && !words.has(one))) {
    const module = used.find((one) => modules.get(one)?.file.data.types?.[name] !== undefined);
    const hint = module
      ? `The module ${quote(module)} keeps its own ${quote(name)}. Remove its function with \`without\`, and declare your own.`
      : didYouMean(name, inherited);
    const message = `Nothing uses the type ${quote(name)}, and it replaces no inherited one.`;
    if (hint) reporter.report("unused-value", place.at("types").at(name).key, message, { hint });
  }
}
