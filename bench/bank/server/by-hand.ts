import { randomUUID } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import type { Accounts } from "../../../examples/bank/accounts.js"
import type { ModeName } from "../../../examples/bank/modes.js"
import { AccountBusy, balanceAfter, type Teller, type Withdrawal } from "../../../examples/bank/rules.js"
import type { Mode } from "../../../examples/bank/serve.js"

function plain(accounts: Accounts): Teller {
  return async (withdrawal) => {
    const { balance } = await accounts.read(withdrawal.account)
    const newBalance = balanceAfter(withdrawal, balance)
    await accounts.write(withdrawal.account, newBalance)
    return newBalance
  }
}

function optimistic(accounts: Accounts): Teller {
  return async (withdrawal) => {
    const { account, cents } = withdrawal
    for (let attempt = 1; ; attempt++) {
      const { balance, version } = await accounts.read(account)
      const newBalance = balanceAfter(withdrawal, balance)
      if (await accounts.writeIfUnchanged(randomUUID(), { account, cents, version, newBalance })) return newBalance
      if (attempt === 50) throw new AccountBusy(`Account ${account} keeps changing`)
      await sleep(Math.random() * 2)
    }
  }
}

/** A promise-chain lock: each withdrawal waits for the last one with its key. */
function locked(keyOf: (withdrawal: Withdrawal) => string, teller: Teller): Teller {
  const tails = new Map<string, Promise<void>>()
  return (withdrawal) => {
    const key = keyOf(withdrawal)
    const release = (): void => {
      if (tails.get(key) === tail) tails.delete(key)
    }
    const paid = tails.get(key)?.then(() => teller(withdrawal)) ?? teller(withdrawal)
    const tail = paid.then(release, release)
    tails.set(key, tail)
    return paid
  }
}

/** The example's modes without txgen. */
export const modes: Record<ModeName, Mode> = {
  unprotected: { processes: 1, teller: plain },
  "one-lock": { processes: 1, teller: (accounts) => locked(() => "bank", plain(accounts)) },
  "per-account": { processes: 1, teller: (accounts) => locked(({ account }) => account, plain(accounts)) },
  optimistic: { processes: 1, teller: optimistic },
  "two-processes": { processes: 2, teller: (accounts) => locked(({ account }) => account, optimistic(accounts)) },
}
