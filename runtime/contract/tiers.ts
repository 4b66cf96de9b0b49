/** The model names that need no preset, from the most capable down. Each falls back on the one before it. */
export const TIERS: readonly string[] = ["main", "subagent", "utility"];

/** The names to try, in order, for an agent's `model`: a tier and then its fallbacks, or a preset's name alone. */
export function modelCandidates(name: string): string[] {
  return TIERS.includes(name) ? TIERS.slice(0, TIERS.indexOf(name) + 1).reverse() : [name];
}
