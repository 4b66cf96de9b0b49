import type { Outcome } from "../../core/inputs.js";
import type { EffectContext } from "../../effects/context.js";
import type { ModelSource } from "../../effects/model/choose.js";
import { windowOf } from "../../effects/model/context-window.js";
import type { Toolbox } from "../../effects/tools/toolbox.js";
import { errorCode } from "../../support/unknown.js";
import type { AskModels, Feature } from "../registry.js";
import { promptSize } from "./size.js";
import type { Turn } from "./turn.js";
import { asOutcome, DEFAULT_WINDOW, limitOf } from "./turn.js";
import { compactionView } from "./view.js";

/** What makes a prompt shorter. */
export type RoomMaker = Pick<typeof import("./make-room.js"), "compactFor" | "afterRefusal">;

function isDue(turn: Turn, window: number): boolean {
  const { history, thread } = turn.context;
  return turn.size.tokens > limitOf(turn, window) && history.summary?.at !== thread.messageCount;
}

/** Compacts before a request that would nearly fill the window, and after one that was refused as too long. */
async function withinWindow(
  { compactFor, afterRefusal }: RoomMaker,
  context: EffectContext,
  toolbox: Toolbox,
  own: readonly ModelSource[],
  ask: AskModels,
): Promise<Outcome> {
  const first = windowOf(context, own[0]);
  const size = promptSize(context, first.tokens !== undefined, toolbox.definition.historyRounds !== undefined);
  const turn: Turn = { context, toolbox, own, windows: {}, size, source: own[0] };
  const beforeFallback = async (place: number): Promise<Outcome | undefined> => {
    turn.source = own[place];
    const window = windowOf(context, turn.source);
    // One whose window is not known is given the chance to take what the first model would have.
    return window.tokens && isDue(turn, window.tokens) ? compactFor(turn, window) : undefined;
  };
  let outcome: Outcome | false | undefined =
    isDue(turn, first.tokens ?? DEFAULT_WINDOW) && (await compactFor(turn, first));
  try {
    outcome ||= await ask(beforeFallback);
  } catch (thrown) {
    if (errorCode(thrown) !== "context-overflow") throw thrown;
    outcome = asOutcome(thrown);
  }
  return outcome.type === "failed" && outcome.error.code === "context-overflow" ? afterRefusal(turn, outcome) : outcome;
}

export function compactionBy(maker: RoomMaker): Feature {
  return {
    ...compactionView,
    builtIns: {},
    aroundModel: (context, toolbox, own, ask) => withinWindow(maker, context, toolbox, own, ask),
  };
}
