import { ts } from "ts-morph";
import type { HandlerFacts, HandlerRequest } from "../analysis/functions/handlers.js";
import { diagnostic } from "../diagnostics/reporter.js";
import type { Locatable } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import { selfContained } from "../model/references.js";
import { fieldsOf, resolved, type Schema } from "../model/schemas.js";
import { LostFields } from "./lost-fields.js";
import { findExport, type HandlerFiles, syntaxProblem } from "./programs.js";
import { readTool } from "./read-tool.js";
import { type DeclaredSchemas, docOf, isAbsent, partsOf, TypeSchemas } from "./type-schema.js";

const NO_FIELDS: Schema = { type: "object", properties: {}, required: [], additionalProperties: false };
const SHAPE =
  "A handler takes one object of arguments and then the run's context, as in `(args: { topic: string }, ctx)`.";

function invalid(at: Locatable, message: string, hint: string): HandlerFacts {
  return { exists: true, problems: [diagnostic("invalid-handler", at, message, { hint })] };
}

/** What TypeScript says of one export. `declared` has the schemas behind generated type names. */
export function readHandler(
  request: HandlerRequest,
  program: ts.Program,
  handlerFiles: HandlerFiles,
  declared: DeclaredSchemas,
): HandlerFacts {
  const checker = program.getTypeChecker();
  const file = program.getSourceFile(handlerFiles.absolute(request.file));
  const found = file && findExport(file, request.export, checker);
  const declarations = [...(found?.target.declarations ?? []), ...(found?.written.declarations ?? [])];
  const declaration = declarations.find((node) => handlerFiles.isAuthored(node.getSourceFile().fileName)) ?? file;
  const unparsed = (sources: ReadonlySet<ts.SourceFile | undefined>): HandlerFacts | undefined => {
    for (const source of sources) {
      const problem = source && syntaxProblem(source, program, handlerFiles);
      if (problem) return { exists: true, problems: [problem] };
    }
    return undefined;
  };
  const ownMistake = unparsed(new Set([file, declaration?.getSourceFile()]));
  if (ownMistake) return ownMistake;
  if (!found || !declaration) return { exists: false, problems: [] };

  const nameNode = ts.getNameOfDeclaration(declaration as ts.Declaration) ?? declaration;
  const type = checker.getTypeOfSymbol(found.target);
  const [signature, overload] = type.getCallSignatures();
  const own = signature?.declaration && "body" in signature.declaration ? docOf(signature, checker) : undefined;
  const description = docOf(found.target, checker) ?? own;
  if (request.isTool) return readTool(found.target, nameNode, description, checker, handlerFiles);
  if (!request.needsSignature) return { exists: true, description, problems: [] };

  const schemas = new TypeSchemas(checker, handlerFiles, declared);
  const refuse = (problem: string, hint: string): HandlerFacts =>
    invalid(handlerFiles.at(nameNode), `${quote(request.export)} ${problem}`, hint);
  if (type.flags & ts.TypeFlags.Any && found.target.flags & ts.SymbolFlags.Value) {
    schemas.schema(type, { path: request.export, node: nameNode });
    return { exists: true, problems: schemas.problems };
  }
  if (!signature) {
    const hint = type.getProperty("inputSchema") ? "For an AI SDK tool, write `tool` in place of `handler`." : SHAPE;
    return refuse("is not a function.", hint);
  }
  if (overload) return refuse("has overloads.", "Export a function with one signature.");
  if (
    signature.parameters
      .slice(2)
      .some(({ valueDeclaration: node }) => node && ts.isParameter(node) && !checker.isOptionalParameter(node))
  ) {
    return refuse("needs more than two arguments.", SHAPE);
  }
  const authored = (node: ts.Node | undefined): ts.Node =>
    node && handlerFiles.isAuthored(node.getSourceFile().fileName) ? node : nameNode;
  const argumentsNode = authored(signature.parameters[0]?.valueDeclaration);
  const input = inputOf(signature, argumentsNode, schemas, checker);
  if (schemas.problems.length === 0 && (input.type !== "object" || !input.properties)) {
    return invalid(
      handlerFiles.at(argumentsNode),
      `The first parameter of ${quote(request.export)} is not an object with named fields.`,
      input.anyOf ? "Providers refuse a union here. Put it in a field, as in `(args: { action: A | B })`." : SHAPE,
    );
  }
  schemas.objects.clear();
  const result = checker.getAwaitedType(signature.getReturnType()) ?? signature.getReturnType();
  const output = partsOf(result).every(isAbsent)
    ? NO_FIELDS
    : resolved(schemas.schema(result, { path: "result", node: authored(signature.declaration?.type) }));
  schemas.checkRecursion();
  const lost = new LostFields(schemas.objects, checker, handlerFiles).find(declaration);
  if (lost) {
    const problem = `would lose ${quote(lost.name)}, since TypeScript infers only the fields that all of its values have.`;
    const hint = `Write the return type of ${quote(request.export)}, with ${quote(`${lost.name}?`)} to keep the field.`;
    schemas.refuse({ path: "result", node: lost.node }, problem, hint);
  }
  const importedMistake = unparsed(schemas.sources.files);
  if (importedMistake) return importedMistake;
  const { problems } = schemas;
  if (problems.length > 0) return { exists: true, description, problems };
  return { exists: true, description, signature: { input: plainData(input), output: plainData(output) }, problems };
}

/** Copying through JSON removes each `TYPE_TAG` and `REFERENCE`, which are valid in only one compilation. */
function plainData(schema: Schema): Schema {
  return JSON.parse(JSON.stringify(selfContained(schema)));
}

/** The first parameter, with `@param args.field` standing in for a field's own comment. */
function inputOf(signature: ts.Signature, node: ts.Node, schemas: TypeSchemas, checker: ts.TypeChecker): Schema {
  const [parameter] = signature.parameters;
  const declared = parameter && checker.getTypeOfSymbol(parameter);
  // A function that a helper has wrapped takes its arguments as one rest parameter.
  const isRest = parameter?.declarations?.some((one) => ts.isParameter(one) && one.dotDotDotToken);
  const isList = declared && isRest && (checker.isTupleType(declared) || checker.isArrayType(declared));
  const type = isList ? checker.getTypeArguments(declared as ts.TypeReference)[0] : declared;
  if (!type || type.flags & ts.TypeFlags.Unknown || partsOf(type).every(isAbsent)) return NO_FIELDS;
  const input = resolved(schemas.schema(type, { path: "args", node }, true));
  if (!input.properties) return input;
  const tags = signature.declaration ? ts.getJSDocTags(signature.declaration).filter(ts.isJSDocParameterTag) : [];
  const fields = fieldsOf(input).map(({ name, schema }) => {
    const tag = tags.find((one) => one.name.getText().replace(/^[^.]*\./, "") === name);
    const description = schema.description ?? ts.getTextOfJSDocComment(tag?.comment)?.replace(/^-\s+/, "");
    return [name, description ? { ...schema, description } : schema];
  });
  return { ...input, properties: Object.fromEntries(fields) };
}
