// Large projects and sessions, for the console's tests and its benchmark.

/** Agents in teams of ten, whose first calls the other nine. */
export function manyAgents(count) {
  const yaml = (n) => {
    const team = n % 10 === 0 ? Array.from({ length: 9 }, (_, index) => `  - agent: agent${n + index + 1}\n`) : [];
    return `name: agent${n}
description: Answers questions of kind ${n}.
signature: 'question:string -> answer:string'
functions:
  - { name: lookUp, description: Finds a record., signature: 'id:string -> text:string' }
${team.join("")}`;
  };
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`agents/agent${n}.yaml`, yaml(n)]));
}

/** An agent whose model calls a function as often as the question says, one call a turn. */
export const longSession = () => ({
  "agentc.yaml": "bindings: ./host.ts\n",
  "agents/counter.yaml": `name: counter
signature: 'question:string -> answer:string'
maxTurns: 2000
functions:
  - { name: count, description: Counts., signature: 'n:integer -> next:integer' }
`,
  "host.ts": `const main = {
  specificationVersion: "v3",
  provider: "local",
  modelId: "counting",
  async doGenerate({ prompt }) {
    const asked = prompt.findLastIndex(({ role }) => role === "user");
    const wanted = Number(/\\d+/.exec(prompt[asked].content[0].text));
    const n = (prompt.length - asked - 1) / 2;
    const call = { type: "tool-call", toolCallId: "c" + prompt.length, toolName: "count", input: JSON.stringify({ n }) };
    const content = [n < wanted ? call : { type: "text", text: "Counted to " + wanted + "." }];
    return { content, finishReason: { unified: n < wanted ? "tool-calls" : "stop" } };
  },
};
export default { counter: { models: { main }, limits: { modelCalls: 2000 }, functions: { count: ({ n }) => ({ next: n + 1 }) } } };
`,
});
