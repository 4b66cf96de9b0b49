import { createRequire } from "node:module";
import { AgentError } from "../../api/errors.js";

/** Loads an engine's SDK. A static import of a missing one would fail before any message could say what to install. */
export function requirePeer<Module>(name: string): Module {
  const require = createRequire(import.meta.url);
  try {
    require.resolve(name);
  } catch (cause) {
    const message = `This engine needs the package ${name}. Install it: npm install ${name}`;
    throw new AgentError("missing-package", message, { cause });
  }
  return require(name);
}
