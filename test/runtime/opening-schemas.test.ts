import { callStep, textStep } from "@agentc/core/testing";
import { expect, it } from "vitest";
import { catalogueAgent, catalogueHandlers } from "../support/catalogue.js";
import { loadAgents } from "../support/project.js";
import { lastValues, scripted, userText } from "../support/runs.js";

const fn = (name, description, signature = "city:string -> result:string", more = {}) => ({
  name,
  description,
  signature,
  ...more,
});

const numbered = catalogueAgent("large", 199);
const agents = await loadAgents({
  "agents/large.yaml": {
    ...numbered,
    context: "tenant?:string",
    functions: [
      ...numbered.functions,
      {
        namespace: "travel",
        functions: [
          fn("forecast", "Gives the weather forecast of a city.", "city, tenant? -> result", {
            inputs: { tenant: "context.tenant" },
          }),
          fn("timetable", "Lists departures of trains."),
          fn("visa", `Checks a visa. ${"It is long. ".repeat(200)}`),
          ...Array.from({ length: 7 }, (_, index) => fn(`other${index}`, "Does something else.")),
        ],
      },
      { namespace: "core", alwaysInclude: true, functions: [fn("whoami", "Names the signed-in passenger.")] },
    ],
  },
});

const done = textStep("done");
const invoke = (name, args) => callStep("invoke", { function: name, arguments: args });

async function run(question: string, steps = [done]) {
  const { agent, model } = scripted(agents.createLarge, { large: steps }, { functions: catalogueHandlers });
  await agent.forward({ question });
  return model.requests;
}

/** The schemas that some text shows, by function. */
function schemasIn(text: string) {
  return new Map(
    Array.from(text.matchAll(/^(\w+\.\w+): .*\n(\{.*\})$/gm), ([, name, schema]) => [name, JSON.parse(schema)]),
  );
}

/** A model that knows only what it has been shown: it calls the first function there, with its required arguments. */
function invokeFirst(text: string) {
  const [[name, { required, properties }]] = schemasIn(text);
  return invoke(name, Object.fromEntries(required.map((key) => [key, properties[key].type === "number" ? 1 : "x"])));
}

it.each([
  ["What is the weather in Oslo?", "travel.forecast"],
  ["Perform action 7 on a record of area 123", "area123.action7"],
])("answers %j through one tool among 2,000 in 2 model calls", async (question, name) => {
  const requests = await run(question, [(request) => invokeFirst(userText(request)), done]);
  expect(requests).toHaveLength(2);
  expect(lastValues(requests[1])).toEqual([{ result: name }]);
  expect(requests[0].prompt.at(-1).content.at(-1).text.length).toBeLessThanOrEqual(2000);
  expect(userText(requests[0])).not.toContain("tenant");
});

it("leads to the right tool after a wrong guess, with the same system prompt and tools", async () => {
  const requests = await run("Whatever the weather forecast says, how do I get to Oslo?", [
    callStep("discover", { query: "train departures" }),
    (request) => invokeFirst(lastValues(request)[0]),
    done,
  ]);
  expect([...schemasIn(userText(requests[0])).keys()]).toEqual(["travel.forecast"]);
  expect(userText(requests[0])).toContain("If none does, use discover.");
  expect(lastValues(requests[2])).toEqual([{ result: "travel.timetable" }]);
  const [unsure] = await run("Hello");
  expect(requests[0]).toMatchObject({ system: unsure.system, tools: unsure.tools });
});

it.each([
  ["nothing fits", "Hello there"],
  ["every module fits alike", "Perform an action on a record"],
  ["only the module is clear", "Something about area 123"],
  ["the best schema is too long", "Check my visa"],
  ["the best function is in the tool list", "Whoami, the signed-in passenger?"],
])("sends no schema when %s", async (_case, question) => {
  const [request] = await run(question);
  expect(userText(request)).not.toContain("invoke");
});
