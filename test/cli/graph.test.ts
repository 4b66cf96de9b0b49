import { expect, test } from "vitest";
import { renderGraph } from "../../compiler/reports/graph.js";
import { agent, built, caseFiles, fn } from "../compiler/support.js";
import { createProject } from "../support/project.js";

const graphOf = (keys: object) => renderGraph(built(agent(keys)).project);

test("draws agents, groups, inline children and persistent children", () => {
  expect(createProject(caseFiles("tour")).agentc(["graph"])).toEqual({
    status: 0,
    stderr: "",
    stdout: `flowchart LR
  a1(["desk"])
  a2(["researcher"])
  a3(["writer"])
  a1 --- a1g1["<b>kb</b> · Knowledge base<br>findPolicy<br>today"]
  a1 --- a1g2["<b>team</b>"]
  a1g2 --> a3
  a1 --- a1g3["<b>email</b> · Email<br>sendEmail (approval)"]
  a1 -.->|"persistent, non-blocking"| a2
  a3 --- a3g1["checkTone"]
  a3 --- a3g2["<b>email</b> · Email<br>sendEmail (approval)"]
`,
  });
});

test("draws one agent's tree alone, with a child that two parents share once", () => {
  const named = (name: string, ...functions: object[]) => ({ name, description: "D.", signature: "q -> r", functions });
  const project = createProject({
    "agents/top.yaml": named("top", { agent: "end", approval: "required" }, { agent: "graph" }),
    "agents/graph.yaml": named("graph", { agent: "end" }),
    "agents/end.yaml": named("end"),
    "agents/other.yaml": named("other", { agent: "top" }),
  });
  expect(project.agentc(["graph", "top"]).stdout).toBe(`flowchart LR
  a1(["top"])
  a2(["end"])
  a3(["graph"])
  a1 -->|approval| a2
  a1 --> a3
  a3 --> a2
`);
  expect(project.agentc(["graph", "tpo"])).toMatchObject({ status: 2, stderr: expect.stringContaining("`top`?") });
});

test("prints diagnostics and no diagram for a project with errors", () => {
  const result = createProject(agent({ functions: [{ agent: "nobody" }] })).agentc(["graph"]);
  expect(result).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("unknown-agent") });
});

test.each([
  ['"] --> x["', "#34;#93; --#62; x#91;#34;"],
  ["<img src=x>", "#60;img src#61;x#62;"],
  ["`**a** _b_ c_d", "#96;#42;#42;a#42;#42; #95;b#95; c_d"],
  ["%%{init}%% #35; &lt;", "#37;#37;#123;init#125;#37;#37; #35;35#59; #38;lt#59;"],
  ["one\nclick a1\u2028two", "one click a1 two"],
  ["$$x$$ fa:fa-car", "#36;#8288;#36;x#36;#8288;#36; fa#58;#8288;fa-car"],
  ["C:\\new", "C#58;#92;#8288;new"],
  ["direction TB", "direction#32;TB"],
  ["知識 café \u202e\u001b", "知識 café #8238;#27;"],
])("the title %j stays text", (title, label) => {
  expect(graphOf({ functions: [{ namespace: "g", title, functions: [fn("f")] }] })).toContain(
    `["<b>g</b> · ${label}<br>f"]\n`,
  );
});

test("shortens long lists and titles", () => {
  const functions = Array.from({ length: 20 }, (_, index) => fn(`f${index}`));
  expect(graphOf({ functions: [{ namespace: "g", title: "x".repeat(61), functions }] })).toContain(
    `· ${"x".repeat(60)}…<br>f0<br>f1<br>f2<br>f3<br>f4<br>f5<br>f6<br>and 13 more"]`,
  );
});
