import type { HelpdeskFindOrderHandler, HelpdeskRefundHandler } from "@/generated";

export const findOrder: HelpdeskFindOrderHandler = () => ({ state: "sent" });

export const refund: HelpdeskRefundHandler = ({ amount, customerId }) => {
  console.log(`Refunded ${amount} to ${customerId}`);
  return { paid: true };
};
