import type { SessionKey } from "../../stores/store.js";
import type { ObjectNamespace } from "./platform.js";

/** Changing this, or any name below, would hide every stored session. */
const DIRECTORIES = 16;

/** Where a child's id starts to differ from its root's. A root that ends in `-agent` must be cut as its children are. */
const CHILD_PART = /-agent(?:-|$)|-call-[0-9a-f]{22}\./;

/** The object of a session, and of every id that could clash with one of its children's. */
export function sessionObject(objects: ObjectNamespace, { scope, id }: SessionKey): string {
  return objects.idFromName(JSON.stringify([scope, id.split(CHILD_PART, 1)[0]])).toString();
}

/** An object for one run without a `sessionId`. */
export function temporaryObject(objects: ObjectNamespace): string {
  return objects.idFromName(`temporary ${crypto.randomUUID()}`).toString();
}

/** The objects that list one scope's sessions, or every scope's. */
export function directoryObjects(objects: ObjectNamespace, scope: string | undefined): string[] {
  const indexes = scope === undefined ? Array.from({ length: DIRECTORIES }, (_, index) => index) : [directoryOf(scope)];
  return indexes.map((index) => objects.idFromName(`directory ${index}`).toString());
}

function directoryOf(scope: string): number {
  let hash = 0;
  for (let index = 0; index < scope.length; index++) hash = (hash * 31 + scope.charCodeAt(index)) % 65_521;
  return hash % DIRECTORIES;
}
