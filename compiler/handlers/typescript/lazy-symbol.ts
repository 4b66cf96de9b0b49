import { ts } from "ts-morph";

/** The fields of a symbol that the binder fills from its declarations, apart from `flags`. */
const BOUND_FIELDS = ["declarations", "valueDeclaration", "members", "exports"] as const;

interface LazySymbol extends ts.Symbol {
  readonly bind: () => ts.Symbol;
}

const PROTOTYPE: ts.Symbol = Object.create(
  ts.objectAllocator.getSymbolConstructor().prototype,
  Object.fromEntries(
    BOUND_FIELDS.map((field) => [
      field,
      {
        get(this: LazySymbol) {
          fill(this);
          return this[field];
        },
      },
    ]),
  ),
);

/** A symbol whose declarations are not parsed until the checker looks inside it. `bind` then parses and binds them. */
export function lazySymbol(escapedName: ts.__String, flags: ts.SymbolFlags, bind: () => ts.Symbol): ts.Symbol {
  return Object.assign(Object.create(PROTOTYPE), { flags, escapedName, id: 0, mergeId: 0, bind });
}

/** Puts `symbol` in the place of the one that the binder makes. */
function fill(symbol: LazySymbol): void {
  const bound = symbol.bind();
  for (const field of BOUND_FIELDS) Object.defineProperty(symbol, field, { value: bound[field], writable: true });
  for (const declaration of bound.declarations ?? []) Object.assign(declaration, { symbol });
  for (const inner of [...(bound.members?.values() ?? []), ...(bound.exports?.values() ?? [])])
    Object.assign(inner, { parent: symbol });
}
