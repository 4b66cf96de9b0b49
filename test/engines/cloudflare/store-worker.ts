import { DurableObject } from "cloudflare:workers";
import { Database } from "../../../runtime/engines/cloudflare/database.js";
import { objectStore } from "../../../runtime/engines/cloudflare/object-store.js";
import { remoteStore, ServedStore } from "../../../runtime/engines/cloudflare/remote-store.js";

export class Store extends DurableObject {
  store = objectStore(new Database(this.ctx.storage));

  openStore() {
    return new ServedStore(this.store);
  }
}

/** Makes one call of a store the way a Workflow does. */
export default {
  async fetch(request, env) {
    const { name, method, args } = await request.json();
    const store = remoteStore(() => env.STORES.getByName(name).openStore());
    const result = await store[method](...args);
    await store.close();
    return Response.json({ result });
  },
};
