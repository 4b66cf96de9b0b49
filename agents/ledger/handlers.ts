export function readInvoice({ number }: { number: number }): { text: string } {
  const lines = Array.from({ length: 12 }, (_, line) => `Line ${line + 1}: ${number + line} boxes of green tea.`);
  return { text: [`Invoice ${number} is ${number % 20 === 0 ? "due" : "settled"}.`, ...lines].join("\n") };
}

export function payInvoice({ number }: { number: number }): { receipt: string } {
  return { receipt: `R-${number * 7}` };
}
