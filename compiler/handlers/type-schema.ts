import { ts } from "ts-morph";
import { endlessCycle } from "../analysis/types/recursion.js";
import { type Diagnostic, diagnostic } from "../diagnostics/reporter.js";
import { digits, quote } from "../diagnostics/wording.js";
import { MAX_EXPANDED_FIELDS, MAX_NESTING } from "../model/limits.js";
import { compareText } from "../model/paths.js";
import { linkedSchema, referenceTo } from "../model/references.js";
import type { NamedType, Schema } from "../model/schemas.js";
import {
  compareWritten,
  enumLegend,
  isNumericKey,
  isNumericMember,
  literalPattern,
  NUMERIC_KEY,
  templatePattern,
  writtenLiterals,
} from "./literal-types.js";
import type { HandlerFiles } from "./programs.js";
import { TypeSources } from "./type-sources.js";

const TypeFlags = ts.TypeFlags;
const SymbolFlags = ts.SymbolFlags;

/** Where a type stands: in words, and as the closest node that the user wrote. */
export interface Declaration {
  readonly path: string;
  readonly node: ts.Node;
}

const INSTEAD: ReadonlyMap<string, string> = new Map([
  ["Date", "Use a string in ISO 8601 form."],
  ["Map", "Use a `Record<string, T>`, or an array of entries."],
  ["Set", "Use an array."],
  ["Promise", "Await it in the handler."],
  ["URL", "Use a string."],
  ["RegExp", "Use a string."],
  ["Buffer", "Use a base64 string."],
  ["Uint8Array", "Use a base64 string."],
]);

export type DeclaredSchemas = Pick<ReadonlyMap<string, Schema>, "get">;

export const UNRESOLVED = "has a type that cannot be resolved.";
const UNRESOLVED_HINT =
  "Check its name and its import. A package must be installed and built. A generated type must be in the YAML, and a function's types need its `signature`.";

export function docOf(documented: ts.Symbol | ts.Signature, checker: ts.TypeChecker): string | undefined {
  const text = ts.displayPartsToString(documented.getDocumentationComment(checker)).trim();
  // A tag may set its text off with a hyphen, as in `@param args.id - The id.`
  const [node] = ("declarations" in documented && documented.declarations) || [];
  return (node && ts.isJSDocPropertyLikeTag(node) ? text.replace(/^-\s+/, "") : text) || undefined;
}

/** The comment in `{ /** … *\/ id: string }`. TypeScript ignores one that shares a line with the token before it. */
function inlineDocOf({ declarations: [node] = [] }: ts.Symbol): string | undefined {
  if (!node || node.pos < 0) return undefined;
  const { text } = node.getSourceFile();
  const comment = ts.getTrailingCommentRanges(text, node.pos)?.at(-1);
  // A comment at the end of a line is about the field before it.
  if (!comment || text.slice(comment.end, node.getStart()).includes("\n")) return undefined;
  const body = /^\/\*\*(.*)\*\/$/.exec(text.slice(comment.pos, comment.end))?.[1];
  return body?.split(/(?:^|\s)@/, 1)[0]?.trim() || undefined;
}

export function partsOf(type: ts.Type): readonly ts.Type[] {
  return type.isUnion() ? type.types : [type];
}

export function isAbsent({ flags }: ts.Type): boolean {
  return (flags & (TypeFlags.Undefined | TypeFlags.Void | TypeFlags.Never)) !== 0;
}

/** Turns the types of one handler into JSON Schemas, and collects what JSON cannot carry. */
export class TypeSchemas {
  readonly problems: Diagnostic[] = [];
  readonly sources: TypeSources;
  /** The object types that have been read. */
  readonly objects = new Set<ts.Type>();
  readonly #checker: ts.TypeChecker;
  readonly #handlerFiles: HandlerFiles;
  readonly #declared: DeclaredSchemas;
  readonly #ancestors: ts.Type[] = [];
  /** The types that contain themselves, each with the place where it first does. */
  readonly #recursive = new Map<ts.Type, { name: string; schema: Schema; site: Declaration }>();
  readonly #linked = new Map<Schema, Schema>();
  #size = 0;

