import { action, Conflict } from "txgen"
import { Accounts, type VersionedWithdrawal } from "./accounts.js"
import { balanceAfter, InsufficientFunds, NoSuchAccount } from "./rules.js"

export const readBalance = action("readBalance", {
  uses: { accounts: Accounts },
  run: (ctx: { account: string }, { accounts }) => accounts.read(ctx.account),
  errors: [NoSuchAccount],
})

export const checkFunds = action("checkFunds", {
  run: async (ctx: { account: string; cents: number; balance: number }) => ({
    newBalance: balanceAfter(ctx, ctx.balance),
  }),
  errors: [InsufficientFunds],
})

export const writeBalance = action("writeBalance", {
  uses: { accounts: Accounts },
  run: (ctx: { account: string; newBalance: number }, { accounts }) => accounts.write(ctx.account, ctx.newBalance),
  errors: [NoSuchAccount],
})

// A pivot cannot be inside a retry block, so this write can be taken back instead.
export const writeIfUnchanged = action("writeIfUnchanged", {
  uses: { accounts: Accounts },
  run: async (ctx: VersionedWithdrawal, { accounts, key }) => {
    if (!(await accounts.writeIfUnchanged(key, ctx))) throw new Conflict(`Account ${ctx.account} keeps changing`)
  },
  undo: (ctx, { accounts, key }) => accounts.refund(key, ctx),
  cleanup: (ctx, { accounts, key }) => accounts.refund(key, ctx),
  errors: [Conflict],
})
