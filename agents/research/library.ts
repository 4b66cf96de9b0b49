const NOTES = [
  { id: "green-1", text: "Green tea is heated soon after picking, which stops oxidation." },
  { id: "green-2", text: "Brew green tea at about 75 °C for two minutes." },
  { id: "black-1", text: "Black tea is rolled and left until oxidation is complete." },
  { id: "black-2", text: "Brew black tea just off the boil for four minutes." },
];

export function searchLibrary({ words }: { words: string[] }): { notes: typeof NOTES } {
  return { notes: NOTES.filter(({ text }) => words.every((word) => text.toLowerCase().includes(word.toLowerCase()))) };
}
