export function leaveLeft({ allowance, taken }: { allowance: number; taken: number }): { days: number } {
  return { days: allowance - taken };
}
