// Recognises the row of totals that a spreadsheet has below its data.

import { plainHeading } from "../../../model/headings.js";
import { type DecimalMark, isBlank, parseCell } from "./cells.js";

/** What spreadsheets and people call such a row, as `plainHeading` spells it. A figure may follow, as in "Total: 42". */
const LABELS = new Set(
  `total totals grandtotal subtotal sum average totalgeneral totalgénéral totale totaal totalt somme summa suma soma
  summe gesamt gesamtsumme ergebnis gesamtergebnis razem celkem toplam yhteensä összesen итог итого всего 合計 合计 总计 합계`.split(
    /\s+/,
  ),
);

/** Whether the last of these rows looks like a total of the others, and not like a case. `isUsed` is by column. */
export function endsInTotal(
  rows: readonly (readonly string[])[],
  isUsed: readonly boolean[],
  mark: DecimalMark | undefined,
): boolean {
  const [above, last = []] = [rows.slice(0, -1), rows.at(-1)];
  const [label = "", otherText] = last.filter((cell, index) => isUsed[index] && /\p{L}/u.test(cell));
  if (above.length === 0 || otherText !== undefined) return false;
  const isLabel = (cell: string): boolean => LABELS.has(plainHeading(cell).replace(/\d+$/, ""));
  if (label ? isLabel(label) : last.some(isLabel)) return true;
  const numberIn = (cell = ""): number => {
    const parsed = parseCell({ type: "number" }, cell, mark);
    return "problem" in parsed ? 0 : Number(parsed.value);
  };
  const isSum = (cell: string, index: number): boolean => {
    const terms = above.map((row) => numberIn(row[index])).filter((term) => term !== 0);
    return terms.length > 1 && Math.abs(terms.reduce((sum, term) => sum + term) - numberIn(cell)) < 1e-6;
  };
  // A sum alone may be chance, as in a column of 1, 2 and 3.
  const hasGap = above[0]?.some(
    (_, index) => isUsed[index] && isBlank(last[index]) && above.every((row) => !isBlank(row[index])),
  );
  return hasGap === true && last.some((cell, index) => numberIn(cell) !== 0 && isSum(cell, index));
}
