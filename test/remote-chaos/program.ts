// The program of each child process: a replica of the orchestrator, or a worker of each of the three services.
import { existsSync, writeFileSync } from "node:fs"
import { createEngine } from "txgen/engine"
import { createWorker } from "txgen/remote"
import { storeAt } from "../../src/stores/address.js"
import { transportAt } from "../../src/transports/address.js"
import { serve, statusesIn } from "../chaos/child.js"
import { ledgerWriter } from "../chaos/ledger.js"
import { mischievous } from "./mischief.js"
import { type Note, type Order, type Service, SERVICES } from "./orders.js"
import { flowsOf, handlerOf } from "./sagas.js"

export interface Site {
  broker: string
  /** Of the services' names. */
  prefix: string
  stores: Record<Service | "orchestrator", string>
  entries: string
}

const lease = 3_000
const [ledger, site, role] = process.argv.slice(2) as [string, string, "orchestrator" | "worker"]
const { broker, prefix, stores, entries }: Site = JSON.parse(site)
const note = ledgerWriter<Note>(ledger)

process.on("disconnect", () => process.exit())

const transport = mischievous(await transportAt(broker), note)

async function orchestrator() {
  const flows = flowsOf(prefix)
  const engine = await createEngine({
    flows: Object.values(flows),
    store: await storeAt(stores.orchestrator),
    transport,
    lease,
    onEnd({ id }, outcome) {
      const ended = { type: "ended", run: id, status: outcome.status } as const
      if (outcome.status === "committed") return note({ ...ended, receipts: outcome.context })
      const unresolved = (outcome.status === "stuck" ? outcome.unresolved : []).map(({ step, reason, error }) => ({
        step,
        reason,
        message: (error as Error).message,
      }))
      note({ ...ended, error: (outcome.error as Error).constructor.name, unresolved })
    },
  })
  return {
    start: (order: Order) => engine.start(flows[order.flow], { order }, { id: order.id }).then(() => {}),
    resolveAbsent: (id: string, step: string) => engine.resolve(id, step, { as: "absent" }).then(() => {}),
    statuses: () => statusesIn(engine),
    close: () => engine.close(),
  }
}

function dieOnce(run: string) {
  const mark = `${ledger}.${run}`
  if (existsSync(mark)) return
  writeFileSync(mark, "")
  process.kill(process.pid, "SIGKILL")
}

async function worker() {
  const open = async (service: Service) => {
    const handlers = [handlerOf(prefix, service, { entries, note, dieOnce })]
    return createWorker({ transport, store: await storeAt(stores[service]), handlers, lease })
  }
  const workers = await Promise.all(SERVICES.map(open))
  return { close: () => Promise.all(workers.map((each) => each.close())) }
}

export type Requests = Awaited<ReturnType<typeof orchestrator>>

serve(await { orchestrator, worker }[role]())
