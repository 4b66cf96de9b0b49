import type { SupportOptions } from "../../generated/index.js";

const POLICIES = [
  { id: "P1", title: "Refunds", text: "Goods that arrive damaged are refunded in full within 30 days of delivery." },
  { id: "P2", title: "Shipping", text: "Orders ship within two working days. Shipping is free above 50 euros." },
  { id: "P3", title: "Warranty", text: "Electrical goods carry a warranty of two years, for repair or replacement." },
];

const ORDERS = [
  { customerId: "C-1001", id: "A-17", item: "Glass teapot", price: 34.5, daysSinceDelivery: 3 },
  { customerId: "C-1001", id: "A-09", item: "Hand mixer", price: 59, daysSinceDelivery: 210 },
  { customerId: "C-1002", id: "A-21", item: "Bread knife", price: 22, daysSinceDelivery: 12 },
];

/** Mail waits here; a real desk would hand it to a mail service. */
export const outbox: { customerId: string; subject: string; body: string }[] = [];

export const functions: SupportOptions["functions"] = {
  kb: {
    findPolicy({ topic }) {
      const words = topic.toLowerCase().match(/\p{L}{4,}/gu) ?? [];
      const matches = (text: string): boolean => words.some((word) => text.toLowerCase().includes(word));
      return { policies: POLICIES.filter(({ title, text }) => matches(`${title} ${text}`)) };
    },
    listOrders: ({ customerId }) => ({ orders: ORDERS.filter((order) => order.customerId === customerId) }),
  },
};

export const modules: SupportOptions["modules"] = {
  email: { sendEmail: (mail) => ({ messageId: `mail-${outbox.push(mail)}` }) },
};
