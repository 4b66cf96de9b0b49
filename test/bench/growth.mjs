// The table that the benchmarks of every command and every method print, and their test of growth.
import fs from "node:fs";

/** `--cpu` counts processor time in place of wall time, for a machine that has other work. Any other word filters rows. */
export const usesCpu = process.argv.includes("--cpu");
const filters = process.argv.slice(2).filter((word) => !word.startsWith("--"));
export const isChosen = (name) => filters.length === 0 || filters.some((word) => name.includes(word));

/** The milliseconds of processor time that this process's ended children took. Needs Linux. */
export function childrenCpuMs() {
  const fields = fs.readFileSync("/proc/self/stat", "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

const digits = (value) =>
  Number(value.toPrecision(value < 100 ? 2 : 3)).toLocaleString("en", { maximumFractionDigits: 4 });

/** A shorter time counts as this one. */
const NOISE_MS = 0.05;

export function printHeading(...columns) {
  console.log(`\n| ${[...columns, "Growth", "Limit"].join(" | ")} |\n|${"---|".repeat(columns.length + 2)}`);
}

/** Prints times in milliseconds, and the last over the one before. Growth above `most` makes the benchmark exit with 1. */
export function printRow(labels, times, most) {
  const growth = Math.max(times.at(-1), NOISE_MS) / Math.max(times.at(-2), NOISE_MS);
  const cells = [
    ...labels,
    ...times.map(digits),
    `${growth.toFixed(1)}×`,
    `${most}×${growth <= most ? "" : " MISSED"}`,
  ];
  console.log(`| ${cells.join(" | ")} |`);
  if (!(growth <= most)) process.exitCode = 1;
}
