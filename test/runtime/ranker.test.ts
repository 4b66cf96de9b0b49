import fc from "fast-check";
import { expect, test } from "vitest";
import { createRanker } from "../../runtime/features/discovery/ranker.js";

const rankerOf = (texts) => createRanker(Object.entries(texts).map(([name, text]) => ({ name, text })));
const namesOf = (ranked) => ranked.map(({ name }) => name);

const rank = rankerOf({
  billing: "Invoices and refunds for an order.",
  shipping: "Tracks the parcel of an order.",
  "crm.findVATNumber": "",
  "time-off_requests": "",
  currencyconverter: "",
  clips: "Searches YouTube.",
  helpdesk: "Contacts IT.",
  fr: "Prévisions météo",
  ru: "Расписание поездов",
  zh: "查询航班的状态。",
  ja: "ホテルを予約します。",
  ko: "날씨를 알려줍니다",
  th: "ค้นหาร้านอาหาร",
  hi: "मौसम की जानकारी",
});

test.each([
  ["Was my order refunded?", "billing"],
  ["tracking my orders", "shipping"],
  ["vat", "crm.findVATNumber"],
  ["time off", "time-off_requests"],
  ["convert 5 euros", "currencyconverter"],
  ["youtube", "clips"],
  ["ask IT", "helpdesk"],
  ["an invoise", "billing"],
  ["METEO", "fr"],
  ["me\u0301te\u0301o", "fr"],
  ["ｐａｒｃｅｌ", "shipping"],
  ["когда ПОЕЗД", "ru"],
  ["我的航班几点起飞", "zh"],
  ["東京のﾎﾃﾙ", "ja"],
  ["请查一下invoice", "billing"],
  ["오늘 날씨는 어때", "ko"],
  ["อยากได้อาหารอร่อย", "th"],
  ["आज मौसम कैसा है", "hi"],
])("%s finds %s", (query, name) => {
  expect(rank(query)[0]?.name).toBe(name);
});

test.each(["", " ?! 。", "what is it for, and the", "zebra", "__proto__"])("%j finds nothing", (query) => {
  expect(rank(query)).toEqual([]);
});

test("a rare word beats a common one, and a name beats a mention", () => {
  expect(rankerOf({ p: "order", q: "order", r: "coupon" })("order coupon")[0].name).toBe("r");
  expect(namesOf(rankerOf({ notes: "mail", mail: "notes" })("mail"))).toEqual(["mail", "notes"]);
});

test("ties keep the order of the documents, even for a word that all of them have", () => {
  expect(namesOf(rankerOf({ z: "order", b: "order", k: "order" })("order"))).toEqual(["z", "b", "k"]);
  expect(namesOf(rankerOf({ z: "order" })("order"))).toEqual(["z"]);
});

test("a huge query is ranked by what it starts and ends with", () => {
  for (const filler of ["x", "lorem ipsum ", "龘", "aB"]) {
    const query = `refund ${filler.repeat(2_000_000)} parcel`;
    expect(namesOf(rank(query)).sort()).toEqual(["billing", "shipping"]);
  }
});

test("any catalogue and query give the same positive scores each time, best first", () => {
  const piece = fc.oneof(fc.constantFrom("order ", "the ", "航班", "constructor "), fc.string({ unit: "binary" }));
  const text = fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(fc.array(fc.record({ name: text, text })), text, text, (documents, earlier, query) => {
      const used = createRanker(documents);
      used(earlier);
      const ranked = used(query);
      expect(ranked).toEqual(createRanker(documents)(query));
      const scores = ranked.map(({ score }) => score);
      expect(scores).toEqual(scores.filter((score) => score > 0 && score < Infinity).sort((a, b) => b - a));
    }),
    { seed: 20_300_131, numRuns: 100 * Number(process.env.PROPERTY_SCALE ?? 1) },
  );
});