  /** `declared` has the schemas behind generated type names, which say more than their TypeScript does. */
  constructor(checker: ts.TypeChecker, handlerFiles: HandlerFiles, declared: DeclaredSchemas) {
    this.#checker = checker;
    this.#handlerFiles = handlerFiles;
    this.#declared = declared;
    this.sources = new TypeSources(checker, handlerFiles);
  }

  refuse({ path, node }: Declaration, problem: string, hint: string, _instance?: string): Schema {
    this.problems.push(
      diagnostic("unsupported-type", this.#handlerFiles.at(node), `${quote(path)} ${problem}`, { hint }),
    );
    return {};
  }

  /** The schema of a type. With `mayBeAbsent`, an `undefined` in it is ignored, and the caller marks the field optional. */
  schema(type: ts.Type, site: Declaration, mayBeAbsent = false): Schema {
    if (this.#size > MAX_EXPANDED_FIELDS) return {};
    if (++this.#size > MAX_EXPANDED_FIELDS || this.#ancestors.length > MAX_NESTING) {
      const excess =
        this.#size > MAX_EXPANDED_FIELDS ? `${digits(MAX_EXPANDED_FIELDS)} fields` : `${MAX_NESTING} levels`;
      this.#size = Number.POSITIVE_INFINITY;
      return this.refuse(site, `takes this type past ${excess}.`, "Use `unknown` for a part of it.");
    }
    const declared = this.#declaredSchema(type);
    if (declared) return declared;
    const unresolved = this.#refuseUnresolved([site.node, ...(type.aliasSymbol?.declarations ?? [])], site);
    if (unresolved) return unresolved;
    const parts = partsOf(type).filter((part) => !isAbsent(part));
    if (this.#isJsonValue(parts)) return {};
    if (parts.length === 0 || (parts.length < partsOf(type).length && !mayBeAbsent)) {
      return this.refuse(site, "can be `undefined`, which JSON cannot carry.", "Use `null`, or an optional field.");
    }
    const branches = [...this.#literals(parts, site), ...this.#others(parts, site)];
    const distinct = distinctOf(branches);
    return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
  }

  /** Refuses a type that always contains itself. Call it once every type has been read. */
  checkRecursion(): void {
    const types = [...this.#recursive.values()];
    const [first]: (NamedType | undefined)[] = endlessCycle(types) ?? [];
    const endless = types.find((type) => type === first);
    if (!endless) return;
    const hint = "Make a field on the way optional or a list, or add `| null`.";
    this.refuse(endless.site, `makes ${quote(endless.name)} contain itself, so no value of it could end.`, hint);
  }

  /** Refuses a type if the places where it is written hold a name that means nothing. */
  #refuseUnresolved(nodes: readonly ts.Node[], site: Declaration): Schema | undefined {
    const node = this.sources.findUnresolved(nodes, site.node);
    return node && this.refuse({ path: site.path, node }, UNRESOLVED, UNRESOLVED_HINT);
  }

  /** The YAML's schema, for a generated type. */
  #declaredSchema({ aliasSymbol }: ts.Type): Schema | undefined {
    const file = aliasSymbol?.declarations?.[0]?.getSourceFile().fileName;
    const schema = file && this.#handlerFiles.isGenerated(file) ? this.#declared.get(aliasSymbol.name) : undefined;
    if (schema && !this.#linked.has(schema)) this.#linked.set(schema, linkedSchema(schema, "compiler"));
    return schema && this.#linked.get(schema);
  }

  /** The YAML's schema, for a field that `Pick`, `Omit` or `&` has taken from a generated type as it is. */
  #declaredField(property: ts.Symbol, type: ts.Type): Schema | undefined {
    const present = (of: ts.Type): ts.Type[] => partsOf(of).filter((part) => !isAbsent(part));
    for (const node of property.declarations ?? []) {
      const alias = node.parent?.parent;
      if (!alias || !ts.isTypeAliasDeclaration(alias) || !this.#handlerFiles.isGenerated(node.getSourceFile().fileName))
        continue;
      const field = this.#declaredSchema(this.#checker.getTypeAtLocation(alias))?.properties?.[property.name];
      const [own, original] = [present(type), present(this.#checker.getTypeAtLocation(node))];
      if (typeof field !== "object" || own.length !== original.length || own.some((part) => !original.includes(part)))
        continue;
      // In a `Partial`, an absent field means "leave it as it is".
      const { default: _default, ...withoutDefault } = field;
      return property.flags & SymbolFlags.Optional ? withoutDefault : field;
    }
    return undefined;
  }

  /** Whether a union describes any JSON value. */
  #isJsonValue(parts: readonly ts.Type[]): boolean {
    const has = (flag: ts.TypeFlags): boolean => parts.some((part) => part.flags & flag);
    const repeats = (inner: ts.Type | undefined): boolean =>
      inner !== undefined && parts.every((part) => partsOf(inner).includes(part));
    const objects = parts.filter(
      (part) => !(part.flags & (TypeFlags.String | TypeFlags.Number | TypeFlags.BooleanLiteral | TypeFlags.Null)),
    );
    return (
      [TypeFlags.String, TypeFlags.Number, TypeFlags.BooleanLiteral].every(has) &&
      objects.length > 1 &&
      objects.every((part) => repeats(part.getStringIndexType() ?? part.getNumberIndexType()))
    );
  }

  #literals(parts: readonly ts.Type[], { node }: Declaration): Schema[] {
    const values = parts.flatMap((part) => (part.isStringLiteral() || part.isNumberLiteral() ? [part.value] : []));
    const written = values.length > 1 ? writtenLiterals(node, this.#checker) : [];
    values.sort((a, b) => compareWritten(written, a, b));
    const schemas = (["string", "number"] as const).flatMap((type): Schema[] => {
      const labels = values.filter((value) => typeof value === type);
      const description = type === "number" && enumLegend(parts);
      return labels.length > 0 ? [{ type, enum: [...new Set(labels)], ...(description && { description }) }] : [];
    });
    const [truth, other] = parts.filter((part) => part.flags & TypeFlags.BooleanLiteral);
    if (other) schemas.push({ type: "boolean" });
    else if (truth) schemas.push({ type: "boolean", enum: [this.#checker.typeToString(truth) === "true"] });
    return schemas;
  }

  #others(parts: readonly ts.Type[], site: Declaration): Schema[] {
    const order = (schema: Schema): string => (schema.type === "null" ? "~" : JSON.stringify(schema));
    return parts
      .filter((part) => !(part.flags & (TypeFlags.StringLiteral | TypeFlags.NumberLiteral | TypeFlags.BooleanLiteral)))
      .sort((a, b) => this.#compareDeclarations(a.aliasSymbol ?? a.getSymbol(), b.aliasSymbol ?? b.getSymbol()))
      .map((part) => this.#single(part, site))
      .sort((a, b) => compareText(order(a), order(b)));
  }

  #single(type: ts.Type, site: Declaration): Schema {
    const { flags } = type;
    if (flags & TypeFlags.Any) {
      return type === this.#checker.getAnyType()
        ? this.refuse(
            site,
            "is `any`, which tells the model nothing.",
            "Give it a type, or `unknown` for any JSON value.",
          )
        : this.refuse(site, UNRESOLVED, UNRESOLVED_HINT);
    }
    if (flags & TypeFlags.Unknown) return {};
    if (flags & TypeFlags.Null) return { type: "null" };
    if (flags & TypeFlags.NonPrimitive) return { type: "object" };
    if (flags & TypeFlags.TemplateLiteral)
      return { type: "string", pattern: templatePattern(type as ts.TemplateLiteralType) };
    if (flags & TypeFlags.StringLike) return { type: "string" };
    if (flags & TypeFlags.NumberLike) return { type: "number" };
    // A brand, such as `string & { __brand: "Id" }`, exists only in the types.
    const branded =
      type.isIntersection() && type.types.find((part) => !(part.flags & (TypeFlags.Object | TypeFlags.NonPrimitive)));
    if (branded) return this.schema(branded, site);
    if (flags & (TypeFlags.Object | TypeFlags.Intersection)) return this.#structure(type, site);
    if (flags & TypeFlags.Instantiable) {
      return this.refuse(site, `is the generic type ${this.#spell(type)}.`, "Export a function with concrete types.");
    }
    return this.refuse(site, `is ${this.#spell(type)}, which JSON cannot carry.`, "Use a string or a number.");
  }

  #structure(type: ts.Type, site: Declaration): Schema {
    const declared = this.#declaredSchema(type);
    if (declared) return declared;
    if (type.getCallSignatures().length + type.getConstructSignatures().length > 0) {
      return this.refuse(site, "is a function, which JSON cannot carry.", "Leave it out of the type.");
    }
    if (this.#ancestors.includes(type) && !this.#recursive.has(type)) {
      const stem = /^[a-zA-Z]\w*$/.exec((type.aliasSymbol ?? type.getSymbol())?.name ?? "")?.[0] ?? "Value";
      const taken = new Set(Array.from(this.#recursive.values(), ({ name }) => name));
      let name = stem;
      for (let count = 2; taken.has(name); count++) name = `${stem}${count}`;
      this.#recursive.set(type, { name, schema: {}, site });
    }
    const known = this.#recursive.get(type);
    if (known) return referenceTo(known);
    const isList = this.#checker.isArrayType(type) || this.#checker.isTupleType(type);
    const instance = !isList && (type.isIntersection() ? type.types : [type]).find((part) => this.#isInstance(part));
    if (instance) {
      const hint = INSTEAD.get(instance.symbol.name.replace(/^Readonly/, "")) ?? "Use a type that holds only its data.";
      return this.refuse(site, `is ${this.#spell(instance)}, which JSON cannot carry.`, hint, instance.symbol.name);
    }
    this.#ancestors.push(type);
    const schema = isList ? this.#list(type as ts.TypeReference, site) : this.#object(type, site);
    this.#ancestors.pop();
    const recursive = this.#recursive.get(type);
    return recursive ? referenceTo(Object.assign(recursive, { schema })) : schema;
  }

  /** An instance of a class, or of one of the language's or a library's own kinds of object. */
  #isInstance(type: ts.Type): boolean {
    const symbol = type.getSymbol();
    if (!symbol || symbol.flags & SymbolFlags.Class) return symbol !== undefined;
    const isForeign = symbol.declarations?.some(
      (node) => !this.#handlerFiles.isAuthored(node.getSourceFile().fileName),
    );
    const hasMethods = type.getProperties().some((property) => property.flags & SymbolFlags.Method);
    return !!(symbol.flags & SymbolFlags.Interface && isForeign && (hasMethods || symbol.flags & SymbolFlags.Value));
  }

  #list(type: ts.TypeReference, site: Declaration): Schema {
    const elements = this.#checker.getTypeArguments(type);
    const inner = { ...site, path: `${site.path}[]` };
    if (elements.every((element) => element.flags & TypeFlags.Never)) return { type: "array", items: {}, maxItems: 0 };
    if (!this.#checker.isTupleType(type)) return { type: "array", items: this.schema(elements[0] ?? type, inner) };
    const { minLength, fixedLength } = type.target as ts.TupleType;
    if (elements.length > fixedLength + 1) {
      return this.refuse(site, "has elements after its rest element.", "Use an object with named fields.");
    }
    const schemas = elements.map((element, index) => this.schema(element, inner, index >= minLength));
    const distinct = distinctOf(schemas);
    const rest = schemas[fixedLength];
    return {
      type: "array",
      ...(distinct.length > 1 && { prefixItems: schemas.slice(0, fixedLength) }),
      items: rest ?? (distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {})),
      minItems: minLength,
      ...(!rest && { maxItems: fixedLength }),
    };
  }

  #object(type: ts.Type, site: Declaration): Schema {
    const properties: Record<string, Schema> = {};
    const required: string[] = [];
    const fields = this.#fieldsOf(type, site);
    this.objects.add(type);
    // A type that is inferred, as for a spread, leads to what was written only through its fields.
    const holders = fields.flatMap(({ declarations = [] }) => declarations.map(({ parent }) => parent));
    const unresolved = this.#refuseUnresolved([...(type.getSymbol()?.declarations ?? []), ...holders], site);
    if (unresolved) return unresolved;
    for (const property of fields) {
      const { name } = property;
      const inner = { path: `${site.path}.${name}`, node: this.#nodeOf(property) ?? site.node };
      const fieldType = this.#checker.getTypeOfSymbol(property);
      if (partsOf(fieldType).every(isAbsent)) continue;
      if (name === "__proto__" || String(property.escapedName).startsWith("__@")) {
        this.refuse({ ...inner, path: site.path }, "has a key that JSON cannot carry.", "Give the field a plain name.");
        continue;
      }
      const declared = this.#declaredField(property, fieldType);
      const schema = declared ?? this.schema(fieldType, inner, true);
      const description = declared ? undefined : (docOf(property, this.#checker) ?? inlineDocOf(property));
      const legend = partsOf(fieldType).some(isNumericMember) && schema.description;
      properties[name] = description
        ? { ...schema, description: legend ? `${description} (${legend})` : description }
        : schema;
      const mayBeAbsent = property.flags & SymbolFlags.Optional || partsOf(fieldType).some(isAbsent);
      if (!mayBeAbsent && declared?.default === undefined) required.push(name);
    }
    const indexes = this.#checker.getIndexInfosOfType(type).filter((info) => !partsOf(info.type).every(isAbsent));
    const [index] = indexes;
    if (!index) return { type: "object", properties, required, additionalProperties: false };
    if (index.keyType.flags & TypeFlags.ESSymbolLike) {
      return this.refuse(site, "has a key that JSON cannot carry.", "Use string keys.");
    }
    const additionalProperties = this.schema(index.type, { ...site, path: `${site.path}.*` }, true);
    const hasFields = Object.keys(properties).length > 0;
    const propertyNames = indexes.every(({ keyType }) => isNumericKey(keyType)) && {
      pattern: `^(${[NUMERIC_KEY, ...Object.keys(properties).map(literalPattern)].join("|")})$`,
    };
    return {
      type: "object",
      ...(hasFields && { properties, required }),
      ...(propertyNames && { propertyNames }),
      additionalProperties,
    };
  }

  /**
   * A type's fields. Those that TypeScript derives, as for `Pick` or `Record`, come in an order that depends on what it
   * happened to check first, so they are put in the order in which they are written.
   */
  #fieldsOf(type: ts.Type, { node }: Declaration): ts.Symbol[] {
    const fields = type.getProperties();
    const isDerived = ({ flags }: ts.Symbol): boolean => (flags & SymbolFlags.Transient) !== 0;
    const derived = fields.filter(isDerived);
    if (derived.length < 2) return fields;
    const isDeclared = derived.every(({ declarations }) => declarations?.length);
    const keys = isDeclared ? [] : writtenLiterals(node, this.#checker).map(String);
    derived.sort((a, b) => this.#compareDeclarations(a, b) || compareWritten(keys, a.name, b.name));
    return fields.map((field) => (isDerived(field) ? (derived.shift() ?? field) : field));
  }

  /** Orders by file and position. What has no declaration comes first. */
  #compareDeclarations(a: ts.Symbol | undefined, b: ts.Symbol | undefined): number {
    const [first, second] = [a?.declarations?.[0], b?.declarations?.[0]];
    if (!first || !second) return Number(Boolean(first)) - Number(Boolean(second));
    if (first.getSourceFile() === second.getSourceFile()) return first.pos - second.pos;
    const fileOf = (node: ts.Node): string => this.#handlerFiles.relative(node.getSourceFile().fileName);
    return compareText(fileOf(first), fileOf(second));
  }

  /** Where to report on a field: its type annotation, or its declaration. Undefined if that is not in the user's files. */
  #nodeOf(property: ts.Symbol): ts.Node | undefined {
    const node = property.declarations?.find((one) => this.#handlerFiles.isAuthored(one.getSourceFile().fileName));
    return node && (ts.isPropertySignature(node) ? (node.type ?? node) : node);
  }

  #spell(type: ts.Type): string {
    return quote(this.#checker.typeToString(type));
  }
}

function distinctOf(schemas: Schema[]): Schema[] {
  return schemas.length > 1
    ? [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()]
    : schemas;
}
