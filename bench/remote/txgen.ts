import { tx } from "txgen"
import { createEngine } from "txgen/engine"
import { postgres } from "txgen/postgres"
import { rabbitmq } from "txgen/rabbitmq"
import { command, createWorker, remote } from "txgen/remote"
import { z } from "zod"
import type { Contender } from "./work.js"

const counted = z.object({ count: z.number() })
const commandOf = (service: string) => command(service, "add", { input: counted, output: counted })

export const txgen: Contender = {
  async answer({ broker, service, database }) {
    const handler = commandOf(service).handle({ run: ({ count }) => ({ count: count + 1 }) })
    await createWorker({ transport: rabbitmq(broker), store: postgres(database), handlers: [handler] })
  },

  async ask({ broker, service, database }) {
    const add = remote(commandOf(service))
    const flow = tx<{ count: number }>("counting").step(add).step(add).step(add).step(add)
    const store = postgres(database)
    const engine = await createEngine({ flows: [flow], store, transport: rabbitmq(broker) })
    const connection = await store.open({ create: false })
    await connection.close()
    return {
      saga: async () => (await engine.run(flow, { count: 0 })).count,
      queues: [service, `${service}.events.${connection.id}`],
    }
  },
}
