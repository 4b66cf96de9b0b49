// The `pattern` modifier: making it compile, and finding out whether some text could make it run for too long.

import { type AutomatonState, parsePattern } from "../../../runtime/schema/outside.js";
import { groupedBy } from "../../model/groups.js";

/** Why a pattern does not compile. JSON Schema patterns have the `u` flag. */
export function patternProblem(pattern: string, flags = "u"): string | undefined {
  try {
    new RegExp(pattern, flags);
    return undefined;
  } catch (error) {
    return String(error).split(": ").at(-1)?.toLowerCase();
  }
}

/** An escape, a character class, a count, or a bracket that belongs to none of them. */
const PIECE = /\\[pPu]\{[\w=]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{(?:\d+(?:,\d*)?|,\d+)\}|[{}\]]/gs;

/** Inside a class: one member, or two with a dash between them. */
const MEMBER = /(\\.|[^\\])(?:-(\\.|[^\\]))?/gs;

/** The `u` flag refuses much that people write, such as `\-`, `[\w-.]` and a lone `{`. This spells the same with it. */
export function unicodePattern(pattern: string): string {
  if (patternProblem(pattern) === undefined || patternProblem(pattern, "") !== undefined) return pattern;
  return pattern
    .replace(PIECE, (piece) => {
      if (piece.length === 1) return `\\${piece}`;
      return piece.replace(/^(\[\^?)(.*)\]$/s, (_, opening, members) => `${opening}${withPlainDashes(members)}]`);
    })
    .replace(/\\(.)/gs, (written, character: string) =>
      /[-_ !"#%&',:;<=>@`~]/.test(character) ? `\\x${character.charCodeAt(0).toString(16)}` : written,
    );
}

/** Escapes each dash that makes no range, as one beside a set such as `\w` does not. */
function withPlainDashes(members: string): string {
  const plain = (member: string): string => (member === "-" ? "\\-" : member);
  return members.replace(MEMBER, (_, from: string, to: string | undefined) => {
    if (to === undefined) return plain(from);
    const isRange = ![from, to].some((member) => /^\\[dsw]$/i.test(member));
    return `${plain(from)}${isRange ? "-" : "\\-"}${plain(to)}`;
  });
}

/** The longest text that is tried, and the count above which a repeat is treated as endless. */
const MAX_TEXT = 512;
const MAX_REPEAT = 64;
/** These bound the search, so that it is quick and gives the same answer on every machine. */
const MAX_STATES = 50_000;
const MAX_CANDIDATES = 48;
const MAX_WORK = 1_000_000;
/** Beside ASCII and the pattern's own characters: some letters, a mark, a digit, a space and a symbol. */
const OTHER_CHARACTERS = "éÉжЖαΩا中あアก한\u0301٣\u00a0€😀";

/** How many ways a backtracking matcher has to reach each state. */
type Paths = Map<AutomatonState, number>;

/** A text, as its last character and the paths that have read all of it. */
interface Candidate {
  readonly last: string;
  readonly paths: Paths;
  readonly total: number;
}

const slowLengths = new Map<string, number | undefined>();

/**
 * The length of a text on which a valid pattern may backtrack through millions of paths, if one is found. That is so of
 * exponential patterns, and of polynomial ones past the fourth degree. Everyday ones such as ^.+@.+\..+$ stay below it.
 */
export function slowTextLength(pattern: string): number | undefined {
  const count = (signs: RegExp): number => pattern.match(signs)?.length ?? 0;
  // Most patterns repeat no group and have too few choices to be slow.
  if (count(/\)[*+{]/g) === 0 && count(/[*+{]/g) <= 3 && count(/[?|]/g) <= 8) return undefined;
  if (!slowLengths.has(pattern)) slowLengths.set(pattern, new PathSearch(pattern).run());
  return slowLengths.get(pattern);
}

/** Grows texts a character at a time, keeping for each set of states the text that has the most paths into it. */
class PathSearch {
  readonly #pattern: string;
  readonly #ids = new Map<AutomatonState, number>();
  readonly #moves = new Map<string, Paths>();
  #work = 0;
  /** Whether the paths between two characters were already too many to count. */
  #isOverwhelmed = false;

  constructor(pattern: string) {
    this.#pattern = pattern;
  }

  run(): number | undefined {
    const accept: AutomatonState = { next: [] };
    const start = this.#build(accept);
    if (!start) return undefined;
    const alphabet = this.#alphabet();
    const sure = this.#statesBefore(accept);
    const seen = new Set<string>();
    let candidates: Candidate[] = [{ last: "", paths: new Map([[start, 1]]), total: 1 }];
    for (let length = 1; length <= MAX_TEXT && this.#work < MAX_WORK; length++) {
      const best = new Map<string, Candidate>();
      for (const candidate of candidates) {
        for (const character of alphabet) {
          const grown = this.#grow(candidate, character, sure);
          if (this.#isOverwhelmed || grown.total > 1e7 + length ** 4 / 40) return length;
          const ids = [...grown.paths].map(([state, count]) => `${this.#ids.get(state)}*${count}`).sort();
          const exact = `${/\w/.test(character)} ${ids}`;
          if (seen.has(exact)) continue;
          seen.add(exact);
          const states = exact.replace(/\*\d+/g, "");
          if (grown.total > (best.get(states)?.total ?? 0)) best.set(states, grown);
        }
      }
      candidates = [...best.values()].sort((a, b) => b.total - a.total).slice(0, MAX_CANDIDATES);
    }
    return undefined;
  }

  /** Builds the automaton and numbers its states. Undefined for a pattern that is too large to search. */
  #build(accept: AutomatonState): AutomatonState | undefined {
    // The automaton has no backreferences, which leave no choice anyway, and a long lookbehind costs what a lookahead does.
    const simplified = this.#pattern.replace(
      /\\[1-9]\d*|\\k<.*?>|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<[=!](?![^()*+?{]*\))/gsu,
      (token) => (/^\\[1-9k]/.test(token) ? "\ue000" : token.replace(/^\(\?</, "(?")),
    );
    let size = 0;
    try {
      const start = parsePattern(simplified, MAX_REPEAT, () => {
        if (++size > MAX_STATES) throw new RangeError("too many states");
      })(accept);
      const states = new Set([start]);
      for (const state of states) {
        this.#ids.set(state, this.#ids.size);
        for (const next of [...state.next, state.lookahead ?? state]) states.add(next);
      }
      return start;
    } catch (error) {
      if (error instanceof RangeError) return undefined;
      throw error;
    }
  }

  /** One character for each combination of the pattern's classes that some character is in. */
  #alphabet(): string[] {
    const sources = new Set([...this.#ids.keys()].flatMap(({ test }) => test?.source ?? []));
    const tests = Array.from(sources, (source) => new RegExp(`^(?:${source})$`, "u"));
    const escaped = Array.from(this.#pattern.matchAll(/\\u\{(\w+)\}|\\u(\w{4})|\\x(\w\w)/g), ([, a, b, c]) =>
      Math.min(Number.parseInt(a ?? b ?? c ?? "", 16) || 0, 0x10ffff),
    );
    const listed = [...Array(128).keys(), ...escaped].map((code) => String.fromCodePoint(code));
    const signature = (character: string): string => [/\w/, ...tests].map((test) => +test.test(character)).join("");
    const characters = [...listed, ...this.#pattern, ...OTHER_CHARACTERS];
    for (const test of tests.filter(
      (test) => /\\p/i.test(test.source) && !characters.some((known) => test.test(known)),
    )) {
      let code = 0x80;
      while (code < 0x1ffff && !test.test(String.fromCodePoint(code))) code++;
      characters.push(String.fromCodePoint(code));
    }
    return [...new Map(characters.map((character) => [signature(character), character])).values()];
  }

  /** The states from which a match needs no more text and no assertion. The first path to reach one is the last. */
  #statesBefore(accept: AutomatonState): Set<AutomatonState> {
    const earlier = groupedBy(this.#ids.keys(), (state) => (state.test || state.lookahead ? [] : state.next));
    const sure = new Set([accept]);
    for (const state of sure) for (const before of earlier.get(state) ?? []) sure.add(before);
    return sure;
  }

  #grow({ last, paths }: Candidate, character: string, sure: ReadonlySet<AutomatonState>): Candidate {
    const grown: Paths = new Map();
    for (const [state, count] of paths) {
      for (const [next, ways] of this.#movesFrom(state, last, character)) {
        this.#work++;
        grown.set(next, sure.has(next) ? 1 : (grown.get(next) ?? 0) + count * ways);
      }
    }
    return { last: character, paths: grown, total: [...grown.values()].reduce((sum, count) => sum + count, 0) };
  }

  /** The ways from a state to each of those just past `character`. A longer lookahead is assumed to hold. */
  #movesFrom(start: AutomatonState, last: string, character: string): Paths {
    const key = `${this.#ids.get(start)} ${last} ${character}`;
    const moves: Paths = this.#moves.get(key) ?? new Map();
    if (this.#moves.has(key)) return moves;
    this.#moves.set(key, moves);
    // A path takes no edge twice, because a repeat ends when its body matches nothing.
    type Path = { readonly state: AutomatonState; readonly from?: Path };
    const hasEdge = (path: Path, from: AutomatonState, to: AutomatonState): boolean => {
      for (let step = path; step.from; step = step.from) if (step.state === to && step.from.state === from) return true;
      return false;
    };
    const holds = (test: RegExp): boolean => {
      test.lastIndex = last.length;
      return test.test(last + character);
    };
    const open: Path[] = [{ state: start }];
    const limit = this.#work + MAX_STATES * 4;
    for (let path = open.pop(); path && !this.#isOverwhelmed; path = open.pop()) {
      this.#isOverwhelmed = ++this.#work > limit;
      const { state } = path;
      const { test, lookahead } = state;
      if (test && !holds(test)) continue;
      const nextCharacter = lookahead && soleTest(lookahead);
      if (nextCharacter && holds(nextCharacter) === state.isNegated) continue;
      for (const next of lookahead ? [...state.next, lookahead] : state.next) {
        if (test && test.lastIndex > last.length) moves.set(next, (moves.get(next) ?? 0) + 1);
        else if (!hasEdge(path, state, next)) open.push({ state: next, from: path });
      }
    }
    return moves;
  }
}

/** The test of an automaton that reads just one character, as in `(?!-)`. */
function soleTest({ next: [only, other] }: AutomatonState): RegExp | undefined {
  return !other && only?.next[0]?.next.length === 0 ? only.test : undefined;
}
