export const today = () => ({ day: "2026-01-31" });
