export function findPolicys(): { policies: string[] } {
  return { policies: [] };
}
