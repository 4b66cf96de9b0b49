// Leaves out of the IR, and so out of generated code, what has no value.

type Defined<Shape> = { [Key in keyof Shape as undefined extends Shape[Key] ? never : Key]: Shape[Key] } & {
  [Key in keyof Shape as undefined extends Shape[Key] ? Key : never]?: Exclude<Shape[Key], undefined>;
};

/** The same object without the keys whose value is undefined. */
export function defined<const Shape extends object>(shape: Shape): Defined<Shape> {
  const result: Record<string, unknown> = {};
  for (const key in shape) if (shape[key] !== undefined) result[key] = shape[key];
  return result as Defined<Shape>;
}

export function unlessEmpty<Items extends readonly unknown[] | Record<string, unknown>>(
  items: Items,
): Items | undefined {
  return (Array.isArray(items) ? items : Object.keys(items)).length > 0 ? items : undefined;
}
