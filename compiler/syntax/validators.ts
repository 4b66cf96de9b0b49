// The package build replaces this module with Ajv's precompiled code, which spares every run 70 ms.
import { Ajv, type ErrorObject } from "ajv";
import { AJV_OPTIONS, type FileKind, SCHEMAS } from "./schemas/index.js";

const ajv = new Ajv(AJV_OPTIONS);

export function schemaErrors(kind: FileKind, data: unknown): readonly ErrorObject[] {
  const validate = ajv.compile(SCHEMAS[kind]);
  return validate(data) ? [] : (validate.errors ?? []);
}
