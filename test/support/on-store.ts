// Starts the runs of the conformance tests on the store that TXGEN_TEST_STORE names.
import { createEngine } from "txgen/engine"
import { afterAll } from "vitest"
import { FlowValue } from "../../src/builder/flow.js"
import { inRealTime } from "./clock.js"
import { storeKinds } from "./stores.js"

const fresh = await storeKinds.find(({ name }) => name === process.env.TXGEN_TEST_STORE).fresh()
const connection = await fresh.store.open({ create: true })

afterAll(async () => {
  await connection.close()
  await fresh.drop()
})

/** Mail is work too, until its run has taken it. */
const unread = new Map()

const calls = Object.fromEntries(
  ["join", "renew", "reap", "write", "claim", "post", "lock", "unlock", "read", "mail", "list"].map((name) => [
    name,
    (...args) => inRealTime(connection[name](...args)),
  ]),
)

const watched = {
  ...calls,
  post(run, mail) {
    void inRealTime(new Promise((taken) => unread.set(mail.id, taken)))
    return calls.post(run, mail)
  },
  write(engine, writes) {
    for (const id of writes.flatMap(({ taken = [] }) => taken)) unread.get(id)?.()
    return calls.write(engine, writes)
  },
  close: async () => {},
}

const store = { lanes: fresh.store.lanes, open: async () => watched }
let engines = new Map()
let count = 0

/** The tests make flows as they go, so each gets an engine, and a version that no other engine has. */
async function engineFor(flow) {
  const definition = FlowValue.definitionOf(flow)
  const named = new FlowValue({ ...definition, name: definition.name ?? "unnamed", version: ++count })
  return { named, engine: await createEngine({ flows: [named], store, lease: 2000 }) }
}

let previous = Promise.resolve()

export function start(flow, input, options) {
  if (!engines.has(flow)) engines.set(flow, engineFor(flow))
  const opening = engines.get(flow)
  // One at a time, so that they arrive in the order of the calls.
  const starting = previous.then(async () => {
    const { named, engine } = await opening
    const handle = await engine.start(named, input, options)
    return {
      id: handle.id,
      outcome: handle.outcome,
      untilPaused: () => handle.untilPaused(),
      send: (...args) => inRealTime(handle.send(...args)),
      cancel: () => inRealTime(handle.cancel()),
    }
  })
  previous = starting.catch(() => {})
  return inRealTime(starting)
}

export async function closeEngines() {
  const all = await Promise.all(engines.values())
  engines = new Map()
  await Promise.all(all.map(({ engine }) => engine.close()))
  for (const taken of unread.values()) taken()
  unread.clear()
  await connection.prune(Number.MAX_SAFE_INTEGER, 1_000_000)
}
