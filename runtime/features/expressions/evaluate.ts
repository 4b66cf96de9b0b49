// The evaluator of lowered expressions. It reads only own properties and calls nothing that the data names.

import type { Arithmetic, ArrowMethod, Expression, Method, Ordering } from "../../contract/expression.js";
import { isObject, type JsonObject, type JsonValue } from "../../contract/json.js";
import { comparables, isSameTextOrTime } from "../../support/instants.js";
import { field, setField } from "../../support/json.js";
import { asText } from "../../support/text.js";

/** Operations and list items visited in one evaluation. Text counts by its length, and more when it takes memory. */
const MAX_WORK = 10_000_000;
const CHARS_READ_PER_UNIT = 100;
const CHARS_MADE_PER_UNIT = 10;
/** Characters in a text that an expression makes. */
const MAX_TEXT = 10_000_000;
/** The size of a list or object that an expression makes, as JSON. It has room for media that is only passed on. */
const MAX_SIZE = 50_000_000;
const MAX_DEPTH = 256;

/** A failure that only a run can find, such as a division by zero or a result that is too large. */
export class ExpressionError extends Error {
  override readonly name = "ExpressionError";
}

/** Undefined is an absent value. */
type Value = JsonValue | undefined;

/** The value of an expression, which may share lists and objects with what `read` returns. */
export function evaluate(expression: Expression, read: (name: string) => Value): Value {
  if (typeof expression !== "object" || expression === null) return expression;
  const evaluation = new Evaluation(read);
  const value = evaluation.value(expression);
  if (evaluation.hasBuilt && typeof value === "object") sizeOf(value, MAX_SIZE);
  return value;
}

class Evaluation {
  /** Whether a list or object was made. One that holds the same value many times is far larger than it cost. */
  hasBuilt = false;
  #work = 0;
  readonly #slots: JsonValue[] = [];
  readonly #read: (name: string) => Value;

  constructor(read: (name: string) => Value) {
    this.#read = read;
  }

  value(node: Expression): Value {
    this.#spend(1);
    if (typeof node !== "object" || node === null) return node;
    switch (node[0]) {
      case "var":
        return this.#read(node[1]);
      case "arg":
        return this.#slots[node[1]];
      case "get": {
        let value = this.value(node[1]);
        for (let index = 2; index < node.length && value !== undefined; index++) {
          value = value === null ? undefined : member(value, this.value(node[index] ?? null));
        }
        return value;
      }
      case "list":
        this.hasBuilt = true;
        return this.#operands(node).map(present);
      case "object":
        return this.#object(node[1]);
      case "text":
        return this.#text(this.#operands(node), "");
      case "if":
        return this.value(this.#holds(node[1]) ? node[2] : node[3]);
      case "!":
        return !this.#holds(node[1]);
      case "negate":
        return 0 - number(this.value(node[1]));
      case "nullish":
        return (this.value(node[1]) ?? null) === null;
      case "&&":
        return this.#holds(node[1]) && this.#holds(node[2]);
      case "||":
        return this.#holds(node[1]) || this.#holds(node[2]);
      case "??":
        return this.value(node[1]) ?? this.value(node[2]);
      case "==":
      case "!=":
        return this.#equals(this.value(node[1]), this.value(node[2])) === (node[0] === "==");
      case "<":
      case "<=":
      case ">":
      case ">=": {
        const [left, right] = [this.value(node[1]), this.value(node[2])];
        if (typeof left !== "string") return compare(node[0], number(left), number(right));
        return compare(node[0], ...comparables(this.#scan(left), string(right)));
      }
      case "+":
      case "-":
      case "*":
      case "/":
      case "%":
      case "**": {
        const [left, right] = [this.value(node[1]), this.value(node[2])];
        if (node[0] === "+" && typeof left === "string") return bounded(left + string(right));
        return calculate(node[0], number(left), number(right));
      }
      case "includes":
      case "startsWith":
      case "endsWith":
      case "toLowerCase":
      case "toUpperCase":
      case "trim":
      case "slice":
      case "join":
      case "concat": {
        const target = this.value(node[1]) ?? undefined;
        if (target === undefined) return undefined;
        const operands = node.slice(2).map((operand) => this.value(operand));
        if (typeof target === "string") return this.#stringMethod(node[0], target, operands);
        return this.#listMethod(node[0], list(target), operands);
      }
      case "map":
      case "filter":
      case "flatMap":
      case "find":
      case "some":
      case "every": {
        const target = this.value(node[1]) ?? undefined;
        return target === undefined ? undefined : this.#iterate(node[0], list(target), node[2]);
      }
      default:
        throw new ExpressionError(
          `The operator ${JSON.stringify(node[0] satisfies never)} is unknown. A later version of agentc may have written it.`,
        );
    }
  }

  #spend(work: number): void {
    this.#work += work;
    if (this.#work > MAX_WORK) throw new ExpressionError("The expression takes more than 10,000,000 operations.");
  }

  /** Pays for reading a text. */
  #scan(text: string): string {
    this.#spend(text.length / CHARS_READ_PER_UNIT);
    return text;
  }

  #equals(left: Value, right: Value): boolean {
    if (typeof left !== "string" || typeof right !== "string") return left === right;
    if (left.length === right.length) this.#scan(left);
    return isSameTextOrTime(left, right);
  }

  #holds(node: Expression): boolean {
    const value = this.value(node);
    return typeof value === "boolean" ? value : mismatch("true or false", value);
  }

