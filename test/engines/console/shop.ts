// The project that the console's tests open.

const HANDLERS = `import fs from "node:fs";
import { OutcomeUnknownError } from "@agentc/core";
import { STATE } from "./wording.js";

export function findOrder({ id }: { id: string }) {
  if (id === "spin") for (;;);
  if (id === "exit") process.exit(7);
  if (id === "stray") setTimeout(() => Promise.reject(new Error("a stray rejection")));
  if (id === "broken") throw new Error("<i>The database is down</i>");
  return { item: id === "markup" ? "<img src=x onerror=alert(1)>" : "Teapot", state: STATE };
}

export function refund({ amount }: { amount: number }) {
  if (amount === 13) throw new OutcomeUnknownError("The bank did not answer.");
  fs.appendFileSync("refunds.log", \`\${amount}\\n\`);
  return { receipt: "R-1" };
}
`;

export const SHOP = {
  "agentc.yaml": `models:
  main:
    provider: openai-compatible
    baseURL: \${SHOP_MODEL_URL}
    apiKey: \${SHOP_API_KEY}
    model: shop-large
    price: { input: 3, output: 15 }
`,
  "agents/support.yaml": `name: support
description: Answers customers, and refunds what arrived broken.
signature: 'question:string -> reply:string'
systemPrompt: You answer the customers of a tea shop.
functions:
  - name: findOrder
    description: Looks an order up.
    signature: 'id:string -> item:string, state:string'
    handler: ./handlers.ts#findOrder
    idempotent: true
  - name: refund
    description: Pays money back.
    signature: 'amount:number -> receipt:string'
    handler: ./handlers.ts#refund
    approval: required
  - name: stock
    description: Counts what is left of an item.
    signature: 'item:string -> count:integer'
  - agent: writer
`,
  "agents/writer.yaml": `name: writer
description: Words a reply politely.
signature: 'notes:string -> text:string'
`,
  "agents/returns.yaml": `name: returns
description: Takes a return from the claim to the letter.
signature: 'order:string -> letter:string'
steps:
  - id: reason
    ask: Why is it coming back?
    choices: [broken, unwanted]
  - if: reason == 'broken'
    then:
      - say: We are sorry about {{order}}.
  - id: draft
    agent: writer
    inputs: { notes: reason }
  - return: { letter: draft.text }
`,
  "agents/intake.yaml": `name: intake
description: Has a field of every type.
types:
  Mail: 'kind:class "mail", to:string(format email)'
  Call: 'kind:class "call", minutes:integer'
  Part: 'title, parts?:Part[]'
context: 'tenant:string'
systemPrompt: You work for {{context.tenant}}.
signature: >
  subject:string "What it is about", note?:string, count:integer(min 1), limit?:number(default 5), urgent:boolean,
  level:class "low, high", due?:date, tags:string[], address:object{ city, zip?:string }, contact:Mail | Call,
  nick?:string | null, scores:map<string, number>, part?:Part, extra?:json, photo?:image -> ok:boolean
`,
  "agents/handlers.ts": HANDLERS,
  "agents/wording.ts": 'export const STATE = "delivered";\n',
  "agents/support.test.yaml": `cases:
  - name: refunds a broken teapot
    input: { question: My teapot arrived broken. }
    stubs:
      refund: { receipt: R-7 }
    replies:
      support:
        - askClarification: { question: Which order was it? }
        - findOrder: { id: A-1001 }
        - refund: { amount: 34.5 }
        - writer: { notes: refunded 34.50 }
        - Your money is on its way.
      writer:
        - We are sorry, and have refunded you.
    answers: [A-1001]
    decisions: { refund: true }
    expect:
      output: { reply: Your money is on its way. }
  - name: looks an order up
    input: { question: Where is A-1001? }
    replies:
      - findOrder: { id: A-1001 }
      - It was delivered.
    expect:
      calls:
        - findOrder: {}
          $result: { state: delivered }
`,
};
