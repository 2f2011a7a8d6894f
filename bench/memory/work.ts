import assert from "node:assert/strict"
import { perSecond } from "../harness/measure.js"

export interface Order {
  readonly id: number
  readonly declined: boolean
}

/** Runs the saga once, and gives the charge's id, or `undefined` if it rolled back. */
export type Saga = (order: Order) => Promise<number | undefined>

export class Declined extends Error {
  readonly _tag = "Declined"
}

let readyError: Declined | undefined
let calls = 0
let trace: string[] | undefined

function called(name: string, id: number): void {
  calls++
  trace?.push(`${name} ${id}`)
}

// Each step needs the result of the one before, and each undo its own step's, so that every contender has to pass data.
export async function createOrder({ id }: { id: number }): Promise<{ orderId: number }> {
  called("createOrder", id)
  return { orderId: id + 1 }
}

export async function reserveStock({ orderId }: { orderId: number }): Promise<{ holdId: number }> {
  called("reserveStock", orderId)
  return { holdId: orderId + 1 }
}

export async function bookCourier({ holdId }: { holdId: number }): Promise<{ bookingId: number }> {
  called("bookCourier", holdId)
  return { bookingId: holdId + 1 }
}

export async function chargeCard(charge: { bookingId: number; declined: boolean }): Promise<{ chargeId: number }> {
  called("chargeCard", charge.bookingId)
  if (charge.declined) throw readyError ?? new Declined("The card was declined")
  return { chargeId: charge.bookingId + 1 }
}

export async function rejectOrder({ orderId }: { orderId: number }): Promise<void> {
  called("rejectOrder", orderId)
}

export async function releaseStock({ holdId }: { holdId: number }): Promise<void> {
  called("releaseStock", holdId)
}

export async function cancelCourier({ bookingId }: { bookingId: number }): Promise<void> {
  called("cancelCourier", bookingId)
}

/** One way through the saga, and what a correct run of it does. */
export interface Path {
  readonly name: string
  readonly order: Order
  readonly calls: readonly string[]
  readonly result: number | undefined
  /** Thrown in place of a new error, whose stack trace costs more than most contenders do. */
  readonly error?: Declined
}

const steps = ["createOrder 0", "reserveStock 1", "bookCourier 2", "chargeCard 3"]
const undos = ["cancelCourier 3", "releaseStock 2", "rejectOrder 1"]

export const paths: readonly Path[] = [
  { name: "commit", order: { id: 0, declined: false }, calls: steps, result: 4 },
  { name: "rollback", order: { id: 0, declined: true }, calls: [...steps, ...undos], result: undefined },
  {
    name: "rollback, error reused",
    order: { id: 0, declined: true },
    calls: [...steps, ...undos],
    result: undefined,
    error: new Declined("The card was declined"),
  },
]

/** Throws unless a run makes exactly the path's calls, in order and with the right data, and gives its result. */
export async function verify(name: string, saga: Saga, path: Path): Promise<void> {
  readyError = path.error
  trace = []
  const result = await saga(path.order)
  assert.deepEqual({ name, calls: trace, result }, { name, calls: path.calls, result: path.result })
  trace = undefined
}

/** Runs the saga `count` times, and throws if any call was skipped or added. */
export async function repeat(saga: Saga, path: Path, count: number): Promise<void> {
  readyError = path.error
  calls = 0
  for (let run = 0; run < count; run++) await saga(path.order)
  assert.equal(calls, count * path.calls.length)
}

/** Keeps `width` runs in flight for a while, and gives how many ended each second. Throws if any went wrong. */
export async function ratePerSecond(saga: Saga, path: Path, width: number, milliseconds: number): Promise<number> {
  readyError = path.error
  calls = 0
  const job = async (): Promise<void> => assert.equal(await saga(path.order), path.result)
  const { count, rate } = await perSecond(job, width, milliseconds)
  assert.equal(calls, count * path.calls.length)
  return rate
}
