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
  ],
});

const workshop = createWorkshop({ models, functions });
const question = "What length of board does the bookshelf order take, in metres?";
const { answer } = await workshop.forward({ question }, { onEvent: printEvent });
console.log(`\nAnswer: ${answer}`);
await workshop.close();
