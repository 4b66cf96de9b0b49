/** Tells a scripted model who is calling. A symbol survives wrappers' copies and never reaches the wire. */
export const CALLING_AGENT: unique symbol = Symbol.for("agentc.caller");

export interface CallingAgent {
  readonly agent: string;
  /** A persistent child's instance name; otherwise the agent's. */
  readonly name: string;
  readonly path: readonly string[];
  /** Set when the request is for a summary, and not for the agent's turn. */
  readonly summary?: { readonly byOwnModel: boolean };
}
