export { type TemporalOptions, temporalAgent } from "./caller.js";
export { type TemporalWorker, temporalWorker } from "./worker.js";
