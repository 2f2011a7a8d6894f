// The program of each child process: an engine that does as the test asks, and notes in the ledger what it sees.
import { RunEnded } from "txgen"
import { cluster } from "txgen/cluster"
import { createEngine, type Resolution, type StoreConnection, type Write } from "txgen/engine"
import { storeAt } from "../../src/stores/address.js"
import { serve, statusesIn } from "./child.js"
import { approved, flowsOn } from "./flows.js"
import { ledgerWriter, receiptsIn } from "./ledger.js"
import type { Order } from "./orders.js"

const [ledger, url, mode] = process.argv.slice(2) as [string, string, string]
const note = ledgerWriter(ledger)
const lastWrites = new Map<string, { engine: string; page: number }>()
const toLose: string[] = []

function failed(error: Error): never {
  note({ type: "storeFailed", message: error.message })
  throw error
}

function loseAnswer(isOf: (kind: string) => boolean) {
  if (toLose.length === 0 || !isOf(toLose[0]!)) return
  note({ type: "answerLost", of: toLose.shift()! })
  throw new Error("The answer was lost")
}

const kindOf = ({ page, state }: Write) =>
  page === 0 ? "start" : state?.status === "committed" || state?.status === "rolledBack" ? "end" : "step"

function watched(connection: StoreConnection) {
  const write = connection.write.bind(connection)
  const claim = connection.claim.bind(connection)
  connection.write = async (engine, writes) => {
    const at = Date.now()
    for (const { run, page } of writes) lastWrites.set(run, { engine, page })
    const refused = await write(engine, writes).catch(failed)
    const stored = writes.filter(({ run }) => refused?.includes(run) === false)
    note(
      ...stored.map(({ run, page, text }) => ({
        type: "stored" as const,
        run,
        engine,
        page,
        at,
        receipts: receiptsIn(text),
      })),
    )
    loseAnswer((kind) => stored.some((write) => kindOf(write) === kind))
    return refused
  }
  connection.claim = async (...args) => {
    const answer = await claim(...args).catch(failed)
    loseAnswer((kind) => kind === "claim" && Boolean(answer?.claimed.length))
    return answer
  }
  return connection
}

process.on("disconnect", () => process.exit())

const store = await storeAt(url)
const flows = flowsOn((call) => note({ ...call, ...lastWrites.get(call.run)! }))
const engine = await createEngine({
  flows: Object.values(flows),
  store: { lanes: store.lanes, open: async (options) => watched(await store.open(options)) },
  ...(mode === "cluster" ? { placement: cluster() } : { lease: Number(mode) }),
  onEnd({ id }, outcome) {
    const unresolved = (outcome.status === "stuck" ? outcome.unresolved : []).map(({ step, reason, error }) => ({
      step,
      reason,
      message: (error as Error).message,
    }))
    note({ type: "ended", run: id, status: outcome.status, unresolved })
  },
})

const requests = {
  start: (order: Order) =>
    engine.start(flows[order.flow] as typeof flows.nap, { order }, { id: order.id }).then(() => {}),
  approve: (id: string) =>
    engine.send(id, approved, undefined, { id: "approval" }).catch((error: unknown) => {
      if (!(error instanceof RunEnded)) throw error
    }),
  retry: (id: string) => engine.retry(id).then(() => {}),
  resolve: (id: string, step: string, as: Resolution["as"]) => engine.resolve(id, step, { as }).then(() => {}),
  lose: async (kinds: string[]) => void toLose.push(...kinds),
  close: () => engine.close(),
  statuses: () => statusesIn(engine),
}

export type Requests = typeof requests

serve(requests)
