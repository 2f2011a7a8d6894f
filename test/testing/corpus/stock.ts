import { Effect } from "effect"
import fc from "fast-check"
import { action, tx } from "txgen"
import { checkFlow } from "txgen/testing"
import { confirm, Declined, Ledger, type Planted, takeOne, voids } from "./world.js"

type Basket = { skus: string[] }
type Quantity = { qty: number }
const basket = fc.record({ skus: fc.subarray(["tea", "jam", "oil"]) })
const quantity = fc.record({ qty: fc.integer({ min: 1, max: 5 }) })

export const stock: Planted[] = [
  {
    bug: "an undo that works only for the first loop turn",
    likelyStep: "reserve",
    says: /input: +\{ skus: \[ '\w+', '\w+' \] \}/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: basket,
        setup: () => {
          const shelf = new Ledger()
          const reserve = action("reserve", {
            run: async (ctx: Basket & { item: string }, { key }) => shelf.post(key, ctx.item, -1),
            undo: async (ctx, { undoKey }) => shelf.post(undoKey, buggy ? ctx.skus[0]! : ctx.item, 1),
            cleanup: voids(shelf).cleanup,
          })
          const flow = tx<Basket>("order")
            .loop((ctx) => ctx.skus, reserve)
            .pivot(confirm)
          return { flow, snapshot: shelf.snapshot }
        },
      }),
  },
  {
    bug: "a cleanup that looks under the wrong key",
    likelyStep: "reserve",
    says: /~reserve/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: quantity,
        setup: () => {
          const shelf = new Ledger()
          const reserve = action("reserve", {
            run: (ctx: Quantity, { key }) => Effect.sync(() => shelf.post(key, "tea", -ctx.qty)),
            undo: (_ctx, { key }) => Effect.sync(() => shelf.void(key)),
            cleanup: (_ctx, { key, undoKey }) => Effect.sync(() => shelf.void(buggy ? undoKey : key)),
          })
          return { flow: tx("order").step(reserve).step(confirm), snapshot: shelf.snapshot }
        },
      }),
  },
  {
    bug: "a race in which a branch reads a price that the other may not have lowered yet",
    says: /discount" starts after/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: quantity,
        setup: () => {
          const books = new Ledger()
          books.add("price", 10)
          const discount = action("discount", {
            run: (_ctx: {}, { key }) => books.post(key, "price", -2),
            ...voids(books),
          })
          const invoice = action("invoice", {
            run: (ctx: Quantity, { key }) => books.post(key, "due", ctx.qty * books.total("price")),
            ...voids(books),
          })
          const start = tx<Quantity>("sale")
          const flow = buggy ? start.concurrent(discount, invoice) : start.step(discount).step(invoice)
          return { flow, snapshot: books.snapshot }
        },
        invariant: ({ input, outcome, after }) => outcome.status !== "committed" || after["due"] === input.qty * 8,
      }),
  },
  {
    bug: "concurrent turns whose undo writes back the count that it saw",
    says: /snapshot\.free/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: fc.record({ qty: fc.integer({ min: 1, max: 3 }) }),
        setup: () => {
          const bins = new Ledger()
          const pick = action("pick", {
            run: async (_ctx: {}, { key }) => {
              const seen = bins.total("free")
              bins.post(key, "free", -1)
              return { seen }
            },
            undo: (ctx, { key }) => (buggy ? bins.add("free", ctx.seen - bins.total("free")) : bins.void(key)),
            cleanup: voids(bins).cleanup,
          })
          const flow = tx<Quantity>("pick")
            .loop((ctx) => ctx.qty, pick, { concurrency: 2 })
            .step(confirm)
          return { flow, snapshot: bins.snapshot }
        },
      }),
  },
  {
    bug: "a retry block whose second try reuses the run's id as its key",
    says: /[-~]reserve \+reserve \+confirm/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: quantity,
        setup: () => {
          const shelf = new Ledger()
          const keyOf = (step: { key: string; runId: string }) => (buggy ? step.runId : step.key)
          const reserve = action("reserve", {
            run: (ctx: Quantity, step) => shelf.post(keyOf(step), "tea", -ctx.qty),
            undo: (_ctx, step) => shelf.void(keyOf(step)),
            cleanup: (_ctx, step) => shelf.void(keyOf(step)),
          })
          const flow = tx<Quantity>("order").retry((t) => t.step(reserve).step(confirm), {
            attempts: 2,
            delay: "1 hour",
          })
          return { flow, snapshot: () => shelf.total("tea") }
        },
        invariant: ({ input, outcome, after }) => outcome.status !== "committed" || after === -input.qty,
      }),
  },
  {
    bug: "a skipped line that keeps its packaging",
    says: /reserve" fails with Declined/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: basket,
        setup: () => {
          const shelf = new Ledger()
          const reserve = action("reserve", {
            run: (_ctx: {}, { key }) => shelf.post(key, "goods", -1),
            ...voids(shelf),
            errors: [Declined],
          })
          const box = takeOne(shelf, "box")
          const lines = (ctx: Basket) => ctx.skus
          const start = tx<Basket>("pack")
          const flow = buggy
            ? start.loop(lines, box).loop(lines, reserve, { continueOn: [Declined] })
            : start.loop(lines, (t) => t.step(box).step(reserve), { continueOn: [Declined] })
          return { flow, snapshot: shelf.snapshot }
        },
        invariant: ({ after }) => after["box"] === after["goods"],
      }),
  },
  {
    bug: "an undo that swallows its service's error and so is never retried",
    likelyStep: "reserve",
    says: /-reserve/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: quantity,
        setup: () => {
          const shelf = new Ledger()
          let locked = true
          const release = async (key: string) => {
            if (!locked) return shelf.void(key)
            locked = false
            throw new Error("The row is locked")
          }
          const reserve = action("reserve", {
            run: (ctx: Quantity, { key }) => shelf.post(key, "tea", -ctx.qty),
            undo: (_ctx, { key }) => (buggy ? release(key).catch(() => {}) : release(key)),
            cleanup: voids(shelf).cleanup,
          })
          return { flow: tx("order").step(reserve).step(confirm), snapshot: shelf.snapshot }
        },
      }),
  },
]
