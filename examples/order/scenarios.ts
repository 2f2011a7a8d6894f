import type { OrderInput } from "./flow.js"
import { Accounting, Customers, Orders } from "./services.js"

export interface Scenario {
  readonly title: string
  readonly input: OrderInput
  readonly orders: Orders
  readonly customers: Customers
  readonly accounting: Accounting
}

class OrdersThatLoseTheReply extends Orders {
  override async create(key: string, customerId: string, cents: number): Promise<string> {
    await super.create(key, customerId, cents)
    throw Object.assign(new Error("The connection was reset"), { code: "ECONNRESET" })
  }
}

class OrdersThatAreBusyTwice extends Orders {
  #calls = 0

  override async approve(id: string): Promise<void> {
    if (++this.#calls <= 2) throw new Error("The orders service is busy")
    await super.approve(id)
  }
}

class AccountingThatBreaksAfterCharging extends Accounting {
  override async authorize(key: string, card: string, cents: number): Promise<string> {
    await super.authorize(key, card, cents)
    throw new Error("502 Bad Gateway")
  }
}

const order: OrderInput = { customerId: "ana", card: "visa", cents: 2500 }
const credit = { visa: 10_000 }

function scenario(title: string, changes: Partial<Scenario> = {}): Scenario {
  return {
    title,
    input: order,
    orders: new Orders(),
    customers: new Customers({ ana: "good", bo: "blocked" }),
    accounting: new Accounting(credit),
    ...changes,
  }
}

/** The ways an order can go, each with fresh services. */
export function scenarios(): Scenario[] {
  return [
    scenario("All is well"),
    scenario("The customer is refused", { input: { ...order, customerId: "bo" } }),
    scenario("The card is declined", { input: { ...order, cents: 25_000 } }),
    scenario("The order is created, but the reply is lost", { orders: new OrdersThatLoseTheReply() }),
    scenario("Accounting breaks, so nobody knows if the card was charged", {
      accounting: new AccountingThatBreaksAfterCharging(credit),
    }),
    scenario("Approval fails twice after the card was charged", { orders: new OrdersThatAreBusyTwice() }),
  ]
}
