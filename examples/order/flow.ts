import { tx } from "txgen"
import { approveOrder, authorizeCard, createOrder, verifyCustomer } from "./actions.js"

export interface OrderInput {
  customerId: string
  card: string
  cents: number
}

export const placeOrder = tx<OrderInput>("placeOrder")
  .step(createOrder)
  .step(verifyCustomer)
  .pivot(authorizeCard)
  .step(approveOrder)
