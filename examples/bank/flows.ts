import { Conflict, tx } from "txgen"
import { checkFunds, readBalance, writeBalance, writeIfUnchanged } from "./actions.js"
import type { Withdrawal } from "./rules.js"

/** Sound as a saga, and still wrong: two runs can read the same balance, and both pay out. */
export const unprotected = tx<Withdrawal>("unprotected").step(readBalance).step(checkFunds).pivot(writeBalance)

/** One run at a time in the whole bank. Keys hold within one process. */
export const oneLock = tx<Withdrawal>("oneLock", { exclusive: () => "bank" })
  .step(readBalance)
  .step(checkFunds)
  .pivot(writeBalance)

/** One run at a time for each account, so different accounts never wait for each other. */
export const perAccount = tx<Withdrawal>("perAccount", { exclusive: (input) => `account:${input.account}` })
  .step(readBalance)
  .step(checkFunds)
  .pivot(writeBalance)

/** Nobody waits: a run that lost the race starts again. The database decides, so this holds across processes. */
export const optimistic = tx<Withdrawal>("optimistic").retry(
  (t) => t.step(readBalance).step(checkFunds).step(writeIfUnchanged),
  { attempts: 50, on: [Conflict], delay: 2, jitter: true },
)

/** The version keeps processes apart. The queue spares the runs of one process from racing each other. */
export const optimisticWithQueues = tx<Withdrawal>("optimisticWithQueues", {
  exclusive: (input) => `account:${input.account}`,
}).step(optimistic)
