// What the console's server and a runner's process tell each other. Values are copied by structured cloning.

import type { Project } from "../../../model/ir.js";
import type { BundleRequest } from "../../project/execution/bundle.js";
import type { RunnableCase } from "../../test-runner/cases.js";

export interface Build {
  readonly project: Project;
  readonly bundle: BundleRequest;
}

export type Cases = ReadonlyMap<string, RunnableCase>;

export type ToRunner =
  | { readonly type: "load"; readonly root: string; readonly build: Build; readonly token: string }
  | { readonly type: "cases"; readonly cases: Cases }
  | { readonly type: "ping" }
  /** Lets calls in flight end, leaves all other work for the next runner, and exits. */
  | { readonly type: "stop"; readonly graceMs: number };

export type FromRunner =
  | { readonly type: "ready"; readonly url: string }
  | { readonly type: "failed" | "crash"; readonly message: string }
  | { readonly type: "pong" }
  | { readonly type: "session"; readonly id: string };
