// Which of an agent's inputs and arguments come from the host, so that a client neither gives nor sees them.

import { AgentError } from "../api/errors.js";
import type { SessionRound } from "../api/sessions.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import { canonical } from "../schema/structure.js";
import { only } from "../support/json.js";
import { propertiesOf } from "../support/unknown.js";
import type { Access } from "./api.js";

function looseName(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

/** What a round records of the inputs that the host gave it. */
export type RoundInputs = Pick<SessionRound, "input" | "filled">;

/** What `auth` gave one request, as it bears on one agent. */
export class HostValues {
  /** Those of `auth`'s inputs that the agent declares. One that is undefined still keeps the client's value out. */
  readonly input: JsonObject;
  readonly inputNames: readonly string[];
  readonly definition: AgentDefinition;
  private readonly granted: Readonly<Record<string, unknown>>;

  constructor(definition: AgentDefinition, { input = {}, context }: Access) {
    const declared = Object.keys(definition.input.properties ?? {});
    // `in`, since a class's getters count.
    this.inputNames = declared.filter((name) => Object.hasOwn(input, name) || (name in input && !(name in {})));
    this.input = Object.fromEntries(this.inputNames.map((name) => [name, propertiesOf(input)[name]])) as JsonObject;
    this.definition = definition;
    this.granted = { ...context, ...input };
    const open = declared.filter((name) => !this.inputNames.includes(name));
    for (const given of Object.keys(input).filter((name) => !declared.includes(name))) {
      const meant = open.find((name) => looseName(name) === looseName(given));
      if (meant === undefined) continue;
      const problem = `auth gives the input ${given}, but ${definition.name} calls it ${meant}`;
      throw new AgentError("invalid-options", `${problem}, which would leave it to the client.`);
    }
  }

  /** The inputs that are the host's: by this request's `auth`, or by that of whoever opened the round. */
  hiddenInputs({ filled = [] }: RoundInputs): string[] {
    return [...new Set([...this.inputNames, ...filled])];
  }

  /** Beyond a call's `filled`: the arguments that a model has copied from the host's values. */
  copiedArguments(args: JsonObject, round: RoundInputs): string[] {
    const known = [this.granted, only(round.input ?? {}, this.hiddenInputs(round))];
    return Object.keys(args).filter((name) =>
      known.some((values) => Object.hasOwn(values, name) && canonical(values[name]) === canonical(args[name])),
    );
  }
}
