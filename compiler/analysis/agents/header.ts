import type { Reporter } from "../../diagnostics/reporter.js";
import type { NamedType } from "../../model/ir.js";
import type { ParsedFile } from "../../syntax/parse-file.js";
import { lowerContext, lowerSignature, type Shape, type Signature } from "../types/signatures.js";
import { TypeScope } from "../types/type-scope.js";

/** What an agent's own file says of it, which is all that other agents need in order to refer to it. */
export interface Header {
  readonly file: ParsedFile<"agent">;
  /** Empty when the file has none. */
  readonly name: string;
  readonly scope: TypeScope;
  readonly types: readonly NamedType[];
  readonly signature: Signature | undefined;
  readonly context: Shape | undefined;
}

export function headerOf(file: ParsedFile<"agent">, projectTypes: TypeScope, reporter: Reporter): Header {
  const { data, place } = file;
  const scope = new TypeScope(reporter, projectTypes).declare(data.types, place.at("types"));
  return {
    file,
    name: data.name ?? "",
    scope,
    types: scope.resolveAll(),
    signature: lowerSignature("agent", data.signature, place.at("signature"), scope, reporter),
    context: data.context === undefined ? undefined : lowerContext(data.context, place.at("context"), scope, reporter),
  };
}

/** The name and description under which a parent offers this agent. */
export function identityOf({ name, file: { data }, signature }: Header): {
  name: string;
  description: string | undefined;
} {
  return {
    name: data.agentIdentity?.name ?? name,
    description: data.agentIdentity?.description ?? data.description ?? signature?.input.schema.description,
  };
}
