import { AsyncLocalStorage } from "node:async_hooks"
import { Context, Deferred, Effect, Layer, Schema } from "effect"
import { action, event, InDoubt, InvalidInput, Stuck, tx } from "txgen"
import { expect, it, vi } from "vitest"
import { z } from "zod"

class No extends Error {}
const nothing = () => {}
const go = event("go")
const refuse = action("refuse", { run: () => Promise.reject(new No()), errors: [No] })
const later = (work) => () => new Promise((resolve) => setTimeout(resolve, 2)).then(work)
const raise = (error) => () => Promise.reject(error)

it.each(["send", "cancel", "signal"])("keeps a run in its own async context when woken by %s", async (way) => {
  const user = new AsyncLocalStorage()
  const controller = new AbortController()
  const seen = new Set()
  const look = () => void seen.add(user.getStore())
  const flow = tx().step("a", look, look).wait(go).step("b", look).fail("no")
  const run = user.run("owner", () => flow.start({}, { signal: controller.signal }))
  await user.run(
    "other",
    { send: () => run.send(go), cancel: () => run.cancel(), signal: () => controller.abort() }[way],
  )
  expect((await run.outcome).steps[0].status).toBe("undone")
  expect([...seen]).toEqual(["owner"])
})

it("keeps a run in its own async context when it has waited for a key", async () => {
  const user = new AsyncLocalStorage()
  const flow = tx("f", { exclusive: () => "k" }).step("who", async () => ({ who: user.getStore() }))
  expect(await Promise.all(["a", "b"].map((name) => user.run(name, () => flow.run())))).toEqual([
    { who: "a" },
    { who: "b" },
  ])
})

it("reads the getters of a class, in an input and in a result", async () => {
  class Row {
    #id = 7
    get id() {
      return this.#id
    }
  }
  const undo = vi.fn()
  expect(await tx().run(new Row())).toEqual({ id: 7 })
  await tx()
    .step("insert", () => new Row(), undo)
    .fail("no")
    .safeRun()
  expect(undo.mock.calls[0][0]).toEqual({ id: 7 })
})

it("builds one layer twice where it is given different services", async () => {
  const Url = Context.Service("Url")
  const Client = Context.Service("Client")
  const post = tx()
    .step("post", () => Effect.map(Client, (to) => ({ to })))
    .provide(Layer.effect(Client, Url))
  const flow = tx().step(post.provide(Url, "A"), { into: "a" }).step(post.provide(Url, "B"), { into: "b" })
  expect(await flow.run()).toEqual({ a: { to: "A" }, b: { to: "B" } })
})

it("rolls back past a hung attempt that has nothing to undo, when the pivot is declined", async () => {
  const read = action("read", {
    run: (_, { attempt }) => (attempt === 1 ? new Promise(nothing) : {}),
    timeout: 2,
    retry: { attempts: 2 },
  })
  expect((await tx().step(read).pivot(refuse).safeRun()).status).toBe("rolledBack")
})

it("takes an input and a payload as they were when they were passed", async () => {
  const flow = tx("f", { input: Schema.Struct({ n: Schema.Number }) }).wait(go, { into: "sent" })
  const reused = { n: 1 }
  const run = flow.start(reused)
  const sent = run.send(go, reused)
  reused.n = 2
  await sent
  expect((await run.outcome).context).toEqual({ n: 1, sent: { n: 1 } })
})

it("shows an undo the input as it was passed, also with no schema", async () => {
  const undo = vi.fn()
  const reused = { n: 1 }
  const outcome = tx().step("a", later(nothing), undo).fail("no").safeRun(reused)
  reused.n = 2
  await outcome
  expect(undo.mock.calls[0][0]).toEqual({ n: 1 })
})

it("still reports what an earlier try of a step with no undo did", async () => {
  const mail = vi.fn().mockResolvedValueOnce({}).mockRejectedValue(new No())
  const { steps } = await tx()
    .retry((t) => t.step("mail", mail).step(refuse), { attempts: 2 })
    .safeRun()
  expect(steps[0]).toMatchObject({ id: "mail", status: "done", attempts: 2 })
})

