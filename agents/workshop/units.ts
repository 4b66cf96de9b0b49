import type { WorkshopOptions } from "../../generated/index.js";

interface Measurement<Unit> {
  value: number;
  unit: Unit;
}

interface Quantity<Unit> {
  convert(args: { value: number; from: Unit; to: Unit }): { value: number };
  total(args: { parts: Measurement<Unit>[]; to: Unit }): { value: number };
  ratio(args: { whole: Measurement<Unit>; part: Measurement<Unit> }): { times: number };
}

/** The functions of one quantity, from the size of each unit in a common one. */
function quantity<Unit extends string>(sizes: Record<Unit, number>): Quantity<Unit> {
  const size = ({ value, unit }: Measurement<Unit>): number => value * sizes[unit];
  const tidy = (value: number): number => Number(value.toPrecision(10));
  const total: Quantity<Unit>["total"] = ({ parts, to }) => ({
    value: tidy(parts.reduce((sum, part) => sum + size(part), 0) / sizes[to]),
  });
  return {
    total,
    convert: ({ value, from, to }) => total({ parts: [{ value, unit: from }], to }),
    ratio: ({ whole, part }) => ({ times: tidy(size(whole) / size(part)) }),
  };
}

export const functions: WorkshopOptions["functions"] = {
  length: quantity({ mm: 0.001, cm: 0.01, m: 1, inch: 0.0254, foot: 0.3048, yard: 0.9144 }),
  area: quantity({ cm2: 0.0001, m2: 1, sqinch: 0.00064516, sqfoot: 0.09290304 }),
  volume: quantity({ ml: 0.001, litre: 1, usPint: 0.473176473, usGallon: 3.785411784 }),
  mass: quantity({ g: 0.001, kg: 1, ounce: 0.028349523125, pound: 0.45359237 }),
  pressure: quantity({ kPa: 1, bar: 100, psi: 6.894757293168 }),
  torque: quantity({ newtonMetre: 1, poundFoot: 1.3558179483314, poundInch: 0.1129848290276 }),
};
