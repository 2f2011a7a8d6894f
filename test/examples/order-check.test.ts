import fc from "fast-check"
import { checkFlow } from "txgen/testing"
import { expect, test } from "vitest"
import { placeOrder } from "../../examples/order/flow.js"
import { Accounting, Customers, Orders } from "../../examples/order/services.js"

const check = (newOrders: () => Orders) =>
  checkFlow({
    seed: 1,
    input: fc.record({
      customerId: fc.constantFrom("ana", "bo"),
      card: fc.constant("visa"),
      cents: fc.integer({ min: 1, max: 15_000 }),
    }),
    setup: () => {
      const orders = newOrders()
      const accounting = new Accounting({ visa: 10_000 })
      return {
        flow: placeOrder
          .provide(Orders, orders)
          .provide(Customers, new Customers({ ana: "good", bo: "blocked" }))
          .provide(Accounting, accounting),
        // A rejected order is kept on purpose.
        snapshot: () => ({
          orders: orders.list().flatMap(({ status }) => (status === "rejected" ? [] : [status])),
          credit: accounting.credit(),
        }),
      }
    },
    invariant: ({ input, outcome, after }) => {
      if (outcome.status === "committed")
        expect(after).toEqual({ orders: ["approved"], credit: { visa: 10_000 - input.cents } })
    },
  })

test("an order is approved and paid once, or rejected and not paid, unless the card's reply is missing", async () => {
  const { steps, undos, stuck } = await check(() => new Orders())
  expect(steps.missed).toEqual([])
  expect(undos).toEqual({ covered: ["createOrder"], missed: [] })
  expect(stuck).toMatchObject([{ step: "authorizeCard", reason: "inDoubt" }])
})

test("the check notices an order that stays pending when its reply is lost", async () => {
  class OrdersThatIgnoreWithdrawals extends Orders {
    override async withdraw(): Promise<void> {}
  }
  await expect(check(() => new OrdersThatIgnoreWithdrawals())).rejects.toThrow(
    /"createOrder" has its effect, but its reply is lost[^]*likely step: "createOrder"/,
  )
})
