// Reading values whose type nothing guarantees: what was thrown, and what users' code passes in.

/** The properties of an object or function, each still to be checked. Any other value has none. */
export function propertiesOf(value: unknown): { readonly [name: string]: unknown } {
  return (typeof value === "object" && value !== null) || typeof value === "function"
    ? (value as Record<string, unknown>)
    : {};
}

/** An error's `code`, as Node's errors and `AgentError` have. */
export function errorCode(error: unknown): string | undefined {
  const { code } = propertiesOf(error);
  return typeof code === "string" ? code : undefined;
}

/** A non-empty description of whatever was thrown. An object is never serialised, since it may hold headers or keys. */
export function describeError(error: unknown): string {
  try {
    const { name, error: inner, message = propertiesOf(inner).message } = propertiesOf(error);
    if (typeof message === "string") return message.trim() || String(name ?? "Error");
    return (
      (typeof error !== "object" && typeof error !== "function" && String(error ?? "").trim()) ||
      "An error with no message"
    );
  } catch {
    return "An error that cannot be printed";
  }
}
