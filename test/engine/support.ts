import { action } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { onTestFinished, vi } from "vitest"
import { Declined } from "../support/errors.js"

export const never = () => new Promise(() => {})

export const until = (holds) => vi.waitUntil(holds, { timeout: 20_000, interval: 5 })

/**
 * Engines on one store. Each can be crashed, or cut off from the store for a while. `line.tamper[name](pass)` decides
 * what becomes of its calls of that name.
 */
export async function site(kind?) {
  const { store, drop } = kind ? await kind.fresh() : { store: memoryStore(), drop: async () => {} }
  const direct = await store.open({ create: true })
  const stops = []
  onTestFinished(async () => {
    await Promise.all(stops.map((stop) => stop()))
    await direct.close()
    await drop()
  })

  async function open(flows, options = {}, create = createEngine) {
    const line = { state: "up", engine: undefined, calls: [], inFlight: new Set(), tamper: {} }
    const connection = await store.open({ create: true })
    const call =
      (name, target = connection) =>
      async (...args) => {
        if (name === "join") line.engine = args[0].id
        line.calls.push(name)
        if (line.state === "dead") return never()
        if (line.state === "away") throw new Error("the store is away")
        const pass = () => target[name](...args)
        const answer = line.tamper[name]?.(pass) ?? pass()
        line.inFlight.add(answer)
        await answer.finally(() => line.inFlight.delete(answer))
        return line.state === "dead" ? never() : answer
      }
    const records = Object.fromEntries(
      ["take", "save", "transact", "prune"]
        .filter((name) => connection.records[name])
        .map((name) => [name, call(name, connection.records)]),
    )
    const wrapped = new Proxy(
      { id: connection.id, records },
      { get: (own, name) => (name === "then" ? undefined : (own[name] ?? call(name))) },
    )
    const engine = await create({
      ...(flows && { flows }),
      store: { lanes: store.lanes, open: async () => wrapped },
      ...options,
    })
    const expire = async () => {
      await direct.renew(line.engine, 0)
      await direct.reap()
    }
    const crash = async () => {
      if (line.state === "dead") return
      line.state = "dead"
      await Promise.allSettled(line.inFlight)
      await expire()
      await connection.close()
    }
    stops.push(() => (line.calls.includes("close") ? undefined : crash()))
    return Object.assign(engine, { line, crash, expire })
  }

  return { open, direct }
}

/** Actions that write a trace. `does(name, ...)` scripts the coming calls of one; `-name` is its undo. */
export function world() {
  const log = []
  const scripts = new Map()
  const seen = []
  const play = (label, mark) => async (ctx, step) => {
    seen.push({ label, ctx, key: step.key, attempt: step.attempt })
    const script = scripts.get(label)?.shift()
    try {
      const result = await (typeof script === "function" ? script(ctx, step) : script)
      if (result instanceof Error) throw result
      log.push(mark)
      return result
    } catch (error) {
      log.push(`!${label}`)
      throw error
    }
  }
  return {
    play,
    trace: () => log.join(" "),
    calls: (label) => seen.filter((call) => call.label === label),
    does: (label, ...steps) => scripts.set(label, steps),
    step: (name, { undo = true, cleanup = false, ...options } = {}) =>
      action(name, {
        run: play(name, `+${name}`),
        ...(undo && { undo: play(`-${name}`, `-${name}`) }),
        ...(cleanup && { cleanup: play(`~${name}`, `~${name}`) }),
        errors: [Declined],
        undoRetry: { attempts: 1 },
        ...options,
      }),
  }
}

export const outcomeOf = async (engine, id = "r") => (await engine.get(id)).outcome

export const statusOf = async (engine, id = "r") =>
  (await engine.list({ limit: 10_000 })).find((run) => run.id === id)?.status

export const isReleased = async (direct, id = "r") =>
  (await direct.list({ ids: [id], limit: 1 }))[0].owner === undefined
