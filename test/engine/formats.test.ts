import { readdirSync } from "node:fs"
import { join } from "node:path"
import { Redacted } from "effect"
import { createEngine, FORMAT } from "txgen/engine"
import { expect, onTestFinished, test } from "vitest"
import { askWorker, storedRequests } from "../fixtures/stores/commands.js"
import { dumps } from "../fixtures/stores/dumps.js"
import { flowsWith, go, Refused } from "../fixtures/stores/flows.js"
import { storeKinds } from "../support/stores.js"
import { outcomeOf } from "./support.js"

const root = join(import.meta.dirname, "../fixtures/stores")
const formats = readdirSync(root).filter((name) => /^\d+$/.test(name))

test("there is a store of the current format", () => expect(formats).toContain(String(FORMAT)))

const cases = formats.flatMap((format) =>
  storeKinds.filter(({ name }) => name in dumps).map((kind) => ({ ...kind, format })),
)

test.each(cases)("every run in a $name store of format $format goes on to its end", async ({ name, fresh, format }) => {
  const made = await fresh()
  onTestFinished(made.drop)
  await dumps[name].restore(made, join(root, format, dumps[name].file))

  const reader = await createEngine({ store: made.store })
  const listed = Object.fromEntries((await reader.list()).map(({ id, status }) => [id, status]))
  await reader.close()
  const each = (status, ...ids) => Object.fromEntries(ids.map((id) => [id, status]))
  expect(listed).toEqual({
    committed: "committed",
    rolledBack: "rolledBack",
    retrying: "retrying",
    ...each("running", "running", "rollingBack"),
    ...each("waiting", "waits", "sleeps", "polls", "mailed", "holder", "queued"),
    ...each("stuck", "undoFailed", "inDoubt", "afterPivot", "flowChanged"),
  })

  const calls = {}
  const flows = Object.values(flowsWith((step, mode) => void (calls[mode] = [...(calls[mode] ?? []), step])))
  const engine = await createEngine({ store: made.store, flows })
  onTestFinished(() => engine.close())
  for (const id of ["undoFailed", "afterPivot", "flowChanged"]) await engine.retry(id)
  await engine.resolve("inDoubt", "charge", { as: "done" })
  for (const id of ["waits", "polls", "holder"]) await engine.send(id, go)
  expect(await engine.cancel("sleeps")).toBe(true)

  const ids = Object.keys(listed)
  const outcomes = Object.fromEntries(await Promise.all(ids.map(async (id) => [id, await outcomeOf(engine, id)])))
  expect(Object.fromEntries(ids.map((id) => [id, outcomes[id].status]))).toEqual({
    ...each("committed", ...ids),
    ...each("rolledBack", "rolledBack", "rollingBack", "undoFailed", "sleeps"),
  })
  expect(calls).toMatchObject({
    running: ["check", "charge", "ship"],
    ...each(["-reserve"], "rollingBack", "undoFailed", "sleeps"),
    ...each(["ship"], "retrying", "inDoubt", "afterPivot"),
  })
  for (const id of ["committed", "polls"]) {
    const { context } = outcomes[id]
    expect(context).toMatchObject({ at: new Date(5), cents: 900n, tags: new Set(["a\0"]) })
    expect(Redacted.value(context.secret)).toBe("s")
  }
  expect([outcomes.polls.context.n, outcomes.mailed.context.by]).toEqual([103, "mail"])
  expect(outcomes.rolledBack.error).toBeInstanceOf(Refused)
})

test.each(cases)(
  "a worker on a $name store of format $format answers from its records",
  async ({ name, fresh, format }) => {
    const made = await fresh()
    onTestFinished(made.drop)
    await dumps[name].restore(made, join(root, format, dumps[name].file))
    const calls = []
    const ask = (asked) => askWorker(made.store, asked, (phase, values) => void calls.push([phase, values]))

    expect(await ask([...storedRequests, ["run", "barred"]])).toMatchObject([
      { status: "done", output: { receipt: "for done" } },
      { status: "failed", error: { name: "Refused", message: "refused" } },
      { status: "done", output: { receipt: "for undone" } },
      { status: "done", to: "undo" },
      { status: "done", to: "undo" },
      { status: "failed", error: { message: "This command has been undone." } },
    ])
    expect(calls).toEqual([])
    expect(await ask([["undo", "done"]])).toMatchObject([{ status: "done" }])
    expect(calls).toEqual([["undo", { mode: "done", receipt: "for done" }]])
  },
)
