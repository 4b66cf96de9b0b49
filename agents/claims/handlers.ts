const PRICES = new Map([
  ["bicycle", 640],
  ["helmet", 55],
  ["lamp", 30],
]);

let payments = 0;

/** An item that the catalogue lacks has the price 0, so a person is asked about it. */
export function lookUpPrice({ item }: { item: string }): { price: number } {
  return { price: PRICES.get(item) ?? 0 };
}

export function addUp({ amounts }: { amounts: number[] }): { total: number } {
  return { total: Math.round(amounts.reduce((sum, amount) => sum + amount, 0) * 100) / 100 };
}

export function pay({ amount }: { amount: number }): { receipt: string } {
  return { receipt: `R${++payments}-${Math.round(amount)}` };
}

export function checkLetter({ text, receipt }: { text: string; receipt: string }): { problems: string[] } {
  return { problems: text.includes(receipt) ? [] : ["It does not give the receipt."] };
}
