export { type ScriptedModel, type Scripts, scriptedModel } from "./scripted-model.js";
export * from "./steps.js";
