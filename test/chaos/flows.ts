import { setTimeout } from "node:timers/promises"
import { action, event, tx } from "txgen"
import { type Call, receiptsIn } from "./ledger.js"
import type { Order } from "./orders.js"

class Refused extends Error {
  readonly _tag = "Refused"
}

export const approved = event("approved")

type Context = { order: Order }

export function flowsOn(record: (call: Omit<Call, "engine" | "page">) => void) {
  let count = 0

  async function call(phase: Call["phase"], step: string, context: Context, key: string) {
    const { id, work, failAt, killAt } = context.order
    const receipt = `receipt-${process.pid}-${count++}`
    record({ type: "call", run: id, phase, step, key, receipt, saw: receiptsIn(JSON.stringify(context)) })
    await setTimeout(work)
    if (phase === "run" && killAt === step) process.kill(process.pid, "SIGKILL")
    if (phase === "run" && failAt === step) throw new Refused(`${step} was refused`)
    return receipt
  }

  const forward =
    <Name extends string>(name: Name) =>
    async (context: Context, { key }: { key: string }) =>
      ({ [name]: await call("run", name, context, key) }) as Record<Name, string>
  const backward =
    (phase: Call["phase"], name: string) =>
    async (context: Context, { key }: { key: string }) => {
      await call(phase, name, context, key)
    }
  const optionsOf = <Name extends string>(name: Name) => ({
    run: forward(name),
    undo: backward("undo", name),
    cleanup: backward("cleanup", name),
    errors: [Refused],
  })

  const a = action("a", optionsOf("a"))
  const b = action("b", optionsOf("b"))
  const c = action("c", optionsOf("c"))
  const d = action("d", optionsOf("d"))
  const e = action("e", optionsOf("e"))
  const pay = action("pay", { run: forward("pay"), errors: [Refused] })

  return {
    plain: tx<Context>("plain").step(a).step(b).step(c).step(d),
    pivot: tx<Context>("pivot").step(a).step(b).pivot(pay).step(c),
    exclusive: tx<Context>("exclusive", { exclusive: ({ order }) => order.keys })
      .step(a)
      .step(b)
      .step(c),
    concurrent: tx<Context>("concurrent")
      .step(a)
      .concurrent((t) => t.step(b).step(c), d)
      .step(e),
    approval: tx<Context>("approval")
      .step(a)
      .optional(
        ({ order }) => order.failAt === "wait",
        (t) => t.wait(approved, { timeout: 50 }),
        (t) => t.wait(approved),
      )
      .step(b),
    nap: tx<Context>("nap")
      .step(a)
      .sleep(({ order }) => order.pause)
      .step(b),
    generator: tx<Context>("generator").gen(function* ({ order }, { step }) {
      const first = { order, ...(yield* step(a, { order })) }
      const second = { ...first, ...(yield* step(b, first)) }
      return yield* step(c, second)
    }),
  }
}
