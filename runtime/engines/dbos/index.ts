export { type DbosOptions, dbosAgent } from "./caller.js";
export { type DbosWorker, type DbosWorkerOptions, dbosWorker } from "./worker.js";
