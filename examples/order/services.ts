export class CustomerRefused extends Error {
  readonly _tag = "CustomerRefused"
}

export class CardDeclined extends Error {
  readonly _tag = "CardDeclined"
}

export interface Order {
  readonly id: string
  readonly customerId: string
  readonly cents: number
  status: "pending" | "approved" | "rejected"
}

/** Keeps orders. One is never deleted: it ends as approved or rejected. */
export class Orders {
  readonly #byId = new Map<string, Order>()
  readonly #idByKey = new Map<string, string>()
  readonly #withdrawnKeys = new Set<string>()

  /** Gives the new order's id. The same key gives the same order. */
  async create(key: string, customerId: string, cents: number): Promise<string> {
    if (this.#withdrawnKeys.has(key)) throw new Error("The request for this order was withdrawn")
    const known = this.#idByKey.get(key)
    if (known !== undefined) return known
    const id = `order-${this.#byId.size + 1}`
    this.#byId.set(id, { id, customerId, cents, status: "pending" })
    this.#idByKey.set(key, id)
    return id
  }

  async approve(id: string): Promise<void> {
    this.#decide(id, "approved")
  }

  async reject(id: string): Promise<void> {
    this.#decide(id, "rejected")
  }

  /** Rejects the order that this key made, if any. The request may still be on its way, so the key is barred too. */
  async withdraw(key: string): Promise<void> {
    this.#withdrawnKeys.add(key)
    const id = this.#idByKey.get(key)
    if (id !== undefined) this.#decide(id, "rejected")
  }

  list(): Order[] {
    return structuredClone([...this.#byId.values()])
  }

  #decide(id: string, status: "approved" | "rejected"): void {
    const order = this.#byId.get(id)
    if (order === undefined) throw new Error(`There is no order ${id}`)
    if (order.status !== "pending" && order.status !== status) throw new Error(`${id} is already ${order.status}`)
    order.status = status
  }
}

/** Knows who may order. */
export class Customers {
  readonly #standing: Map<string, "good" | "blocked">

  constructor(standing: Record<string, "good" | "blocked">) {
    this.#standing = new Map(Object.entries(standing))
  }

  async verify(id: string): Promise<void> {
    const standing = this.#standing.get(id) ?? "unknown"
    if (standing !== "good") throw new CustomerRefused(`Customer ${id} is ${standing}`)
  }
}

/** Keeps the credit left on each card, in cents. */
export class Accounting {
  readonly #credit: Map<string, number>
  readonly #authorizationByKey = new Map<string, string>()

  constructor(credit: Record<string, number>) {
    this.#credit = new Map(Object.entries(credit))
  }

  /** Takes the amount from the card's credit, once for each key, and gives the authorization's id. */
  async authorize(key: string, card: string, cents: number): Promise<string> {
    const known = this.#authorizationByKey.get(key)
    if (known !== undefined) return known
    if (!Number.isSafeInteger(cents) || cents <= 0) throw new CardDeclined(`Cannot charge ${cents} cents`)
    const credit = this.#credit.get(card) ?? 0
    if (credit < cents) throw new CardDeclined(`Card ${card} does not cover ${cents} cents`)
    const id = `authorization-${this.#authorizationByKey.size + 1}`
    this.#credit.set(card, credit - cents)
    this.#authorizationByKey.set(key, id)
    return id
  }

  credit(): Record<string, number> {
    return Object.fromEntries(this.#credit)
  }
}
