// A stand-in for the API that openapi.yaml describes.
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";

const orders = [
  { id: 7, customer: "ada", item: "Sencha, 100 g", status: "shipped" },
  { id: 8, customer: "ada", item: "Glass teapot", status: "open" },
  { id: 9, customer: "ben", item: "Assam, 250 g", status: "open" },
];

/** Listens on a free loopback port. */
export function startShop(token: string): Promise<{ url: string; close(): void }> {
  const app = new Hono()
    .use(bearerAuth({ token }))
    .get("/orders", (c) => {
      const statuses = c.req.queries("status");
      const own = orders.filter(({ customer }) => customer === c.req.query("customer"));
      return c.json(own.filter(({ status }) => statuses?.includes(status) ?? true));
    })
    .post("/orders/:id/cancellation", (c) => {
      const order = orders.find(({ id }) => id === Number(c.req.param("id")));
      if (order?.status !== "open") return c.json({ error: "There is no such open order." }, 409);
      order.status = "cancelled";
      return c.json(order);
    });
  return new Promise((resolve) => {
    const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) =>
      resolve({ url: `http://127.0.0.1:${port}`, close: () => server.close() }),
    );
  });
}
