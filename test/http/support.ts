import * as Redacted from "effect/Redacted"
import { action, event, tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { createHandler, type HandlerOptions } from "txgen/http"
import { onTestFinished } from "vitest"
import { z } from "zod"

export const SECRET = "hunter2"

class OutOfStock extends Error {
  sku = "a"
  source = `postgres://shop:${SECRET}@db/shop`
}

export const approved = event("approved", z.object({ by: z.string() }))
const pass = () => {}
const failing = (error: Error) => () => Promise.reject(error)

export const flows = [
  tx("double", { input: z.object({ n: z.number() }) }).step("twice", ({ n }) => ({ twice: n * 2 })),
  tx("approval").step("hold", pass, pass).step(tx("inner").wait(approved)),
  tx("paid")
    .pivot(action("pay", { run: pass }))
    .wait(approved),
  tx("rich").step("make", () => ({
    at: new Date(0),
    big: 7n,
    tags: new Set(["a"]),
    pin: Redacted.make(SECRET),
    $ref: { $date: "mine" },
  })),
  tx("declared").step(
    action("reserve", {
      run: failing(new OutOfStock("none left", { cause: new Error(SECRET) })),
      errors: [OutOfStock],
    }),
  ),
  tx("undeclared").step("connect", failing(new Error(SECRET))),
  tx("sticky")
    .step("hold", pass, { undo: failing(new Error(SECRET)), undoRetry: { attempts: 1 } })
    .step("connect", failing(new Error(SECRET))),
  tx("badSchema", { input: z.object({}).refine(() => JSON.parse(SECRET)) }).step("none", pass),
] as const

export async function setUp(options?: HandlerOptions) {
  const engine = await createEngine({ flows, store: memoryStore() })
  onTestFinished(() => engine.close())
  const handler = createHandler(engine, options)

  async function call(method: string, path: string, init: RequestInit = {}) {
    const response = await handler(new Request(`http://localhost${path}`, { method, ...init }))
    const text = await response.text()
    return { status: response.status, headers: response.headers, text, body: text && JSON.parse(text) }
  }

  const post = (path: string, body?: unknown, headers: Record<string, string> = {}) =>
    call("POST", path, {
      headers: { "content-type": "application/json", ...headers },
      body: body === undefined ? null : JSON.stringify(body),
    })

  return { engine, handler, call, post }
}

export const WAIT = { prefer: "wait=30" }
export const key = (id: string) => ({ "idempotency-key": id })
