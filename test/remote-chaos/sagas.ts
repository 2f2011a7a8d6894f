import { setTimeout } from "node:timers/promises"
import { tx } from "txgen"
import { command, remote, type RemoteOptions } from "txgen/remote"
import type { Call, Order, Service } from "./orders.js"

class Refused extends Error {}

type Context = { order: Order }

const commandOf = (prefix: string, service: Service) => command(`${prefix}_${service}`, service, { errors: [Refused] })

export function flowsOf(prefix: string) {
  // So long that a lost message is a lost run, and no time-out hides it.
  const at = (service: Service, options: RemoteOptions = { timeout: "1 hour" }) =>
    remote(commandOf(prefix, service), options)
  // So short that undos and later attempts overtake commands.
  const hasty = { timeout: 250, retry: { attempts: 2 } }
  const [stock, bank, ship] = [at("stock"), at("bank"), at("ship")]
  return {
    plain: tx<Context>("plain").step(stock).step(bank).step(ship),
    concurrent: tx<Context>("concurrent").step(stock).concurrent(bank, ship),
    hasty: tx<Context>("hasty").step(at("stock", hasty)).step(at("bank", hasty)).step(at("ship", hasty)),
    bankPivot: tx<Context>("bankPivot")
      .step(stock)
      .step(ship)
      .pivot(at("bank", { timeout: 1_000 })),
    stockPivot: tx<Context>("stockPivot").step(bank).pivot(stock).step(ship),
  }
}

export interface World {
  /** The bank's table. */
  entries: string
  note: (call: Call) => void
  dieOnce: (run: string) => void
}

export function handlerOf(prefix: string, service: Service, { entries, note, dieOnce }: World) {
  const transactional = service === "bank"
  const perform =
    (given: "run" | "undo" | "cleanup") =>
    async ({ order }, { key, db }) => {
      const phase = given === "run" && order.failAt === service ? "refused" : given
      note({ type: "call", run: order.id, service, phase, key })
      // It has no key, and is written even before a refusal: only the transaction keeps the bank right.
      if (transactional) await db.query(`INSERT INTO ${entries} VALUES ($1, $2)`, [order.id, given === "run" ? 1 : -1])
      if (order.killAt === `${given} ${service}`) dieOnce(order.id)
      await setTimeout(order.work)
      if (phase === "refused") throw new Refused(`${service} refused`)
      return { [service]: key }
    }
  return commandOf(prefix, service).handle({
    run: perform("run"),
    undo: perform("undo"),
    cleanup: transactional ? undefined : perform("cleanup"),
    transactional,
  })
}
