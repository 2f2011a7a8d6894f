import { command } from "txgen/remote"
import { z } from "zod"

export class CustomerRefused extends Error {
  readonly _tag = "CustomerRefused"
}

export class CardDeclined extends Error {
  readonly _tag = "CardDeclined"
}

const cents = z.int().positive()

// A service gets only the keys that its command's input names, so the card goes to accounting alone.
export const createOrder = command("orders", "createOrder", {
  input: z.object({ customerId: z.string(), cents }),
  output: z.object({ orderId: z.number() }),
})

export const verifyCustomer = command("customers", "verifyCustomer", {
  input: z.object({ customerId: z.string() }),
  errors: [CustomerRefused],
})

export const authorizeCard = command("accounting", "authorizeCard", {
  input: z.object({ card: z.string(), cents }),
  output: z.object({ authorizationId: z.number() }),
  // Only a declared error says that a pivot did not happen, and so lets the run roll back.
  errors: [CardDeclined],
})

export const approveOrder = command("orders", "approveOrder", {
  input: z.object({ orderId: z.number() }),
})
