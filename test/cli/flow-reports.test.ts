import { expect, it } from "vitest";
import { END, flowProject } from "./flow-support.js";

const EVERY_KIND = [
  { id: "draft", agent: "writer", inputs: { ms: "items.length" }, retries: 2, onError: [{ say: "{{error.message}}" }] },
  { id: "next", ask: "Now?", choices: ["pay", "end"] },
  { switch: "next", cases: { pay: [{ function: "pay", inputs: { amount: 9 } }], end: [{ fail: "No." }] } },
  { id: "all", each: "items", as: "n", concurrency: 2, do: [{ function: "twice", inputs: { n: "n" } }] },
  {
    parallel: [
      { id: "a", value: 1 },
      { id: "b", value: "topic" },
    ],
  },
  { max: 3, loop: [{ id: "again", ask: "Again?", type: "boolean" }, { break: "!again" }] },
  { if: "a > 0", then: [{ return: { result: "all" } }] },
  END,
];

it("`graph` draws every kind of step", () => {
  expect(flowProject(EVERY_KIND).agentc(["graph", "desk"]).stdout).toMatchInlineSnapshot(`
    "flowchart LR
      a1(["desk"])
      a2(["writer"])
      a1s1["<b>draft</b><br>agent writer"]
      a1s2[/"say #123;#123;error#46;message#125;#125;"/]
      a1s3[/"<b>next</b><br>ask Now#63;"/]
      a1s4{"switch next"}
      a1s5["function pay<br>(approval)"]
      a1s6((("fail No#46;")))
      subgraph a1s7b[" "]
        a1s7{{"<b>all</b><br>each n of items<br>2 at once"}}
        a1s8["function twice"]
        a1s7j(("join"))
      end
      subgraph a1s9b[" "]
        a1s9{{"parallel"}}
        a1s10["<b>a</b><br>value 1"]
        a1s11["<b>b</b><br>value topic"]
        a1s9j(("join"))
      end
      subgraph a1s12b[" "]
        a1s12{{"loop<br>max 3"}}
        a1s13[/"<b>again</b><br>ask Again#63;"/]
        a1s14{"break #33;again"}
      end
      a1s12x((("limit-exceeded")))
      a1s15{"if a #62; 0"}
      a1s16((("return")))
      a1s17((("return")))
      a1 --> a1s1
      a1s1 -.- a2
      a1s1 -.->|"onError"| a1s2
      a1s1 --> a1s3
      a1s2 --> a1s3
      a1s3 --> a1s4
      a1s4 -->|"pay"| a1s5
      a1s4 -->|"end"| a1s6
      a1s5 --> a1s7
      a1s7 --> a1s8
      a1s8 --> a1s7j
      a1s7j --> a1s9
      a1s9 --> a1s10
      a1s9 --> a1s11
      a1s10 --> a1s9j
      a1s11 --> a1s9j
      a1s9j --> a1s12
      a1s12 --> a1s13
      a1s13 --> a1s14
      a1s14 -->|"no, again"| a1s12
      a1s12 -->|"after 3"| a1s12x
      a1s14 -->|"yes"| a1s15
      a1s15 -->|"yes"| a1s16
      a1s15 -->|"no"| a1s17
      a2 --- a2g1["wait"]
    "
  `);
});

it("`graph` keeps the text of steps and labels as text", () => {
  const hostile = '"]|--> x[<b>`%%';
  const steps = [{ id: "end", ask: hostile }, { switch: "end", cases: { [hostile]: [], "": [] }, default: [] }, END];
  const { stdout } = flowProject(steps).agentc(["graph", "desk"]);
  const label = "#34;#93;#124;--#62; x#91;#60;b#62;#96;#37;#37;";
  expect(stdout).toContain(`a1s1[/"<b>end</b><br>ask ${label}"/]`);
  expect(stdout).toContain(`a1s2 -->|"${label}"| a1s3\n  a1s2 -->|"#34;#34;"| a1s3\n  a1s2 -->|"default"| a1s3`);
});

it("`inspect` shows steps and their types in place of a prompt and tools", () => {
  expect(flowProject(EVERY_KIND).agentc(["inspect", "desk"]).stdout).toMatchInlineSnapshot(`
    "desk (agents/desk.yaml)
      Input: items:number[], topic?:string
      Output: result?:json

      Steps
        draft = agent writer (retries 2)
          ms:number ← items.length
          → object{ draft:string } (may be absent)
          onError:
            say {{error.message}}
        next = ask Now?
          → class "pay, end"
        switch next
          → object{ receipt:string }
          cases.pay:
            function pay (approval when amount > 5)
              amount:number ← 9
              → object{ receipt:string }
          cases.end:
            fail No.
        all = each items (as n, concurrency 2)
          → object{ n:number }[]
          function twice
            n:number(max 4000) ← n
            → object{ n:number }
        parallel
          a = value 1
            → 1
          b = value topic
            → string (may be absent)
        loop (max 3)
          again = ask Again?
            → boolean
          break !again
        if a > 0
          then:
            return { result: all }
        return {}
    "
  `);
});

it("`inspect --json` says where each input comes from", () => {
  const project = flowProject([END], {
    "agents/wired.yaml": {
      name: "wired",
      signature: "q:string -> r:string",
      context: "tenant:string",
      functions: [
        {
          name: "find",
          description: "D.",
          signature: "q, tenant, top:integer, lang? -> text",
          inputs: { tenant: "context.tenant" },
        },
      ],
      steps: [
        { if: "q != ''", then: [{ id: "found", function: "find", inputs: { top: 3 } }] },
        { return: { r: "found.text ?? q" } },
      ],
    },
  });
  const { agents } = JSON.parse(project.agentc(["inspect", "--json"]).stdout);
  const wired = agents.find(({ name }) => name === "wired");
  expect(Object.keys(wired)).toEqual(["name", "file", "input", "output", "context", "functions", "steps"]);
  expect(wired.steps[0].blocks[0].steps[0]).toMatchObject({
    id: "found",
    path: "steps[0].then[0]",
    kind: "function",
    text: "find",
    inputs: [
      { name: "q", type: "string", source: "name", from: "q" },
      { name: "tenant", source: "entry", from: "context.tenant" },
      { name: "top", type: "integer", source: "step", from: "3" },
      { name: "lang", required: false, source: "none" },
    ],
    value: { type: "object{ text:string }", optional: false, schema: { required: ["text"] } },
  });
  expect(agents.find(({ name }) => name === "writer").systemPrompt).toContain("You are the writer.");
});

it("`stubs` writes the handlers of a flow's functions, and they pass the type check", () => {
  const project = flowProject(EVERY_KIND, { "agents/handlers.ts": "export {};\n" });
  expect(project.agentc(["stubs"]).status).toBe(0);
  expect(project.read("agents/handlers.ts")).toMatch(/twice.*pay/s);
  project.build();
  expect(project.tsc({ options: { noUnusedParameters: false } })).toBe("");
});
