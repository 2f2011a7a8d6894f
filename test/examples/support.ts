import { execFile } from "node:child_process"
import { promisify } from "node:util"
import type { Store } from "txgen/engine"
import { root } from "../support/package.js"
import { askRabbitmq, brokers } from "../support/transports.js"

/** Gives what an example printed, once it and the processes that it started have ended. */
export async function runExample(name: string, args: string[] = [], env: Record<string, string> = {}) {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--import", "tsx", `examples/${name}/main.ts`, ...args],
    { cwd: root, env: { ...process.env, ...env }, timeout: 100_000 },
  )
  return stdout
}

/** Deletes these queues of services from RabbitMQ, and those that an engine on `store` read their events from. */
export async function deleteQueues(queues: string[], store: Store, transactions: string[] = []) {
  const connection = await store.open({ create: false })
  await connection.close()
  const readers = [connection.id, ...transactions.map((name) => `starts.${name}`)]
  const names = queues.flatMap((queue) => [queue, ...readers.map((reader) => `${queue}.events.${reader}`)])
  await askRabbitmq(brokers.rabbitmq!, async (channel) => {
    for (const name of names) for (const each of [name, `${name}.dead`]) await channel.deleteQueue(each)
  })
}
