import { Conflict, type Outcome } from "txgen"
import { Accounts } from "./accounts.js"
import { oneLock, optimistic, optimisticWithQueues, perAccount, unprotected } from "./flows.js"
import { AccountBusy, type Teller, type Withdrawal } from "./rules.js"
import type { Mode } from "./serve.js"

function tellerOf(flow: { safeRun(input: Withdrawal): Promise<Outcome<{ newBalance: number }>> }): Teller {
  return async (withdrawal) => {
    const outcome = await flow.safeRun(withdrawal)
    if (outcome.status === "committed") return outcome.context.newBalance
    // The money may have left, so this must not look like a refusal.
    if (outcome.status === "stuck") throw new Error(`Stuck at ${outcome.failedAt}`, { cause: outcome.unresolved })
    throw outcome.error instanceof Conflict ? new AccountBusy(outcome.error.message) : outcome.error
  }
}

export const modes = {
  unprotected: { processes: 1, teller: (accounts) => tellerOf(unprotected.provide(Accounts, accounts)) },
  "one-lock": { processes: 1, teller: (accounts) => tellerOf(oneLock.provide(Accounts, accounts)) },
  "per-account": { processes: 1, teller: (accounts) => tellerOf(perAccount.provide(Accounts, accounts)) },
  optimistic: { processes: 1, teller: (accounts) => tellerOf(optimistic.provide(Accounts, accounts)) },
  "two-processes": { processes: 2, teller: (accounts) => tellerOf(optimisticWithQueues.provide(Accounts, accounts)) },
} satisfies Record<string, Mode>

export type ModeName = keyof typeof modes
