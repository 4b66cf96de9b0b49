import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { checkout } from "./support/project.js";

// Each expected line holds something that a real handler computed, where the script could not have.
it.each([
  ["support", ['"item":"Glass teapot"', 'as per\\" sounds cold', "Emails in the outbox: 1"]],
  [
    "weather",
    [
      '    ← getForecast {"celsius":8.5,"rainChance":0.6}',
      '    ← pickOutfit {"outfit":["jumper","trousers","raincoat"]}',
    ],
  ],
  ["ledger", ["Summarised ", "Receipts: R-140, R-280, R-420"]],
  ["research", ["Brew green tea at about 75", "tea-agent-black: completed"]],
  ["review", ['{"words":8,"cliches":["next level"]}', "Passed after 2 drafts"]],
  [
    "claims",
    [
      "Pay 715 euros all the same? Yes.",
      "? Approve pay?",
      "» Paid 715 euros, receipt R1-715.",
      '← checkLetter {"problems":[]}',
    ],
  ],
  ["budget", ['← leaveLeft {"days":16}', "Over to second", "first cost 0.00675", "0.02 in cost (limits.cost)"]],
  ["workshop", ["Order: oak bookshelf", '← length.total {"value":5.4466}', '← pressure.convert {"value":6.2']],
  ["expenses", ["Meals are paid at a daily rate", "Lisbon: { meals: 32"]],
  ["shop", ['← shop.cancelOrder {"id":8,"customer":"ada","item":"Glass teapot","status":"cancelled"}']],
  ["parcels", ["kilograms: Too big", '← quote {"euros":11.5,"days":3}', "Approve book?", "P-OSL-5"]],
])("runs the %s example offline, and says that its replies are scripted", (name, lines) => {
  const output = execFileSync(process.execPath, ["--import", "tsx", `agents/${name}/demo.ts`], {
    cwd: checkout,
    encoding: "utf8",
  });
  for (const line of ["replies below are scripted", ...lines]) expect(output).toContain(line);
});
