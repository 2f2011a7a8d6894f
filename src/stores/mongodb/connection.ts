import type { Mail, StoreConnection } from "../../engine/store.js"
import { CALL_MILLIS, LONG_CALL_MILLIS, renewalMillis, transferMillis, within } from "../deadlines.js"
import { limitedTo } from "../limiting.js"
import { insertWithBodies, textOf } from "./bodies.js"
import type { Collections } from "./collections.js"
import { lock, unlock } from "./locking.js"
import { claim, join, reap, renew } from "./owning.js"
import { prune } from "./pruning.js"
import { list, mailOf, read } from "./reading.js"
import { forget, save, take } from "./records.js"
import { write } from "./writing.js"

/** Each call uses up to two connections, so this leaves most of the driver's default 100 free for `renew`. */
const CALLS_AT_ONCE = 16

const long = (): number => LONG_CALL_MILLIS

const toSend = (_: string, items: readonly { readonly text?: string | undefined }[]): number =>
  transferMillis(items.reduce((sum, { text = "" }) => sum + text.length, 0))

export function connectionTo(id: string, store: Collections, closeClient: () => Promise<void>): StoreConnection {
  const limited = limitedTo(CALLS_AT_ONCE)
  let isClosed = false

  async function timed<Result>(millis: number, call: () => Promise<Result>): Promise<Result> {
    // The driver would connect again by itself.
    if (isClosed) throw new Error("The MongoDB store is closed.")
    return within(millis, "MongoDB", call())
  }

  function inTurn<Args extends unknown[], Result>(
    call: (store: Collections, ...args: Args) => Promise<Result>,
    millis: (...args: NoInfer<Args>) => number = () => CALL_MILLIS,
  ) {
    return (...args: Args): Promise<Result> => limited(() => timed(millis(...args), () => call(store, ...args)))
  }

  return {
    id,
    records: {
      take: inTurn(take, (...args) => Math.max(long(), toSend(...args))),
      save: inTurn(save, toSend),
      prune: inTurn(forget, long),
    },
    join: inTurn(join),
    renew: (engine, millis) => timed(renewalMillis(millis), () => renew(store, engine, millis)),
    reap: inTurn(reap, long),
    write: inTurn(write, toSend),
    claim: inTurn(claim),
    post: inTurn(
      async (_, run: string, { id, text }: Mail) => {
        await insertWithBodies(store, store.mail, [{ run, id, at: store.serverTime, text }])
      },
      (_, { text }) => transferMillis(text.length),
    ),
    lock: inTurn(lock),
    unlock: inTurn(unlock),
    read: inTurn(read, long),
    mail: inTurn(mailOf, long),
    list: inTurn(list),
    plan: inTurn(async (_, hash) => {
      const plan = await store.plans.findOne({ _id: hash })
      return plan === null ? undefined : textOf(store, plan)
    }),
    prune: inTurn(prune, long),
    close: async () => {
      isClosed = true
      await closeClient()
    },
  }
}
