import { action } from "txgen"
import { Accounting, CardDeclined, CustomerRefused, Customers, Orders } from "./services.js"

export const rejectOrder = action("rejectOrder", {
  service: "orders",
  uses: { orders: Orders },
  run: (ctx: { orderId: string }, { orders }) => orders.reject(ctx.orderId),
})

export const createOrder = action("createOrder", {
  service: "orders",
  uses: { orders: Orders },
  run: async (ctx: { customerId: string; cents: number }, { orders, key }) => ({
    orderId: await orders.create(key, ctx.customerId, ctx.cents),
  }),
  undo: rejectOrder,
  // When the reply is lost there is no orderId to reject, but the key still finds the order.
  cleanup: (_ctx, { orders, key }) => orders.withdraw(key),
})

export const verifyCustomer = action("verifyCustomer", {
  service: "customers",
  uses: { customers: Customers },
  run: (ctx: { customerId: string }, { customers }) => customers.verify(ctx.customerId),
  errors: [CustomerRefused],
})

export const authorizeCard = action("authorizeCard", {
  service: "accounting",
  uses: { accounting: Accounting },
  run: async (ctx: { card: string; cents: number }, { accounting, key }) => ({
    authorizationId: await accounting.authorize(key, ctx.card, ctx.cents),
  }),
  // Only a declared error says that a pivot did not happen, and so lets the run roll back.
  errors: [CardDeclined],
})

export const approveOrder = action("approveOrder", {
  service: "orders",
  uses: { orders: Orders },
  run: (ctx: { orderId: string }, { orders }) => orders.approve(ctx.orderId),
})
