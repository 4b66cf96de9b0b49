import { callStep, textStep } from "@agentc/core/testing";
import { createWorkshop } from "../../generated/index.js";
import { demoModels, printEvent } from "../demo.js";
import { functions } from "./units.js";

const boards = [
  { value: 6, unit: "foot" },
  { value: 6, unit: "foot" },
  { value: 90, unit: "cm" },
  { value: 35, unit: "inch" },
];

const models = demoModels({
  workshop: [
    callStep("discover", { modules: ["length"], query: "read a text file" }),
    callStep("invoke", { function: "files.read_text_file", arguments: { path: "bookshelf.txt" } }),
    callStep("invoke", { function: "length.total", arguments: { parts: boards, to: "m" } }),
    textStep("The bookshelf takes about 5.45 metres of oak board."),
    // The ranker is sure of the second question, so the schema comes with it and the model needs no `discover`.
    ({ prompt }) =>
      JSON.stringify(prompt).includes("pressure.convert: ")
        ? callStep("invoke", { function: "pressure.convert", arguments: { value: 90, from: "psi", to: "bar" } })
        : textStep("I was not shown that function."),
    textStep("90 psi is about 6.2 bar."),
  ],
});

const workshop = createWorkshop({ models, functions });
for (const question of [
  "What length of board does the bookshelf order take, in metres?",
  "Convert a pressure of 90 psi to bar.",
]) {
  console.log(`Question: ${question}`);
  const { answer } = await workshop.forward({ question }, { onEvent: printEvent });
  console.log(`Answer: ${answer}\n`);
}
await workshop.close();