  #operands([, ...operands]: readonly [string, ...Expression[]]): Value[] {
    return operands.map((operand) => this.value(operand));
  }

  #object(members: { readonly [key: string]: Expression }): JsonObject {
    this.hasBuilt = true;
    const object: JsonObject = {};
    for (const key of Object.keys(members)) {
      const value = this.value(members[key] ?? null);
      if (value !== undefined) setField(object, key, value);
    }
    return object;
  }

  #text(parts: readonly Value[], separator: string): string {
    let length = -separator.length;
    const pieces = parts.map((part) => {
      if (typeof part === "object") sizeOf(part, MAX_TEXT);
      const piece = typeof part === "string" ? part : part === undefined ? "" : asText(part);
      length += separator.length + piece.length;
      return length > MAX_TEXT ? tooLarge(MAX_TEXT) : piece;
    });
    this.#spend(Math.max(0, length) / CHARS_MADE_PER_UNIT);
    return pieces.join(separator);
  }

  #stringMethod(method: Method, text: string, operands: readonly Value[]): JsonValue {
    const [first, second] = operands;
    switch (method) {
      case "includes":
        return this.#scan(text).includes(string(first), position(second));
      case "startsWith":
      case "endsWith":
        return text[method](this.#scan(string(first)), position(second));
      case "toLowerCase":
      case "toUpperCase":
      case "trim":
        this.#spend(text.length / CHARS_MADE_PER_UNIT);
        return text[method]();
      case "slice":
        return text.slice(position(first), position(second));
      case "concat":
        return this.#text([text, ...operands.map(string)], "");
      case "join":
        return mismatch("a list", text);
    }
  }

  #listMethod(method: Method, items: readonly JsonValue[], operands: readonly Value[]): JsonValue {
    const [first, second] = operands;
    if (method === "slice") {
      const part = items.slice(position(first), position(second));
      this.#spend(part.length);
      return part;
    }
    this.#spend(items.length);
    switch (method) {
      case "includes":
        return items.slice(position(second)).some((item) => this.#equals(item, first));
      case "join":
        return this.#text(
          items.map((item) => item ?? ""),
          first === undefined ? "," : string(first),
        );
      case "concat":
        return operands.reduce<JsonValue[]>((all, operand) => this.#append(all, operand), [...items]);
      default:
        return mismatch("text", [...items]);
    }
  }

  /** Adds a list's items, or any other value itself. */
  #append(all: JsonValue[], value: Value): JsonValue[] {
    this.hasBuilt = true;
    const added = Array.isArray(value) ? value : [present(value)];
    this.#spend(added.length);
    for (const item of added) all.push(item);
    return all;
  }

  #iterate(method: ArrowMethod, items: readonly JsonValue[], body: Expression): Value {
    const slot = this.#slots.length;
    const apply =
      <Result>(use: (item: JsonValue) => Result) =>
      (item: JsonValue, index: number): Result => {
        this.#slots.push(item, index);
        const result = use(item);
        this.#slots.length = slot;
        return result;
      };
    if (method === "map") {
      this.hasBuilt = true;
      return items.map(apply(() => present(this.value(body))));
    }
    if (method === "flatMap") {
      const all: JsonValue[] = [];
      items.forEach(apply(() => this.#append(all, this.value(body))));
      return all;
    }
    const test = apply(() => this.#holds(body));
    if (method === "filter") return items.filter(test);
    return method === "find" ? items.find(test) : method === "some" ? items.some(test) : items.every(test);
  }
}

function member(target: JsonValue, key: Value): Value {
  if (typeof key !== "string" && typeof key !== "number") return undefined;
  if (isObject(target)) return field(target, String(key));
  if (typeof target !== "string" && !Array.isArray(target)) return undefined;
  if (key === "length") return target.length;
  return typeof key === "number" && Number.isInteger(key) && key >= 0 && key < target.length ? target[key] : undefined;
}

function compare<Operand extends string | number>(operator: Ordering, left: Operand, right: Operand): boolean {
  if (operator === "<") return left < right;
  if (operator === "<=") return left <= right;
  return operator === ">" ? left > right : left >= right;
}

const ARITHMETIC: { readonly [Operator in Arithmetic]: (left: number, right: number) => number } = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
  "**": (left, right) => left ** right,
};

