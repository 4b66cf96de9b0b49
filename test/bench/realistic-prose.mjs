// Seeded prose for prompts, skills and tickets, so that no two files of a made-up project are alike.
const WHEN = [
  "If the customer has written before",
  "When a figure is missing",
  "Before you promise a date",
  "Where two sources disagree",
  "If the amount is over €500",
  "Once the order has left the warehouse",
  "When the request names a colleague",
  "Unless the policy says otherwise",
  "If you can't tell which account is meant",
  "During the month-end freeze (the 28th to the 2nd)",
];
const DO = [
  "look up the latest record",
  "quote the policy word for word",
  "ask one short question",
  'say "I need to check this"',
  "compare it with last quarter's numbers",
  "give the reference, such as `REF-2041`",
  "list the open points: who, what and by when",
  "hand the case to a person",
  "keep the reply under 120 words",
  "link the page — see https://wiki.example/rules#exceptions",
];
const WHY = [
  "so that nobody has to ask twice",
  "since audits read every reply",
  "and never guess",
  "because the ledger may be a day behind",
  "and note what you could not verify",
  "even if the customer is in a hurry",
  "as Zoë's team relies on it",
];
const HEADINGS = ["Your job", "Tone", "What to check", "Escalation", "Edge cases", "Privacy", "Format", "Examples"];

/** A source of text that depends only on `seed`. */
export function prose(seed) {
  let state = seed * 7919 + 17;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) % count;
  };
  const pick = (list) => list[below(list.length)];
  const several = (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make);
  const sentence = () => `${pick(WHEN)}, ${pick(DO)}, ${pick(WHY)}.`;
  const paragraph = () => several(2, 4, sentence).join("\n");
  const list = () => several(2, 5, () => `- ${sentence()}`).join("\n");
  const section = () => `## ${pick(HEADINGS)}\n\n${below(2) ? paragraph() : list()}`;
  /** Markdown of some 350 characters a section. */
  const markdown = (least, most) => several(least, most, section).join("\n\n");
  return { sentence, paragraph, markdown };
}

export const indented = (text, spaces) => text.replace(/^(?=.)/gm, " ".repeat(spaces));
