import { expect, onTestFinished, test } from "vitest"
import { freshMongodb, servers, uniqueName } from "../support/stores.js"
import { brokers } from "../support/transports.js"
import { deleteQueues, runExample } from "./support.js"

test.runIf(brokers.rabbitmq && servers.mongodb)(
  "plain messages start the transactions of the YAML file, failures are undone, and each posts a notice",
  { timeout: 120_000 },
  async () => {
    const { url, store, drop } = await freshMongodb()
    const prefix = `${uniqueName()}.`
    onTestFinished(drop)
    onTestFinished(() =>
      deleteQueues([`${prefix}backend`, `${prefix}billing`], store, ["account.create", "invoice.create"]),
    )
    const env = { RABBITMQ_URL: brokers.rabbitmq!, MONGODB_URL: url, QUEUE_PREFIX: prefix }
    const printed = await runExample("accounts", [], env)
    expect(printed.split("\n").filter((line) => line.startsWith("  "))).toEqual([
      "  notice      account.create committed",
      "  notice      account.create rolledBack at billing: Cannot bill in XAU",
      "  notice      invoice.create committed",
      "  notice      invoice.create rolledBack at backend: There is no account none",
      "  account     Euro shop, invoices: 1",
      "  customer    pays in EUR",
      "  invoice     4900 cents, open",
      "  invoice     1500 cents, void",
    ])
  },
)
