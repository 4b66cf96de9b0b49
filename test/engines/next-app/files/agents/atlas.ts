import type { GuideCapitalOfHandler } from "@/generated";

export const capitalOf: GuideCapitalOfHandler = ({ country }) => ({ city: country === "France" ? "Paris" : "unknown" });
