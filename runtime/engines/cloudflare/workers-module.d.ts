// The little that this package uses of the module, so that building it needs none of Workers' globals. This file is not
// published: in a user's project the name leads to @cloudflare/workers-types, or to the types that wrangler writes.
declare module "cloudflare:workers" {
  export abstract class DurableObject<Env> {
    protected ctx: import("./platform.js").ObjectState;
    protected env: Env;
  }
  export abstract class WorkflowEntrypoint<Env> {
    protected env: Env;
  }
  export abstract class RpcTarget {}
  export function waitUntil(promise: Promise<unknown>): void;
}
