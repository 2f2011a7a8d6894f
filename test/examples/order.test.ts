import { execSync } from "node:child_process"
import { expect, test } from "vitest"
import { placeOrder } from "../../examples/order/flow.js"
import { Accounting, Customers, Orders } from "../../examples/order/services.js"
import { root } from "../support/package.js"

test("npm start prints each step, the outcome and the services' state, for every way an order can go", () => {
  const output = execSync("npm start --silent", { cwd: root, encoding: "utf8" })
  expect(output.replaceAll(/ in \d+ ms/g, "")).toBe(`
All is well
  done        createOrder
  done        verifyCustomer
  done        authorizeCard
  done        approveOrder
  outcome     committed: order-1, paid by authorization-1
  orders      order-1 is approved
  accounting  visa has 7500 cents left

The customer is refused
  done        createOrder
  failed      verifyCustomer: Customer bo is blocked
  undone      createOrder, by rejectOrder
  outcome     rolledBack: failed at verifyCustomer
  orders      order-1 is rejected
  accounting  visa has 10000 cents left

The card is declined
  done        createOrder
  done        verifyCustomer
  failed      authorizeCard: Card visa does not cover 25000 cents
  undone      createOrder, by rejectOrder
  outcome     rolledBack: failed at authorizeCard
  orders      order-1 is rejected
  accounting  visa has 10000 cents left

The order is created, but the reply is lost
  in doubt    createOrder: The connection was reset
  cleaned up  createOrder
  outcome     rolledBack: failed at createOrder
  orders      order-1 is rejected
  accounting  visa has 10000 cents left

Accounting breaks, so nobody knows if the card was charged
  done        createOrder
  done        verifyCustomer
  in doubt    authorizeCard: 502 Bad Gateway
  outcome     stuck: authorizeCard inDoubt
  orders      order-1 is pending
  accounting  visa has 7500 cents left

Approval fails twice after the card was charged
  done        createOrder
  done        verifyCustomer
  done        authorizeCard
  failed      approveOrder: The orders service is busy
  retrying    approveOrder, attempt 2
  failed      approveOrder: The orders service is busy
  retrying    approveOrder, attempt 3
  done        approveOrder
  outcome     committed: order-1, paid by authorization-1
  orders      order-1 is approved
  accounting  visa has 7500 cents left
`)
})

test("of many orders placed at once on one card, those that it covers are approved and the rest rejected", async () => {
  const orders = new Orders()
  const accounting = new Accounting({ visa: 350 })
  const flow = placeOrder
    .provide(Orders, orders)
    .provide(Customers, new Customers({ ana: "good" }))
    .provide(Accounting, accounting)

  await Promise.all(Array.from({ length: 5 }, () => flow.safeRun({ customerId: "ana", card: "visa", cents: 100 })))

  const statuses = orders.list().map((order) => order.status)
  expect(statuses.toSorted()).toEqual(["approved", "approved", "approved", "rejected", "rejected"])
  expect(accounting.credit()).toEqual({ visa: 50 })
})

test("the services do a request once for each key", async () => {
  const orders = new Orders()
  expect(await orders.create("key", "ana", 100)).toBe(await orders.create("key", "ana", 100))
  expect(orders.list()).toHaveLength(1)

  const accounting = new Accounting({ visa: 100 })
  expect(await accounting.authorize("key", "visa", 100)).toBe(await accounting.authorize("key", "visa", 100))
  expect(accounting.credit()).toEqual({ visa: 0 })
})

test("a request that arrives after its cleanup creates no order", async () => {
  const orders = new Orders()
  await orders.withdraw("key")
  await expect(orders.create("key", "ana", 100)).rejects.toThrow("withdrawn")
  expect(orders.list()).toEqual([])
})
