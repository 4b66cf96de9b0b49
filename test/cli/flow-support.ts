import { createProject } from "../support/project.js";
import { own } from "./run-support.js";

/** A project with the flow `desk`, and no model preset. */
export function flowProject(steps, files = {}) {
  return createProject({
    "agents/desk.yaml": {
      name: "desk",
      signature: "items:number[], topic?:string -> result?:json",
      functions: [
        own("twice", "n:number(max 4000) -> n:number"),
        own("wait", "ms:number -> ms:number"),
        own("pay", "amount:number -> receipt:string", { approval: { when: "amount > 5" } }),
      ],
      steps,
    },
    "agents/inner.yaml": {
      name: "inner",
      description: "Doubles.",
      signature: "n:number -> n:number",
      functions: [own("twice", "n:number -> n:number")],
      steps: [
        { id: "doubled", function: "twice" },
        { if: "n == 13", then: [{ say: "Unlucky." }, { fail: "Not {{n}}." }] },
        { return: { n: "doubled.n" } },
      ],
    },
    "agents/writer.yaml": {
      name: "writer",
      description: "Writes.",
      signature: "ms:number -> draft:string",
      systemPrompt: "You are the writer.",
      functions: [own("wait", "ms:number -> ms:number")],
    },
    "agents/handlers.ts": `
      export function twice({ n }: { n: number }) {
        if (n < 0) throw new Error("negative");
        return { n: n * 2 };
      }
      export const wait = ({ ms }: { ms: number }) => new Promise((done) => setTimeout(done, ms, { ms }));
      export const pay = ({ amount }: { amount: number }) => ({ receipt: "R" + amount });`,
    ...files,
  });
}

export const END = { return: {} };
