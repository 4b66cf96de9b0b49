// One team of a realistic project: ten agents and the files beside them, each in a style of YAML that people write.
import { indented, prose } from "./realistic-prose.mjs";

const AREAS = ["billing", "returns", "travel", "hiring", "legal", "fleet", "payroll", "claims", "supply", "events"];

export const teamName = (n) => `${AREAS[n % AREAS.length]}${Math.floor(n / AREAS.length) || ""}`;

const types = ({ team, Team }) => `# What the ${team} team's agents hand each other.
types:
  ${Team}Ticket: 'id, subject, body, customer:Customer, opened:datetime, attachments?:string[]'
  ${Team}Record: >-
    id, title "As printed", total:Money, state:class "draft, open, closed",
    history:object{ at:date, note, by?:string }[], counts?:map<string, integer>

  # What to do next. \`kind\` is the tag.
  ${Team}Reply: 'kind:class "reply", text'
  ${Team}Refund: 'kind:class "refund", sum:Money, reason'
  ${Team}Handover: 'kind:class "handover", to:string(format email), priority:Priority'
  ${Team}Action: '${Team}Reply | ${Team}Refund | ${Team}Handover'
`;

const module = ({ team, Team, text }) => `namespace: ${team}
title: The ${team} records
description: Reads and changes the records of the ${team} team.
selectionCriteria: >
  ${text.sentence()}
functions:
  - name: findRecords
    description: Finds the records that match some words, the latest first.
    signature: 'query:string "Words, or an id", limit?:integer(min 1, max 50, default 10) -> records:${Team}Record[]'
    handler: ./handlers.ts#findRecords
    idempotent: true

  - name: closeRecord
    description: Closes a record, with a note for the audit.
    signature: 'id, note:string(min 3), tenant -> closed:boolean'
    handler: ./handlers.ts#closeRecord

  - name: refund
    description: >-
      Pays money back.
      ${text.sentence()}
    signature: 'id, amount:number(min 0) -> receipt'
    handler: ./handlers.ts#refund
    timeoutMs: 20000   # the bank is slow
`;

const handlers = ({ team }) => `const total = { amount: 40, currency: "EUR" as const };

export async function findRecords({ query }: { query: string }) {
  return { records: [{ id: "${team}-1", title: query, total, state: "open" as const, history: [] }] };
}

export async function closeRecord({ id }: { id: string }) {
  return { closed: id !== "" };
}

export async function refund({ id, amount }: { id: string; amount: number }) {
  return { receipt: \`\${id}-\${amount}\` };
}

export async function sum({ values }: { values: number[] }) {
  return { total: values.reduce((a, b) => a + b, 0) };
}
`;

const lead = ({ team, Team, text }) => `# The agent that customers talk to. Owned by the ${team} team.
name: ${team}-lead
description: Answers a customer's question about ${team}, and acts on it.
signature: >
  question:string "In the customer's words", customer?:Customer
  -> reply:string, actions?:${Team}Action[], reasoning!?:string
context: 'tenantId:string(default main), refundLimit:number(default 100)'
maxTurns: 12
skills: [./skills]

systemPrompt: |
  You work in the ${team} team. Today is {{$today}}.
  {{#if customer != null && customer.tier == "gold"}}
  {{customer.name}} is a gold customer.
  {{/if}}

${indented(text.markdown(6, 14), 2)}

functions:
  - function: ${team}.findRecords
  - function: ${team}.closeRecord
    inputs: { tenant: context.tenantId }   # never the model's choice
  - function: ${team}.refund
    approval: { when: 'amount > context.refundLimit' }
  - function: notify.sendEmail
  # Children
  - agent: ${team}-writer
  - agent: ${team}-analyst
    forwardTools: true
`;

const writer = ({ team }) => `---
name: "${team}-writer"
description: "Writes a reply from some facts, in the house style."
signature: "facts:string[], tone?:class 'warm, neutral, firm'(default warm) -> text:string, outline?:Outline"
vars:
  role: "You write for the ${team} team."
systemPrompt:
  file: ./writer.md
`;

