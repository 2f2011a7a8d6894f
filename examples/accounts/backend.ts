import type { Db } from "mongodb"
import { command, type Handler } from "txgen/remote"
import { z } from "zod"

interface Account {
  _id: string
  name: string
  invoices: string[]
}

/** Keeps accounts. A stage is a command with its transaction's name, and is safe to repeat with the same key. */
export function backend(db: Db, queue: string): Handler[] {
  const accounts = db.collection<Account>("accounts")

  const createAccount = command("backend", "account.create", { queue, input: z.object({ name: z.string() }) })
  const removeAccount = (_: unknown, { key }: { key: string }): Promise<unknown> => accounts.deleteOne({ _id: key })

  const invoice = z.object({ accountId: z.string(), invoiceId: z.string() })
  const showInvoice = command("backend", "invoice.create", { queue, input: invoice })
  const hideInvoice = ({ accountId, invoiceId }: z.infer<typeof invoice>): Promise<unknown> =>
    accounts.updateOne({ _id: accountId }, { $pull: { invoices: invoiceId } })

  return [
    createAccount.handle({
      async run({ name }, { key }) {
        await accounts.updateOne({ _id: key }, { $setOnInsert: { name, invoices: [] } }, { upsert: true })
        return { accountId: key }
      },
      undo: removeAccount,
      cleanup: removeAccount,
    }),
    showInvoice.handle({
      async run({ accountId, invoiceId }) {
        const { matchedCount } = await accounts.updateOne({ _id: accountId }, { $addToSet: { invoices: invoiceId } })
        if (matchedCount === 0) throw new Error(`There is no account ${accountId}`)
      },
      // No stage follows this one, but it is undone all the same if its reply comes too late.
      undo: hideInvoice,
      cleanup: hideInvoice,
    }),
  ]
}
