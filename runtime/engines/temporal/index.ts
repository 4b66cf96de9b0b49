export { type TemporalOptions, temporalAgent } from "./caller.js";
export { type TemporalWorker, type TemporalWorkerOptions, temporalWorker } from "./worker.js";
