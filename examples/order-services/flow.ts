import { tx } from "txgen"
import { remote } from "txgen/remote"
import { approveOrder, authorizeCard, createOrder, verifyCustomer } from "./commands.js"

export interface OrderInput {
  customerId: string
  card: string
  cents: number
}

export const placeOrder = tx<OrderInput>("placeOrder")
  .step(remote(createOrder))
  .step(remote(verifyCustomer))
  .pivot(remote(authorizeCard))
  .step(remote(approveOrder))
