import { ts } from "ts-morph";
import { type HandlerFacts, type HandlerRequest, handlerKey } from "../analysis/functions/handlers.js";
import { type Diagnostic, diagnostic } from "../diagnostics/reporter.js";
import type { Locatable } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import { emit } from "../emit/emit.js";
import { Identifiers } from "../emit/identifiers.js";
import { fieldsOf, hostFunctions, type Project, resolved, type Schema } from "../model/ir.js";
import { selfContained } from "../model/references.js";
import type { FileSystem } from "../model/source-tree.js";
import { findExport, HandlerFiles, openProject, syntaxProblem } from "./programs.js";
import { readTool } from "./read-tool.js";
import { docOf, isAbsent, partsOf, TypeSchemas, UNRESOLVED } from "./type-schema.js";

export interface HandlerSources {
  readonly root: string;
  readonly fileSystem: FileSystem;
  readonly out: string;
  /** The project without what its handlers contribute. Undefined when the YAML has errors. */
  readonly draft: Project | undefined;
}

export interface HandlerReading {
  readonly handlers: ReadonlyMap<string, HandlerFacts>;
  readonly dependencies: ReadonlySet<string>;
}

const NO_FIELDS: Schema = { type: "object", properties: {}, required: [], additionalProperties: false };
const SHAPE =
  "A handler takes one object of arguments and then the run's context, as in `(args: { topic: string }, ctx)`.";

/** Asks TypeScript about each handler. None of the user's code runs. */
export function readHandlers(
  requests: readonly HandlerRequest[],
  { draft: project, ...sources }: HandlerSources,
): HandlerReading {
  let draft: Draft | undefined;
  const generated = (): ReadonlyMap<string, string> => {
    draft = project && draftOutput(project);
    return draft?.files ?? new Map();
  };
  const handlerFiles = new HandlerFiles({ ...sources, generated });
  const byConfig = new Map<string | undefined, HandlerRequest[]>();
  for (const request of requests) {
    const config = handlerFiles.configOf(request.file);
    byConfig.set(config, [...(byConfig.get(config) ?? []), request]);
  }
  const handlers = new Map<string, HandlerFacts>();
  const isUnresolved = ({ message }: Diagnostic): boolean => message.endsWith(UNRESOLVED);
  for (const [config, group] of byConfig) {
    const opened = openProject(
      handlerFiles,
      config,
      group.map(({ file }) => file),
    );
    const readAll = (): HandlerFacts[] => {
      if ("code" in opened) return group.map(() => ({ exists: true, problems: [opened] }));
      const program = opened.getProgram().compilerObject;
      return group.map((request) => readHandler(request, program, handlerFiles, draft?.schemas ?? new Map()));
    };
    let found = readAll();
    if (config !== undefined && !("code" in opened) && found.some((facts) => facts.problems.some(isUnresolved))) {
      // Global types are in files that nothing imports. Loading all that the tsconfig includes is slow, so it comes last.
      handlerFiles.includeAll(config);
      found = readAll();
    }
    group.forEach((request, index) => {
      const facts = found[index];
      // While the YAML has errors there is no output, so an unresolved import is not reported against the handler.
      const isMoot = !project && facts?.problems.some(isUnresolved);
      if (facts && !isMoot) handlers.set(handlerKey(request), facts);
    });
  }
  return { handlers, dependencies: handlerFiles.dependencies };
}

function invalid(at: Locatable, message: string, hint: string): HandlerFacts {
  return { exists: true, problems: [diagnostic("invalid-handler", at, message, { hint })] };
}