const reviewer = ({ team, text }) => `name: ${team}-reviewer
extends: ${team}-writer   # the same house style
description: Checks a draft against the house style.
signature: 'draft, tone?:class "warm, neutral, firm" -> passed:boolean, advice:string[]'
vars:
  role: |-
    You review what others wrote.
    ${text.sentence()}
`;

const triage = ({ team, Team, text }) => `name: ${team}-triage
description: Decides how urgent a ticket is, and what to do next.
model: utility
clarification: false
signature: 'ticket:string -> priority:Priority, action?:${Team}Action, confidence?:number(min 0, max 1)'
systemPrompt: >
${indented(`${text.paragraph()}\n\n${text.paragraph()}\n\nThe ticket: {{ticket}}`, 2)}
`;

const analyst = ({ team, Team, text }) => `x-reading: &reading
    idempotent: true
    timeoutMs: 5000

name: ${team}-analyst
description: Works out figures from the ${team} records.
types:
    Figure: 'label, value:number | null, unit?:class "days, items, money"'
signature: 'question, ticket?:${Team}Ticket, period?:dateRange -> figures:Figure[], summary'
systemPrompt: |
${indented(text.markdown(3, 8), 4)}
functions:
    -   namespace: maths
        title: Arithmetic
        description: Exact sums, which a model should not do in its head.
        alwaysInclude: true
        functions:
            -   <<: *reading
                name: sum
                description: Adds numbers.
                signature: 'values:number(minItems 1)[] -> total:number'
                handler: ./handlers.ts#sum
    -   module: ${team}
        only: [findRecords]
`;

const coordinator = ({ team, text }) => `name: ${team}-coordinator
description: Splits a broad question among researchers.
signature: 'question:string -> answer:string, sources?:Source[]'
historyRounds: 20
persistentAgents:
- agent: ${team}-researcher
  mode: non-blocking
  awaitable: true
- { agent: ${team}-reviewer, mode: blocking }
systemPrompt: |+
${indented(text.markdown(3, 8), 2)}
`;

const researcher = ({ team, text }) =>
  `name: ${team}-researcher
description: Finds what the wiki says on one topic.
signature: 'topic:string -> findings:string, sources:Source[]'
systemPrompt: |
  Research {{topic}}.

${indented(text.markdown(2, 6), 2)}
functions:
  - mcp: wiki
    only: [search_${team}, read_page, write_page]
    idempotent: [search_${team}, read_page]
    approval: [write_page]
`.replaceAll("\n", "\r\n");

const clerk = ({ team, text }) => `name: ${team}-clerk
description: Looks up, places and cancels orders.
signature: customer:string, request:string -> reply:string
systemPrompt: |
${indented(text.markdown(2, 8), 2)}
functions:
  - api: erp
    tags:
      - ${team}
    inputs:
      customer: customer
  - { function: notify.postMessage }
`;

const faq = ({ team, text }) =>
  `${JSON.stringify({ name: `${team}-faq`, signature: "question:string -> answer:string", systemPrompt: text.markdown(3, 10) }, null, 2)}\n`;

const flow = ({ team }) => `name: ${team}-process
description: Takes a ticket from triage to a reviewed reply.
signature: 'ticket:string, topics:string[] -> reply:string, receipt?:string'
steps:
  - id: triaged
    agent: ${team}-triage
  - if: triaged.action != null && triaged.action.kind == "handover"
    then:
      - say: 'Handed to {{triaged.action.to}}.'
      - return: { reply: { $text: A colleague will write to you. } }

  # Gather the facts side by side.
  - parallel:
      - id: found
        function: ${team}.findRecords
        inputs: { query: ticket }
        retries: 2
      - id: notes
        each: topics
        as: topic
        do:
          - { agent: ${team}-researcher, inputs: { topic: topic } }
  - id: facts
    value: notes.map(note => note.findings).concat(found.records.filter(r => r.state == "open").map(r => r.title))

  - max: 3
    loop:
      - id: draft
        agent: ${team}-writer
        thread: reply
        inputs:
          facts: facts.concat(review.advice ?? [])
      - { id: review, agent: ${team}-reviewer, inputs: { draft: draft.text } }
      - break: review.passed
    else: []
  - switch: triaged.priority
    cases:
      high:
        - function: notify.postMessage
          inputs: { channel: { $text: ${team} }, text: draft.text }
    default: []
  - if: triaged.action != null && triaged.action.kind == "refund"
    then:
      - { id: paid, function: ${team}.refund, inputs: { id: '"${team}-1"', amount: triaged.action.sum.amount } }
  - return: { reply: draft.text, receipt: paid.receipt }
`;

