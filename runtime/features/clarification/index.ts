import type { QuestionType } from "../../api/sessions.js";
import type { AskAction } from "../../core/call-state.js";
import { checkedBuiltIn, type Feature } from "../registry.js";
import { clarificationView } from "./view.js";

function planQuestion(args: { question: string; type?: QuestionType; choices?: string[] }): AskAction {
  const choices = [...new Set(args.choices)];
  const { question, type = choices.length > 0 ? "single_choice" : "text" } = args;
  if (!type.endsWith("choice")) return { kind: "ask", question, type };
  if (choices.length === 0) throw new Error(`A question of type ${type} needs choices.`);
  return { kind: "ask", question, type, choices };
}

/** Lets a model pause the run with a question for a person. */
export const clarification: Feature = {
  ...clarificationView,
  builtIns: { askClarification: checkedBuiltIn(planQuestion) },
};
