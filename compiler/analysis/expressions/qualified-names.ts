// Names that the parser cannot know to be names: `context.tenant`, and an input that is called `null`.

import type { Node } from "../../syntax/expression.js";
import type { Scope } from "./scope.js";

/** An expression in which each of the scope's names with a dot is one `name` node. */
export function withQualifiedNames(node: Node, scope: Scope): Node {
  const { isQualified } = scope;
  if (!isQualified) return node;
  // Alone, `true`, `false` and `null` have always named the input of that name, if there is one.
  if (node.kind === "literal" && /^[a-z]+$/.test(node.text) && [...scope.names()].includes(node.text)) {
    return { kind: "name", text: node.text, at: node.at };
  }
  return qualify(node, isQualified);
}

function qualify(node: Node, isQualified: NonNullable<Scope["isQualified"]>): Node {
  const inner = (part: Node): Node => qualify(part, isQualified);
  switch (node.kind) {
    case "member": {
      const { target, key, at } = node;
      const field = key.kind === "literal" ? key.value : undefined;
      return target.kind === "name" && typeof field === "string" && isQualified(target.text, field)
        ? { kind: "name", text: `${target.text}.${field}`, at }
        : { ...node, target: inner(target), key: inner(key) };
    }
    case "list":
      return { ...node, items: node.items.map(inner) };
    case "object":
      return { ...node, members: node.members.map(({ key, value }) => ({ key, value: inner(value) })) };
    case "unary":
      return { ...node, operand: inner(node.operand) };
    case "binary":
      return { ...node, left: inner(node.left), right: inner(node.right) };
    case "conditional":
      return { ...node, test: inner(node.test), whenTrue: inner(node.whenTrue), whenFalse: inner(node.whenFalse) };
    case "call":
      return { ...node, target: inner(node.target), operands: node.operands.map(inner) };
    case "arrow": {
      const isParameter = (name: string): boolean => node.parameters.some(({ text }) => text === name);
      return { ...node, body: qualify(node.body, (name, field) => !isParameter(name) && isQualified(name, field)) };
    }
    default:
      return node;
  }
}
