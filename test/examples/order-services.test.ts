import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { sqlite } from "txgen/sqlite"
import { expect, onTestFinished, test } from "vitest"
import { uniqueName } from "../support/stores.js"
import { brokers } from "../support/transports.js"
import { deleteQueues, runExample } from "./support.js"

const STORY = `
All is well
  done        createOrder
  done        verifyCustomer
  done        authorizeCard
  done        approveOrder
  outcome     committed

The customer is refused
  done        createOrder
  failed      verifyCustomer: customer-2 is blocked
  undone      createOrder
  outcome     rolledBack: CustomerRefused

The card is declined
  done        createOrder
  done        verifyCustomer
  failed      authorizeCard: card-1 does not cover 9000 cents
  undone      verifyCustomer
  undone      createOrder
  outcome     rolledBack: CardDeclined

What the services have
  orders      order 1 is approved
  orders      order 2 is rejected
  orders      order 3 is rejected
  accounting  card-1 has 7500 cents left
`

test("with no broker, it commits one order, rolls two back and exits", async () => {
  expect(await runExample("order-services")).toBe(STORY)
})

test.for(["rabbitmq", "kafka"] as const)(
  "on %s it does the same, with a process for each service",
  { timeout: 120_000 },
  async (broker, { skip }) => {
    const url = brokers[broker] ?? skip()
    const [prefix, folder] = [`${uniqueName()}.`, mkdtempSync(join(tmpdir(), "txgen-example-"))]
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
    if (broker === "rabbitmq") {
      const queues = ["orders", "customers", "accounting"].map((service) => prefix + service)
      onTestFinished(() => deleteQueues(queues, sqlite(join(folder, "orchestrator.db"))))
    }
    const printed = await runExample("order-services", [url, "--prefix", prefix, "--data", folder])
    const processes = /^\w+ runs in process (\d+)\n/gm
    expect(printed.replace(processes, "")).toBe(STORY)
    expect(new Set(Array.from(printed.matchAll(processes), ([, pid]) => pid)).size).toBe(3)
  },
)

test("a URL of no broker is refused", async () => {
  await expect(runExample("order-services", ["smtp://127.0.0.1"])).rejects.toThrow("must start with amqp://")
})