function readHandler(
  request: HandlerRequest,
  program: ts.Program,
  handlerFiles: HandlerFiles,
  declared: Draft["schemas"],
): HandlerFacts {
  const checker = program.getTypeChecker();
  const file = program.getSourceFile(handlerFiles.absolute(request.file));
  const found = file && findExport(file, request.export, checker);
  const declarations = [...(found?.target.declarations ?? []), ...(found?.written.declarations ?? [])];
  const declaration = declarations.find((node) => handlerFiles.isAuthored(node.getSourceFile().fileName)) ?? file;
  for (const source of new Set([file, declaration?.getSourceFile()])) {
    const problem = source && syntaxProblem(source, program, handlerFiles);
    if (problem) return { exists: true, problems: [problem] };
  }
  if (!found || !declaration) return { exists: false, problems: [] };

  const nameNode = ts.getNameOfDeclaration(declaration as ts.Declaration) ?? declaration;
  const type = checker.getTypeOfSymbol(found.target);
  const [signature, overload] = type.getCallSignatures();
  const own = signature?.declaration && "body" in signature.declaration ? docOf(signature, checker) : undefined;
  const description = docOf(found.target, checker) ?? own;
  if (request.isTool) return readTool(found.target, nameNode, description, checker, handlerFiles);
  if (!request.needsSignature) return { exists: true, description, problems: [] };

  const schemas = new TypeSchemas(checker, handlerFiles, declared);
  const [at, name] = [handlerFiles.at(nameNode), quote(request.export)];
  if (type.flags & ts.TypeFlags.Any && found.target.flags & ts.SymbolFlags.Value) {
    schemas.schema(type, { path: request.export, node: nameNode });
    return { exists: true, problems: schemas.problems };
  }
  if (!signature) return invalid(at, `${name} is not a function.`, SHAPE);
  if (overload) return invalid(at, `${name} has overloads.`, "Export a function with one signature.");
  if (
    signature.parameters
      .slice(2)
      .some(({ valueDeclaration: node }) => node && ts.isParameter(node) && !checker.isOptionalParameter(node))
  ) {
    return invalid(at, `${name} needs more than two arguments.`, SHAPE);
  }
  const authored = (node: ts.Node | undefined): ts.Node =>
    node && handlerFiles.isAuthored(node.getSourceFile().fileName) ? node : nameNode;
  const argumentsNode = authored(signature.parameters[0]?.valueDeclaration);
  const input = inputOf(signature, argumentsNode, schemas, checker);
  if (schemas.problems.length === 0 && (input.type !== "object" || !input.properties)) {
    return invalid(
      handlerFiles.at(argumentsNode),
      `The first parameter of ${name} is not an object with named fields.`,
      SHAPE,
    );
  }
  const result = checker.getAwaitedType(signature.getReturnType()) ?? signature.getReturnType();
  const output = partsOf(result).every(isAbsent)
    ? NO_FIELDS
    : resolved(schemas.schema(result, { path: "result", node: authored(signature.declaration?.type) }));
  schemas.checkRecursion();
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
  const type = parameter && checker.getTypeOfSymbol(parameter);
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

/** The output as far as the YAML alone decides it. Handlers are read against this, whatever is on disk. */
interface Draft {
  readonly files: ReadonlyMap<string, string>;
  /** The schema behind each generated type name. */
  readonly schemas: ReadonlyMap<string, Schema>;
}

function draftOutput(project: Project): Draft {
  const identifiers = new Identifiers(project);
  const files = emit(project);
  const schemas = new Map<string, Schema>();
  const add = (schema: Schema, ...names: string[]): void => {
    const data = plainData(schema);
    for (const name of names) schemas.set(name, data);
  };
  for (const { types } of [project, ...project.modules, ...project.agents.values()]) {
    for (const type of types) add(type.schema, identifiers.type(type).name, identifiers.type(type).init);
  }
  for (const { name, settings, visibleOutput } of project.agents.values()) {
    add(settings.input, identifiers.agent(name).input, identifiers.agent(name).filledInput);
    add(visibleOutput, identifiers.agent(name).output);
  }
  for (const declared of hostFunctions(project)) {
    const { file, args, result, handler } = identifiers.function(declared);
    if (!declared.handler?.givesSignature) {
      add(declared.input, args);
      add(declared.output, result);
      continue;
    }
    // These types will be derived from the handler. Rename them, so that a handler that imports them gets an error.
    const path = `${project.out}/${file}`;
    const own = new RegExp(String.raw`^export type (?:${args}|${result}|${handler})\b`, "gm");
    files.set(path, (files.get(path) ?? "").replace(own, "$&$$Unknown"));
  }
  return { files, schemas };
}
