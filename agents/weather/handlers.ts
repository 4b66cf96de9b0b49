/** Rough figures for January and July, made up for this example. */
const CLIMATE = new Map([
  ["bergen", { celsius: [2, 15], rainChance: [0.7, 0.5] }],
  ["lisbon", { celsius: [12, 24], rainChance: [0.4, 0.05] }],
  ["sydney", { celsius: [24, 13], rainChance: [0.3, 0.25] }],
]);

interface Weather {
  celsius: number;
  rainChance: number;
}

export function getForecast({ city, month }: { city: string; month: number }): Weather {
  const climate = CLIMATE.get(city.toLowerCase());
  if (!climate) throw new Error(`No data for ${city}. Known cities: ${[...CLIMATE.keys()].join(", ")}.`);
  const towardsJuly = (1 - Math.cos(((month - 1) * Math.PI) / 6)) / 2;
  const inMonth = ([january = 0, july = 0]: number[]): number =>
    Number((january + (july - january) * towardsJuly).toFixed(2));
  return { celsius: inMonth(climate.celsius), rainChance: inMonth(climate.rainChance) };
}

export function pickOutfit({ celsius, rainChance }: Weather): { outfit: string[] } {
  const layers = celsius < 5 ? ["wool coat", "gloves"] : celsius < 18 ? ["jumper", "trousers"] : ["T-shirt", "shorts"];
  return { outfit: rainChance >= 0.4 ? [...layers, "raincoat"] : layers };
}
