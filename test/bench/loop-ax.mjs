// The agent of instant.mjs, written with Ax, on its own mock service.
import { AxMockAIService, ax } from "@ax-llm/ax";
import { DESCRIPTION, lookUp, SYSTEM, TOOLS } from "./instant.mjs";

const parameters = {
  type: "object",
  properties: {
    query: { type: "string", description: "Query" },
    count: { type: "integer", description: "Count" },
  },
  required: ["query"],
};

/** Gives a function that runs the agent for so many turns, and resolves to its answer. */
export function axRun(turns) {
  let calls = 0;
  const func = (args) => {
    calls++;
    return lookUp(args);
  };
  const functions = TOOLS.map((name) => ({ name, description: DESCRIPTION, parameters, func }));
  const program = ax("question:string -> answer:string", { description: SYSTEM, functions });
  const service = new AxMockAIService({
    features: { functions: true },
    async chatResponse() {
      const turn = calls + 1;
      const called = { name: TOOLS[turn % 5], params: '{"query":"tea","count":2}' };
      const result =
        turn < turns
          ? {
              functionCalls: [{ id: `call${turn}`, type: "function", function: called }],
              finishReason: "function_call",
            }
          : { content: "Answer: done", finishReason: "stop" };
      return { results: [{ index: 0, ...result }] };
    },
  });
  return async () => {
    calls = 0;
    return (await program.forward(service, { question: "Why?" }, { maxSteps: turns, stream: false })).answer;
  };
}
