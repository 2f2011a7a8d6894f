import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { connect } from "amqplib"
import { MongoClient } from "mongodb"
import { mongodb } from "txgen/mongodb"
import { rabbitmq } from "txgen/rabbitmq"
import { createWorker } from "txgen/remote"
import { print } from "../print.js"
import { backend } from "./backend.js"
import { billing } from "./billing.js"
import { openNoticeBoard } from "./notices.js"

const {
  RABBITMQ_URL = "amqp://localhost:5672",
  MONGODB_URL = "mongodb://localhost:27017/txgen_accounts",
  QUEUE_PREFIX = "example.",
} = process.env

const client = await MongoClient.connect(MONGODB_URL)
const db = client.db()
const workers = await Promise.all(
  [backend(db, `${QUEUE_PREFIX}backend`), billing(db, `${QUEUE_PREFIX}billing`)].map((handlers) =>
    createWorker({ transport: rabbitmq(RABBITMQ_URL), store: mongodb(MONGODB_URL), handlers }),
  ),
)
const board = await openNoticeBoard()

// Where txgen is installed, this is `npx txgen serve txgen.yaml`.
const txgen = join(import.meta.dirname, "../../bin/txgen.ts")
const orchestrator = spawn(
  process.execPath,
  [...process.execArgv, txgen, "serve", join(import.meta.dirname, "txgen.yaml")],
  { env: { ...process.env, RABBITMQ_URL, MONGODB_URL, QUEUE_PREFIX, NOTICE_URL: board.url }, stdio: "inherit" },
)
orchestrator.once("exit", (code) => code === 0 || process.exit(1))
process.once("exit", () => orchestrator.kill())
process.once("SIGTERM", () => process.exit(1))

const broker = await connect(RABBITMQ_URL)
const channel = await broker.createConfirmChannel()

/** What a service does to start a transaction: it sends a plain message to its own queue, with no help from txgen. */
async function start(service: string, type: string, body: object): Promise<void> {
  const correlationId = crypto.randomUUID()
  const json = JSON.stringify(body)
  channel.sendToQueue(QUEUE_PREFIX + service, Buffer.from(json), { type, correlationId, persistent: true })
  const [notice] = await Promise.all([board.next(correlationId), channel.waitForConfirms()])
  console.log(`\n${service} started ${type} ${json}`)
  print("notice", notice)
}

const accounts = db.collection("accounts")
await start("backend", "account.create", { name: "Euro shop", currency: "EUR" })
await start("backend", "account.create", { name: "Gold shop", currency: "XAU" })
const account = await accounts.findOne({ name: "Euro shop" })
await start("billing", "invoice.create", { accountId: account?._id, cents: 4900 })
await start("billing", "invoice.create", { accountId: "none", cents: 1500 })

console.log("\nWhat the services have")
for await (const { name, invoices } of accounts.find()) print("account", `${name}, invoices: ${invoices.length}`)
for await (const { currency } of db.collection("customers").find()) print("customer", `pays in ${currency}`)
for await (const { cents, status } of db.collection("invoices").find()) print("invoice", `${cents} cents, ${status}`)

orchestrator.kill()
await once(orchestrator, "exit")
await Promise.all(workers.map((worker) => worker.close()))
await Promise.all([broker.close(), client.close()])
board.close()
