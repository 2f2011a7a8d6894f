import type { Db } from "mongodb"
import { command, type Handler } from "txgen/remote"
import { z } from "zod"

const CURRENCIES = ["EUR", "USD"]

/** Keeps customers and invoices. An invoice is never deleted: its undo makes it void. */
export function billing(db: Db, queue: string): Handler[] {
  const customers = db.collection<{ _id: string; currency: string }>("customers")
  const invoices = db.collection<{ _id: string; accountId: string; cents: number; status: string }>("invoices")

  const customer = z.object({ accountId: z.string(), currency: z.string() })
  const createCustomer = command("billing", "account.create", { queue, input: customer })
  const removeCustomer = ({ accountId }: z.infer<typeof customer>): Promise<unknown> =>
    customers.deleteOne({ _id: accountId })

  const invoice = z.object({ accountId: z.string(), cents: z.int().positive() })
  const issueInvoice = command("billing", "invoice.create", { queue, input: invoice })
  const voidInvoice = (_: unknown, { key }: { key: string }): Promise<unknown> =>
    invoices.updateOne({ _id: key }, { $set: { status: "void" } })

  return [
    createCustomer.handle({
      async run({ accountId, currency }) {
        if (!CURRENCIES.includes(currency)) throw new Error(`Cannot bill in ${currency}`)
        await customers.updateOne({ _id: accountId }, { $set: { currency } }, { upsert: true })
      },
      undo: removeCustomer,
      cleanup: removeCustomer,
    }),
    issueInvoice.handle({
      async run({ accountId, cents }, { key }) {
        await invoices.updateOne({ _id: key }, { $setOnInsert: { accountId, cents, status: "open" } }, { upsert: true })
        return { invoiceId: key }
      },
      undo: voidInvoice,
      cleanup: voidInvoice,
    }),
  ]
}
