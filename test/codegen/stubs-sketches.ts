const TX = `import { action, allOf, anyOf, has, not, tx } from "txgen"\n`

/** Folders of files, by subject. Each has a `flow.ts` or `flow.js` that must compile once it has its stubs. */
export const sketches: Record<string, Record<string, string>> = {
  keywords: {
    "flow.ts": `${TX}
export const flow = tx<{ id: string; skus: string[]; coupon?: string; plan: "free" | "paid" }>("all")
  .step(first)
  .optional(allOf(has("coupon"), not(isUsed)), redeem, (t) => t.step(remind))
  .optional(anyOf(isNew, (ctx) => ctx.id === ""), (t) => t.fail(new Unwelcome("no")))
  .match("plan", { free, paid: (t) => t.step(bill) })
  .loop((ctx) => ctx.skus, reserve, { as: "sku", continueOn: [OutOfStock, RangeError] })
  .repeat((t) => t.step("count", () => ({ turns: 1 })), { times: 3, until: isDone })
  .retry(book, { attempts: 2, on: [Busy] })
  .timeout(ping, 100)
  .concurrent(left, (t) => t.step(right))
  .recover(pay, [Declined], apologize)
  .procedure(confirm)
  .optional(isOdd, (t) => t.fail((ctx) => new Odd(ctx.turns, ctx.id)))
  .wait(approved)
  .pivot(charge, { with: (ctx) => ({ amount: ctx.skus.length }) })
  .step(notify)

export const send = () => flow.start({ id: "", skus: [], plan: "free" }).send(approved, { by: "ana" })
`,
  },
  undo: {
    "flow.ts": `${TX}
const create = action("create", {
  run: async (ctx: { sku: string }) => ({ orderId: ctx.sku.length }),
  undo: reject,
  cleanup: sweep,
  errors: [Refused],
})
export const flow = tx<{ sku: string }>().step(create).step("hold", () => ({ held: true }), release).retry(create, { attempts: 2 }).step(last)
`,
  },
  types: {
    "money.ts": `declare const brand: unique symbol
export type Cents = number & { readonly [brand]: "Cents" }
export enum Currency { Euro = "EUR", Yen = "JPY" }
export interface Line { price: Cents }
export default class Wallet { private secret = 1 }
export interface Order { lines: Line[]; total: Cents; currency: Currency; wallet: Wallet }
`,
    "flow.ts": `${TX}import type { Order } from "./money.js"
declare const mark: unique symbol
type UserId = string & { [mark]: true }
interface Address { street: string; "zip code"?: number }
export type Status = "new" | "old"
export interface Input extends Order {
  user: UserId
  address: Address | null
  status?: Status
  note?: string | undefined
  pair: readonly [string, number?]
  tags: Map<string, (string | Date)[]>
  flag?: boolean
  report: (line: string) => void
}
export const flow = tx<Input>().step(look)
`,
  },
  hidden: {
    "flow.ts": `${TX}
class Session { #token = ""; private hidden = 1; user = this.#token }
interface Tree { children: Tree[] }
enum Size { Small = "s", Large = "l" }
export const flow = tx<{ session: Session; tree: Tree; size: Size; sizes: Size[] }>().step(look).step(again).step(last)
`,
  },
  shared: {
    "flow.ts": `${TX}
type Payment = { kind: "card"; id: string; pan: string } | { kind: "bank"; id: number; iban: string }
export const flow = tx<Payment>().step(before).match("kind", { card: (t) => t.step(byCard).step(log), bank: log })
`,
  },
  gives: {
    "ship.ts": `import { action, spec } from "txgen"
export interface Address { street: string }
export const ship = action("ship", { run: (_ctx: { orderId: string; address: Address; rush?: boolean }) => {} })
export const mail = action("mail", { run: (_ctx: { to: string }) => {} })
export const file = action("file", { run: (_ctx: { receipt: { total: number } }) => {} })
export const isReady = spec("isReady", (ctx: { ready: boolean }) => ctx.ready)
`,
    "flow.ts": `${TX}
export const flow = tx<{ sum: number }>()
  .step(earliest)
  .step(create)
  .optional(isOdd, maybe)
  .step(ship)
  .step(findUser)
  .step(mail, { with: (ctx) => ({ to: ctx.email }) })
  .step(classify)
  .match("tier", { gold: (t) => t, plain: (t) => t })
  .wait(reviewed)
  .optional((ctx) => ctx.accepted, (t) => t.step("round", ({ score }) => ({ rounded: Math.round(score) })))
  .repeat(poll, { times: 3, until: isReady })
  .loop(3, add, { carry: ["sum"] })
  .step(print, { into: "receipt" })
  .step(file)
  .step(last)
`,
  },
  reads: {
    "flow.ts": `${TX}
const pack = action("pack", { run: (_ctx: { sku: string }) => {} })
export const flow = tx<{ id: string }>()
  .step(load).loop((c) => c.items, ship)
  .step(count).loop((c) => c.pageCount, turn)
  .step(list).loop(({ skus }) => skus, pack, { as: "sku" })
  .step(order).loop((c) => c.order.lines, (t) => t.step("price", (c) => ({ price: c.item.cents * 2 })))
  .step(plan).sleep((c) => c.delay)
  .step(rate).optional((c) => c.score > 3 && c.user.name.startsWith("a"), greet)
  .step(note).step(send, { with: (c) => ({ text: c.memo }) })
  .step(tag).step("sum", (c) => ({ sum: c.rows.map((row) => row.n - 1), size: c.rows.length }))
  .step(find, { into: "found" }).loop((c) => c.found.hits, visit)
`,
  },
  aliases: {
    "base.ts": `import { tx as saga } from "txgen"\nexport const base = saga<{ id: string }>().step(opening)\n`,
    "flow.ts": `import * as lib from "txgen"
import { base } from "./base.js"
const start = base.step("count", () => ({ count: 1 }))
export const flow = start.optional(lib.not(isEmpty), lib.tx().step(nested)).optional(not(isEmpty), closing)
const other = { step: (_: unknown) => other }
// @ts-expect-error
other.step(unrelated)
`,
  },
  bare: {
    "flow.ts": `export const trip = tx<{ traveller: string }>("trip")
  .step(bookFlight)
  .optional(not(isMember), tx().step(checkId))
  .pivot(payFare)
`,
  },
  wrapped: {
    "flow.ts": `import { type Flow, tx } from "txgen"
const begin = () => tx<{ id: string }>()
const open = tx<{ id: string }>
export const cast = (<ReturnType<typeof begin>>begin().step(inCast)).step(afterCast)
export const named = tx<{ id: string }>().step(<Flow<{}, {}>>(<unknown>castName))
export const instantiated = open("open").step(afterOpen)
`,
  },
  layout: {
    "flow.ts": `\uFEFF#!/usr/bin/env node\r\n// Header\r\n"use strict"\r\nimport { tx } from "txgen" // why  \r\n\r\n/** Docs */\r\nexport const   flow = tx<{ id: string }>( ) /* é */ .step( only )`,
  },
  javascript: {
    "types.js": `/** @typedef {{ street: string }} Address */\nexport {}\n`,
    "flow.js": `import { action, tx } from "txgen"
/** @import { Address } from "./types.js" */
const locate = action("locate", { run: () => ({ address: /** @type {Address} */ ({ street: "" }) }) })
export const flow = tx("js").step(locate).optional(isFar, (t) => t.fail(new TooFar(1))).wait(approved).step(inspect).optional((ctx) => ctx.ok, deliver)
`,
  },
}
