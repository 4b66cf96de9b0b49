export type Severity = "error" | "warning";

/** Every code, with its severity. Codes are stable; docs/diagnostics.md explains each. */
export const CATALOGUE = {
  "invalid-encoding": "error",
  "yaml-syntax": "error",
  "suspicious-text": "warning",
  "unknown-key": "error",
  "missing-key": "error",
  "invalid-value": "error",
  "literal-secret": "error",
  "invalid-signature": "error",
  "unknown-type": "error",
  "recursive-type": "error",
  "mixed-functions": "error",
  "namespace-collision": "error",
  "name-collision": "error",
  "reserved-name": "error",
  "invalid-name": "error",
  "unknown-agent": "error",
  "unknown-module": "error",
  "unknown-model": "error",
  "unknown-function": "error",
  "unknown-variable": "error",
  "unknown-server": "error",
  "missing-file": "error",
  "missing-lock": "error",
  "unsupported-schema": "error",
  "type-mismatch": "error",
  "agent-cycle": "error",
  "too-many-tools": "error",
  "limit-exceeded": "error",
  "stale-output": "error",
  "foreign-file": "error",
} as const satisfies Record<string, Severity>;

export type Code = keyof typeof CATALOGUE;
