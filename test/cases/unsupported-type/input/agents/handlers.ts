interface Order {
  id: string;
  placedAt: Date;
  replaces: Order;
}

/** Finds an order. */
export function findOrder({ id }: { id: string }): { order: Order } {
  return { order: { id, placedAt: new Date() } };
}
