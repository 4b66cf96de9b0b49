import type { SqlValue } from "../../stores/sqlite-tables.js";

// The parts of Workers' API that this engine uses. Cloudflare's own types fit them.

export interface ObjectId {
  toString(): string;
}

/** The binding of a Durable Object class. */
export interface ObjectNamespace {
  idFromName(name: string): ObjectId;
  idFromString(id: string): ObjectId;
  get(id: ObjectId): unknown;
}

export interface ObjectStorage {
  readonly sql: { exec(sql: string, ...values: SqlValue[]): { toArray(): Record<string, unknown>[] } };
  transactionSync<Result>(work: () => Result): Result;
  setAlarm(time: number): Promise<void>;
  deleteAlarm(): Promise<void>;
  deleteAll(): Promise<void>;
}

export interface ObjectState {
  readonly id: ObjectId;
  readonly storage: ObjectStorage;
}

export interface InstanceStatus {
  readonly status: string;
  readonly error?: { readonly message: string } | undefined;
}

/** The binding of a Workflow. */
export interface WorkflowBinding {
  createBatch(batch: { id: string; params: unknown }[]): Promise<unknown>;
  get(id: string): Promise<{ status(): Promise<InstanceStatus> }>;
}

export interface StepConfig {
  retries: { limit: number; delay: number; backoff: "exponential" };
  timeout: number;
}

export interface WorkflowSteps {
  do(name: string, config: StepConfig, work: (context: { attempt: number }) => Promise<string>): Promise<string>;
}
