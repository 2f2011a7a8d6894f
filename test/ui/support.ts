import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import * as Redacted from "effect/Redacted"
import { action, event, has, InDoubt, tx } from "txgen"
import { createEngine, type Store } from "txgen/engine"
import { z } from "zod"
import { root } from "../support/package.js"

export const chromiumPath = (process.env.PATH ?? "")
  .split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync)

export const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
]

/** Runs `txgen ui` from source. */
export function startUi(args: string[], env = {}) {
  const child = spawn(process.execPath, ["--import", "tsx", "bin/txgen.ts", "ui", ...args], { cwd: root, env })
  let output = ""
  const exit = once(child, "close").then(([code]) => ({ code, output }))
  const url = new Promise<string | undefined>((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        const found = /is at (http:\S+:\d+)\D/.exec((output += chunk))
        if (found) resolve(found[1])
      })
    }
    void exit.then(() => resolve(undefined))
  })
  return {
    exit,
    ready: async () => (await url) ?? Promise.reject(new Error(output)),
    stop: () => (child.kill("SIGTERM"), exit),
  }
}

export const SECRET = "hunter2"
export const MARKUP = `<img src=x onerror="document.title='broken'">`

export class CardDeclined extends Error {
  override name = "CardDeclined"
}

const secret = z.string().transform((text) => Redacted.make(text))
export const approved = event("approved", z.object({ by: z.string(), pin: secret.optional() }))
const pass = () => {}

/** An engine with a shop's flows. `world` says what is broken, and `work` is awaited in each call. */
export async function openShop(store: Store, work: () => unknown = pass) {
  const world = { stockIsLocked: true, bankIsDown: true }
  const input = z.object({ skus: z.array(z.string()), cents: z.number(), card: secret, review: z.string().optional() })
  const reserve = action("reserveStock", {
    service: "warehouse",
    run: async (ctx: { sku: string }) => (await work(), { holdId: `hold-${ctx.sku}`, code: Redacted.make(SECRET) }),
    undo: async (ctx) => {
      await work()
      if (ctx.sku === "kettle" && world.stockIsLocked)
        throw new Error("The warehouse answered 503: stock-taking until 09:00")
    },
    undoRetry: { attempts: 2, delay: 0 },
  })
  const charge = action("chargeCard", {
    service: "payments",
    errors: [CardDeclined],
    run: async (ctx: { cents: number }) => {
      await work()
      if (ctx.cents > 5000) throw new CardDeclined("Insufficient funds")
      return { receipt: "r-1" }
    },
  })
  const quiet = async () => {
    await work()
  }
  const flows = {
    order: tx("placeOrder", { input, version: 3 })
      .step("createOrder", quiet, quiet)
      .loop(
        (ctx) => ctx.skus,
        (t) => t.step(reserve),
        { as: "sku" },
      )
      .optional(has("review"), (t) => t.wait(approved))
      .pivot(charge)
      .concurrent(
        (t) => t.step("ship", quiet),
        (t) => t.step("sendReceipt", quiet),
      ),
    payout: tx("payout")
      .pivot("transfer", quiet)
      .step("notifyBank", () => {
        if (world.bankIsDown) throw new Error("connect ETIMEDOUT")
      }),
    refund: tx("refund")
      .step("hold", quiet, quiet)
      .pivot("pay", () => Promise.reject(new InDoubt("The bank gave no answer")))
      .step("book", () => Promise.reject(new Error("The books are closed")), { retry: { attempts: 1 } }),
    doubtful: tx("doubtful").step("reserve", () => Promise.reject(new InDoubt("no answer")), {
      undo: () => Promise.reject(new Error("locked")),
      undoRetry: { attempts: 1 },
    }),
    markup: tx(MARKUP)
      .step(MARKUP, () => ({ [MARKUP]: MARKUP }), pass)
      .fail(new Error(MARKUP)),
    long: tx("import")
      .loop(10_000, (t) => t.step("row", pass))
      .step("report", () => ({ text: "x".repeat(2 ** 21) })),
  }
  const engine = await createEngine({ flows: Object.values(flows), store })
  async function order(id: string, given = {}) {
    const run = await engine.start(flows.order, { skus: ["tea"], cents: 900, card: SECRET, ...given }, { id })
    await run.untilPaused()
  }
  return {
    engine,
    flows,
    world,
    order,
    stuck: (id: string) => order(id, { skus: ["kettle", "tea"], cents: 9000 }),
    waiting: (id: string) => order(id, { review: "first order" }),
  }
}
