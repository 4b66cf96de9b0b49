export { AgentObject } from "./agent-object.js";
export { AgentWorkflow } from "./agent-workflow.js";
export { durableAgent } from "./durable-agent.js";
export type { ObjectNamespace, WorkflowBinding } from "./platform.js";
