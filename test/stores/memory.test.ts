import { memoryStore } from "../../runtime/stores/memory.js";
import { describeStoreContract } from "./contract.js";

describeStoreContract("memory", memoryStore);
