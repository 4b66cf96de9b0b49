import { tool } from "ai";
import { z } from "zod";

const parcel = z.object({
  city: z.string().min(3),
  kilograms: z.number().positive().max(20),
  speed: z.enum(["standard", "express"]).default("standard"),
});

export const quote = tool({
  description: "Gives the price and the time for one parcel.",
  inputSchema: parcel,
  execute: ({ kilograms, speed }) => ({
    euros: 4 + kilograms * (speed === "express" ? 3 : 1.5),
    days: speed === "express" ? 1 : 3,
  }),
});

export const book = tool({
  description: "Books one parcel.",
  inputSchema: parcel.extend({ customerId: z.string() }),
  needsApproval: ({ kilograms }) => kilograms > 2,
  execute: ({ city, kilograms }) => ({ label: `P-${city.slice(0, 3).toUpperCase()}-${kilograms}` }),
  toModelOutput: ({ output }) => ({ type: "text", value: `Booked as ${output.label}.` }),
});