it("names a step in doubt that a halted rollback did not reach", async () => {
  const b = action("b", { run: later(nothing), undo: raise(new No()), undoRetry: { attempts: 1 } })
  const flow = tx("f", { onUndoFailure: "halt" }).concurrent((t) => t.step("pay", raise(new InDoubt()), nothing), b)
  expect((await flow.safeRun()).unresolved.map(({ reason }) => reason)).toEqual(["undoFailed", "inDoubt"])
})

it("passes an event down 5,000 turns on a flat stack", async () => {
  const run = tx()
    .loop(5000, (t) => t.wait(go).step("pass", () => void run.send(go)), { concurrency: Infinity })
    .start()
  await run.send(go)
  expect((await run.outcome).status).toBe("committed")
})

it.each([
  (t, callback) => t.step(refuse, { with: callback }),
  (t, callback) => t.loop(callback, refuse),
  (t, callback) => t.sleep(callback),
  (t, callback) => t.fail(callback),
  (t, callback) => t.recover(refuse, [callback], refuse),
])("refuses an async callback, and handles its rejection: %s", async (build) => {
  expect((await build(tx(), raise(new No())).safeRun()).error.message).toContain("must not be async")
})

it("does not absorb one branch's failure because another's matched", async () => {
  const fraud = new Error("fraud")
  const both = (t) => t.concurrent(refuse, (u) => u.step("screen", later(raise(fraud))))
  const outcome = await tx()
    .recover(both, [No], (t) => t)
    .safeRun()
  expect(outcome).toMatchObject({
    status: "rolledBack",
    failedAt: "recover/concurrent/screen",
    error: { cause: fraud },
  })
})

it("refuses two events of one name with different schemas", () => {
  const first = tx().wait(event("ok", z.object({ a: z.string() })))
  expect(() => first.procedure((t) => t.wait(event("ok", z.object({}))))).toThrow('two events are named "ok"')
})

it("refuses the sender of a payload that cannot join the context", async () => {
  const run = tx().wait(go).start()
  await expect(run.send(go, "yes")).rejects.toThrow(InvalidInput)
  await run.send(go, { by: "sales" })
  expect((await run.outcome).context).toEqual({ by: "sales" })
})

it("holds a step in doubt for a Stuck that it lists in errors", async () => {
  const inner = tx().pivot(action("p", { run: raise(new No()) }))
  expect(
    (
      await tx()
        .step("a", () => inner.run(), { undo: nothing, errors: [Stuck] })
        .safeRun()
    ).status,
  ).toBe("stuck")
})

it("rolls back for a cancellation that it accepted when no step was left", async () => {
  const controller = new AbortController()
  const onEvent = ({ type }) => type === "received" && controller.abort()
  const run = tx().step("a", nothing, nothing).wait(go).start({}, { signal: controller.signal, onEvent })
  await run.send(go)
  expect(await run.outcome).toMatchObject({ status: "rolledBack", steps: [{ status: "undone" }] })
})

it("starts nothing in a branch that is woken by the cancellation of another", async () => {
  const freed = Deferred.makeUnsafe()
  const next = vi.fn()
  const run = tx()
    .concurrent(
      (t) => t.step("hold", () => Effect.ensuring(Effect.never, Deferred.succeed(freed, undefined))),
      (t) => t.step("queue", () => Deferred.await(freed)).step("next", next),
    )
    .start()
  await run.cancel()
  expect([(await run.outcome).status, next.mock.calls]).toEqual(["rolledBack", []])
})

it("takes no turn too many in a concurrent loop that is long enough to let timers run", async () => {
  const turn = vi.fn()
  await tx()
    .loop(1025, (t) => t.step("turn", turn), { concurrency: 2 })
    .run()
  expect(turn).toHaveBeenCalledTimes(1025)
})

it("calls no cleanup for a step that was cancelled before its first call", async () => {
  const controller = new AbortController()
  const called = vi.fn()
  const onEvent = ({ type }) => type === "started" && controller.abort()
  await tx().step("a", called, { cleanup: called }).safeRun({}, { signal: controller.signal, onEvent })
  expect(called).not.toHaveBeenCalled()
})
