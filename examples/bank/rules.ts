export const accountIds = Array.from({ length: 100 }, (_, index) => `${index + 1}`)
export const openingCents = 100_000
export const withdrawalCents = 5000

export interface Withdrawal {
  account: string
  cents: number
}

/** Pays a withdrawal out, and gives the balance that is left. */
export type Teller = (withdrawal: Withdrawal) => Promise<number>

export class NoSuchAccount extends Error {
  readonly _tag = "NoSuchAccount"
}

export class InsufficientFunds extends Error {
  readonly _tag = "InsufficientFunds"
}

/** Other withdrawals got in first on every attempt. Nothing was paid. */
export class AccountBusy extends Error {
  readonly _tag = "AccountBusy"
}

export function balanceAfter({ account, cents }: Withdrawal, balance: number): number {
  if (balance < cents) throw new InsufficientFunds(`Account ${account} has ${balance} cents, and ${cents} are needed`)
  return balance - cents
}
