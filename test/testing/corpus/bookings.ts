import { Effect } from "effect"
import fc from "fast-check"
import { action, event, TimedOut, tx } from "txgen"
import { checkFlow } from "txgen/testing"
import { confirm, Ledger, type Planted, takeOne, voids } from "./world.js"

type Stay = { nights: number }
const stay = fc.record({ nights: fc.integer({ min: 1, max: 4 }) })
const paid = event<{ cents: number }>("paid")
const payments = fc.record({ cents: fc.integer({ min: 1, max: 500 }) })

export const bookings: Planted[] = [
  {
    bug: "a waiting list, joined after a time-out, that is never left",
    likelyStep: "joinWaitingList",
    says: /bookRoom" .* after its time-out/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: stay,
        setup: () => {
          const hotel = new Ledger()
          const run = (_ctx: {}, { key }: { key: string }) => hotel.post(key, "waiting", 1)
          const join = buggy ? action("joinWaitingList", { run }) : action("joinWaitingList", { run, ...voids(hotel) })
          const flow = tx<Stay>("stay")
            .recover((t) => t.timeout(takeOne(hotel, "bookRoom"), "10 seconds"), [TimedOut], join)
            .step(confirm)
          return { flow, snapshot: hotel.snapshot }
        },
      }),
  },
  {
    bug: "a last step with no undo, which only a cancellation shows",
    likelyStep: "holdSeat",
    says: /cancelled/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: stay,
        setup: () => {
          const airline = new Ledger()
          const { undo, cleanup } = voids(airline)
          const run = (_ctx: {}, { key }: { key: string }) => airline.post(key, "seats", -1)
          const hold = buggy ? action("holdSeat", { run, cleanup }) : action("holdSeat", { run, undo, cleanup })
          return { flow: tx<Stay>("coolingOff").step(hold).sleep("14 days"), snapshot: airline.snapshot }
        },
      }),
  },
  {
    bug: "a hold that is not released when the payment never comes",
    likelyStep: "holdRoom",
    says: /paid" never comes/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: stay,
        events: [[paid, payments]],
        setup: () => {
          const hotel = new Ledger()
          const hold = takeOne(hotel, "holdRoom")
          const start = tx<Stay>("stay").step(hold)
          const flow = buggy
            ? start.recover(
                (t) => t.wait(paid, { timeout: "2 days" }),
                [TimedOut],
                (t) => t.succ(),
              )
            : start.wait(paid, { timeout: "2 days" })
          return { flow, snapshot: hotel.snapshot }
        },
        invariant: ({ outcome }) => outcome.status !== "committed" || "cents" in outcome.context,
      }),
  },
  {
    bug: "a hold that lapses before a late payment",
    says: /"paid".*last moment/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: stay,
        events: [[paid, payments]],
        setup: () => {
          const hotel = new Ledger()
          const now = Effect.clockWith((clock) => clock.currentTimeMillis)
          const hours = buggy ? 24 : 72
          const flow = tx<Stay>("stay")
            .step("quote", () => Effect.map(now, (millis) => ({ lapses: millis + hours * 3_600_000 })))
            .wait(paid, { timeout: "2 days" })
            .step(
              "book",
              (ctx, { key }) => Effect.map(now, (millis) => hotel.post(key, "rooms", millis < ctx.lapses ? -1 : 0)),
              voids(hotel),
            )
          return { flow, snapshot: () => hotel.total("rooms") }
        },
        invariant: ({ outcome, after }) => outcome.status !== "committed" || after === -1,
      }),
  },
  {
    bug: "an empty undo on the last step, which only a reply after its time-out shows",
    likelyStep: "bookCar",
    says: /"bookCar" .* after its time-out/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: stay,
        setup: () => {
          const cars = new Ledger()
          const bookCar = action("bookCar", {
            run: async (_ctx: {}, { key }) => cars.post(key, "cars", -1),
            undo: (_ctx, { key }) => (buggy ? undefined : cars.void(key)),
            cleanup: voids(cars).cleanup,
            timeout: "5 seconds",
          })
          return { flow: tx<Stay>("rental").step(bookCar), snapshot: cars.snapshot }
        },
      }),
  },
  {
    bug: "a concurrent branch whose undo always throws",
    likelyStep: "bookHotel",
    says: /stuck/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: stay,
        setup: () => {
          const agency = new Ledger()
          const references = new Map<string, string>()
          const bookHotel = action("bookHotel", {
            run: async (ctx: Stay, { key }) => {
              agency.post(key, "nights", -ctx.nights)
              references.set("H1", key)
              return { reference: "H1" }
            },
            undo: async (ctx) => {
              const key = references.get(buggy ? ctx.reference.toLowerCase() : ctx.reference)
              if (key === undefined) throw new Error("No such booking")
              agency.void(key)
            },
            cleanup: voids(agency).cleanup,
          })
          const flow = tx<Stay>("trip").concurrent(takeOne(agency, "bookFlight"), bookHotel).pivot(confirm)
          return { flow, snapshot: agency.snapshot }
        },
      }),
  },
  {
    bug: "an optional extra for long stays that is undone for one night only",
    likelyStep: "addBreakfast",
    says: /input: +\{ nights: 3 \}/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: stay,
        setup: () => {
          const hotel = new Ledger()
          const addBreakfast = action("addBreakfast", {
            run: (ctx: Stay, { key }) => hotel.post(key, "breakfasts", ctx.nights),
            undo: (ctx, { undoKey }) => hotel.post(undoKey, "breakfasts", buggy ? -1 : -ctx.nights),
            cleanup: voids(hotel).cleanup,
          })
          const flow = tx<Stay>("stay")
            .optional((ctx) => ctx.nights > 2, addBreakfast)
            .step(takeOne(hotel, "bookRoom"))
          return { flow, snapshot: hotel.snapshot }
        },
      }),
  },
]