const leadTest = ({ team, text }) => `cases:
  - name: answers from the records
    input: { question: Where is my money? }
    replies:
      - ${team}.findRecords: { query: money }
      - finish:
          reply: ${JSON.stringify(text.sentence())}
    expect:
      calls: [${team}.findRecords]

  - name: asks before a large refund
    input: { question: Pay it back. }
    stubs:
      ${team}-writer: { text: Done. }
    decisions: { ${team}.refund: true }
    replies:
      - ${team}.refund: { id: r1, amount: 900 }
      - ${team}-writer: { facts: [paid] }
      - finish: { reply: Done., actions: [{ kind: reply, text: Done. }] }
    expect:
      output: { reply: Done. }
`;

const flowTest = ({ team }) => `cases:
  - name: refunds after a review
    input: { ticket: It broke., topics: [warranty] }
    stubs:
      ${team}-triage: { priority: high, action: { kind: refund, sum: { amount: 40, currency: EUR }, reason: Broken } }
      ${team}-researcher: { findings: Two years., sources: [] }
      ${team}-writer: { text: We are sorry. }
      ${team}-reviewer: [{ passed: false, advice: [Shorter.] }, { passed: true, advice: [] }]
    expect:
      output: { reply: We are sorry., receipt: ${team}-1-40 }
`;

const TRIAGE_EVAL = `cases: ./tickets.csv
assert:
  - output.priority == expected.priority
threshold: 0.5
`;

const tickets = ({ text }) =>
  `name,ticket,expected.priority\n${["normal", "normal", "high"].map((priority, n) => `case ${n},"${text.sentence().replaceAll('"', '""')}",${priority}\n`).join("")}`;

const skill = ({ team, text }) => `---
name: ${team}-rules
description: The rules of the ${team} team. Read them before any refund or exception.
---

${text.markdown(6, 12)}

See references/exceptions.md.
`;

/** The files of team number `n`, by path. */
export function teamFiles(n) {
  const team = teamName(n);
  const given = { team, Team: team[0].toUpperCase() + team.slice(1), text: prose(n) };
  const files = {
    [`${team}.types.yaml`]: types(given),
    [`${team}.module.yaml`]: module(given),
    "handlers.ts": handlers(given),
    "lead.yaml": lead(given),
    "writer.yaml": writer(given),
    "writer.md": `{{vars.role}}\n\nThe tone is {{tone}}.\n\n${given.text.markdown(8, 16)}\n`,
    "reviewer.yaml": reviewer(given),
    "triage.yaml": triage(given),
    "analyst.yml": analyst(given),
    "coordinator.yaml": coordinator(given),
    "researcher.yaml": researcher(given),
    "clerk.yaml": clerk(given),
    "faq.yaml": faq(given),
    "process.yaml": flow(given),
    [`${team}-lead.test.yaml`]: leadTest(given),
    [`${team}-process.test.yaml`]: flowTest(given),
    [`${team}-triage.eval.yaml`]: TRIAGE_EVAL,
    "tickets.csv": tickets(given),
    [`skills/${team}-rules/SKILL.md`]: skill(given),
    [`skills/${team}-rules/references/exceptions.md`]: `${given.text.markdown(4, 10)}\n`,
  };
  return Object.fromEntries(Object.entries(files).map(([file, content]) => [`agents/${team}/${file}`, content]));
}
