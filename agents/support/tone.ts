const COLD_PHRASES = ["as per", "unfortunately", "you failed", "not our problem", "company policy"];
const LONGEST_SENTENCE_WORDS = 25;

export function checkTone({ draft }: { draft: string }): { problems: string[] } {
  const cold = COLD_PHRASES.filter((phrase) => draft.toLowerCase().includes(phrase));
  const long = draft.split(/[.!?]/).filter((sentence) => sentence.trim().split(/\s+/).length > LONGEST_SENTENCE_WORDS);
  return {
    problems: [
      ...cold.map((phrase) => `"${phrase}" sounds cold`),
      ...long.map((sentence) => `Too long: ${sentence.trim()}`),
    ],
  };
}
