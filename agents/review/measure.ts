const CLICHES = ["world-class", "next level", "game changer", "best ever"];

export function measure({ slogan }: { slogan: string }): { words: number; cliches: string[] } {
  return {
    words: slogan.match(/\S+/g)?.length ?? 0,
    cliches: CLICHES.filter((cliche) => slogan.toLowerCase().includes(cliche)),
  };
}