function calculate(operator: Arithmetic, left: number, right: number): number {
  const result = ARITHMETIC[operator](left, right);
  // Adding zero turns -0 into 0, as storing it would.
  if (Number.isFinite(result)) return result + 0;
  const problem = right === 0 ? "is a division by zero" : "is not a number that JSON can hold";
  throw new ExpressionError(`${left} ${operator} ${right} ${problem}.`);
}

/** About how long a value is as JSON. Stops with an error as soon as that is more than `most`. */
function sizeOf(value: JsonValue, most: number): number {
  let size = 0;
  const visit = (part: JsonValue, depth: number): void => {
    size += typeof part === "string" ? part.length + 4 : 4;
    if (size > most) tooLarge(most);
    if (typeof part !== "object" || part === null) return;
    if (depth > MAX_DEPTH) throw new ExpressionError(`The result is nested more than ${MAX_DEPTH} levels deep.`);
    if (Array.isArray(part)) for (const item of part) visit(item, depth + 1);
    else {
      for (const key of Object.keys(part)) {
        size += key.length + 4;
        visit(part[key] ?? null, depth + 1);
      }
    }
  };
  visit(value, 1);
  return size;
}

function bounded(text: string): string {
  return text.length > MAX_TEXT ? tooLarge(MAX_TEXT) : text;
}

function tooLarge(most: number): never {
  throw new ExpressionError(`The result is larger than ${most / 1e6} million characters.`);
}

// The build rules out the mismatches below. They guard against stored values that no longer fit their types.

function number(value: Value): number {
  return typeof value === "number" ? value : mismatch("a number", value);
}

function position(value: Value): number | undefined {
  return value === undefined ? undefined : number(value);
}

function string(value: Value): string {
  return typeof value === "string" ? value : mismatch("text", value);
}

function list(value: Value): JsonValue[] {
  return Array.isArray(value) ? value : mismatch("a list", value);
}

function present(value: Value): JsonValue {
  return value === undefined ? mismatch("an item of a list", value) : value;
}

/** Names only the kind of the value, which may be a secret. */
function mismatch(expected: string, value: Value): never {
  const kind = value === undefined ? "absent" : value === null ? "null" : Array.isArray(value) ? "list" : typeof value;
  throw new ExpressionError(`Expected ${expected}, but the value's type is ${kind}.`);
}
