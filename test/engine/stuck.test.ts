import { setTimeout as sleep } from "node:timers/promises"
import { event, InvalidInput, Stuck, tx } from "txgen"
import { describe, expect, test } from "vitest"
import { connectionReset, Declined } from "../support/errors.js"
import { leftOver, statuses } from "../support/runs.js"
import { storeKinds } from "../support/stores.js"
import { never, outcomeOf, site, statusOf, until, world } from "./support.js"

const go = event("go")
const bug = new Error("bug")

async function stuck(flow, expected, kind?) {
  const { open } = await site(kind)
  const engine = await open([flow])
  expect(leftOver(await engine.safeRun(flow, {}, { id: "r" }))).toBe(expected)
  return Object.assign(engine, { open })
}

const ended = async (pending) => (await pending).outcome

describe.each(storeKinds)("on $name", (kind) => {
  test("a stuck run is never pruned, and retry tries only what is unresolved", async () => {
    const w = world()
    w.does("z", new Declined())
    w.does("-b", bug, bug)
    const engine = await stuck(tx("f").step(w.step("a")).step(w.step("b")).step(w.step("z")), "b:undoFailed", kind)
    expect(await engine.prune({ before: Date.now() + 1000 })).toBe(0)
    expect(leftOver(await ended(engine.retry("r")))).toBe("b:undoFailed")
    const outcome = await ended(engine.retry("r"))
    expect([outcome.status, outcome.error, statuses(outcome)]).toEqual([
      "rolledBack",
      expect.any(Declined),
      "a:undone b:undone z:failed",
    ])
    expect(w.trace()).toBe("+a +b !z !-b -a !-b -b")
    await expect(engine.retry("r")).rejects.toThrow("is not stuck: it has rolled back")
    expect(await engine.prune({ before: Date.now() + 1000 })).toBe(1)
    expect(await engine.get("r")).toBeUndefined()
  })

  test("a stuck run gives its keys up, and waits for them before it goes on", async () => {
    const w = world()
    const locked = (name) => tx(name, { exclusive: () => "k" })
    const [flow, other] = [locked("f").step(w.step("a")).step(w.step("z")), locked("g").step(w.step("g")).wait(go)]
    w.does("z", new Declined())
    w.does("-a", bug)
    const engine = await (await site(kind)).open([flow, other])
    await engine.safeRun(flow, {}, { id: "r" })
    const holder = await engine.start(other, {})
    await holder.untilPaused()
    const again = await engine.retry("r")
    await sleep(100)
    expect(w.trace()).toBe("+a !z !-a +g")
    await holder.send(go)
    expect([(await again.outcome).status, w.trace()]).toEqual(["rolledBack", "+a !z !-a +g -a"])
  })
})

describe("while another run has its key, a run that is retried", () => {
  const locked = (name) => tx(name, { exclusive: () => "k" })

  async function retryBehindHolder(w, flow, options?) {
    const other = locked("g").wait(go).step(w.step("holder"))
    const engine = await (await site()).open([flow, other], options)
    await engine.safeRun(flow, {}, { id: "r" })
    const holder = await engine.start(other, {})
    await holder.untilPaused()
    const again = await engine.retry("r")
    await holder.send(go)
    return [(await again.outcome).status, w.trace()]
  }

  test("asks no spec", async () => {
    const w = world()
    w.does("s", bug)
    const flow = locked("f")
      .pivot(w.step("p", { undo: false }))
      .optional((ctx) => w.play("s", "?s")(ctx, {}), w.step("b"))
    expect(await retryBehindHolder(w, flow)).toEqual(["committed", "+p !s +holder ?s"])
  })

  test("calls no undo, though a slow onEnd has kept it in memory", async () => {
    const w = world()
    w.does("-a", bug)
    const flow = locked("f").step(w.step("a")).fail(new Declined())
    const onEnd = (_, { status }) => (status === "stuck" ? never() : undefined)
    expect(await retryBehindHolder(w, flow, { onEnd })).toEqual(["rolledBack", "+a !-a +holder -a"])
  })
})

describe("during a rollback", () => {
  const inDoubt = async (w) => {
    w.does("b", connectionReset())
    return stuck(tx("f").step(w.step("a")).step(w.step("b")), "b:inDoubt")
  }

  test.each([
    ["absent", "+a !b -a", "a:undone b:failed"],
    ["undone", "+a !b -a", "a:undone b:undone"],
    ["done", "+a !b -a -b", "a:undone b:undone"],
  ])("a step in doubt is resolved as %s", async (as, trace, steps) => {
    const w = world()
    const output = as === "done" ? { id: 7 } : undefined
    const outcome = await ended((await inDoubt(w)).resolve("r", "b", { as, output }))
    expect([outcome.status, w.trace(), statuses(outcome)]).toEqual(["rolledBack", trace, steps])
    expect(w.calls("-b").map(({ ctx }) => ctx)).toEqual(output ? [output] : [])
  })

  test("retry cannot end a doubt, until a cleanup is deployed", async () => {
    const w = world()
    const engine = await inDoubt(w)
    expect(leftOver(await ended(engine.retry("r")))).toBe("b:inDoubt")
    await engine.close()
    const next = await engine.open([
      tx("f")
        .step(w.step("a"))
        .step(w.step("b", { cleanup: true })),
    ])
    expect([(await ended(next.retry("r"))).status, w.trace()]).toEqual(["rolledBack", "+a !b -a ~b"])
  })

  test("a rollback that halted goes on from the undo that failed", async () => {
    const w = world()
    w.does("z", new Declined())
    w.does("-b", bug)
    const flow = tx("f", { onUndoFailure: "halt" }).step(w.step("a")).step(w.step("b")).step(w.step("z"))
    const outcome = await ended((await stuck(flow, "b:undoFailed")).resolve("r", "b", { as: "undone" }))
    expect([outcome.status, w.trace()]).toEqual(["rolledBack", "+a +b !z !-b -a"])
  })

  test("a rollback stays halted while the undo that failed is unresolved", async () => {
    const w = world()
    w.does("c", connectionReset())
    w.does("-b", bug)
    const flow = tx("f", { onUndoFailure: "halt" }).step(w.step("a")).step(w.step("b")).step(w.step("c"))
    const outcome = await ended((await stuck(flow, "c:inDoubt b:undoFailed")).resolve("r", "c", { as: "absent" }))
    expect([leftOver(outcome), w.trace()]).toEqual(["b:undoFailed", "+a +b !c !-b"])
  })

  test("two steps can be resolved while no engine has the flow", async () => {
    const w = world()
    for (const name of ["a", "b"]) w.does(name, connectionReset())
    const flow = tx("f").concurrent(w.step("a"), w.step("b"))
    const engine = await stuck(flow, "concurrent/b:inDoubt concurrent/a:inDoubt")
    await engine.close()
    const client = await engine.open([])
    for (const name of ["a", "b"]) await client.resolve("r", `concurrent/${name}`, { as: "done" })
    await engine.open([flow])
    await until(async () => (await statusOf(client)) === "rolledBack")
    expect(w.trace()).toBe("!a !b -a -b")
  })

  test.each([
    ["a retry block", (t, w) => t.retry(w.step("b"), { attempts: 3 })],
    ["a retry policy", (t, w) => t.step(w.step("b", { retry: { attempts: 3 } }))],
  ])("%s that is deployed after the failure does not absorb it", async (_, change) => {
    const w = world()
    w.does("b", new Declined())
    w.does("-a", bug)
    const engine = await stuck(tx("f").step(w.step("a")).step(w.step("b")), "a:undoFailed")
    await engine.close()
    const next = await engine.open([change(tx("f").step(w.step("a")), w)])
    expect([(await ended(next.retry("r"))).status, w.trace()]).toEqual(["rolledBack", "+a !b !-a -a"])
  })

  test("an attempt that is still running keeps the run stuck, and is undone when it lands", async () => {
    const w = world()
    let land
    w.does("a", () => new Promise((resolve) => (land = resolve)))
    const engine = await stuck(tx("f", { grace: 5 }).step(w.step("a", { timeout: 50 })), "a:inDoubt")
    expect(leftOver(await ended(engine.retry("r")))).toBe("a:inDoubt")
    land({ id: 1 })
    await until(() => w.trace() === "+a -a")
    expect((await ended(engine.retry("r"))).status).toBe("rolledBack")
  })

  test("of two retries at once, the second is refused", async () => {
    const w = world()
    w.does("-a", bug, never)
    const engine = await stuck(tx("f").step(w.step("a")).fail(new Declined()), "a:undoFailed")
    const answers = await Promise.allSettled([engine.retry("r"), engine.retry("r")])
    expect(answers.flatMap(({ reason }) => reason?.message ?? [])).toEqual(['Run "r" is not stuck: it is still going.'])
  })

  test("a wrong step or word is refused, and changes nothing", async () => {
    const engine = await inDoubt(world())
    await expect(engine.resolve("r", "a", { as: "done" })).rejects.toThrow('nothing unresolved at "a". It has at: "b"')
    await expect(engine.resolve("r", "b", { as: "gone" })).rejects.toBeInstanceOf(InvalidInput)
    expect([await engine.cancel("r"), await statusOf(engine)]).toEqual([false, "stuck"])
  })
})

describe("a pivot in doubt", () => {
  const inDoubt = async (w, ...later) => {
    w.does("p", bug, ...later)
    return stuck(
      tx("f")
        .step(w.step("a"))
        .pivot(w.step("p", { undo: false }))
        .step(w.step("z")),
      "p:inDoubt",
    )
  }

  test("goes forward if it is done", async () => {
    const w = world()
    const outcome = await ended((await inDoubt(w)).resolve("r", "p", { as: "done", output: { paid: 1 } }))
    expect([outcome.context, w.trace()]).toEqual([{ paid: 1 }, "+a !p +z"])
  })

  test("rolls back if it is absent", async () => {
    const w = world()
    const outcome = await ended((await inDoubt(w)).resolve("r", "p", { as: "absent" }))
    expect([outcome.status, outcome.error.message, w.trace()]).toEqual(["rolledBack", "bug", "+a !p -a"])
  })

  test("is asked again with its key by retry, and a refusal then leaves it in doubt", async () => {
    const w = world()
    const engine = await inDoubt(w, new Declined())
    expect(leftOver(await ended(engine.retry("r")))).toBe("p:inDoubt")
    expect([(await ended(engine.retry("r"))).status, w.trace()]).toEqual(["committed", "+a !p !p +p +z"])
    expect(new Set(w.calls("p").map(({ key }) => key)).size).toBe(1)
  })

  test("makes run reject with Stuck, which says how to declare an error", async () => {
    const flow = tx("f").pivot("p", () => Promise.reject(bug))
    const rejection = await (await (await site()).open([flow])).run(flow).catch((error) => error)
    expect([rejection, rejection.message]).toEqual([expect.any(Stuck), expect.stringContaining("declare it")])
  })
})

describe("after the pivot", () => {
  const pivoted = (w) =>
    tx("f")
      .step(w.step("a"))
      .pivot(w.step("p", { undo: false }))

  test("a step that keeps failing shows in the list", async () => {
    const w = world()
    w.does("b", bug, bug, never)
    const flow = pivoted(w).step(w.step("b"))
    const engine = await (await site()).open([flow])
    await engine.start(flow, {})
    await until(() => w.calls("b").length === 3)
    expect(await engine.list({ status: "retrying" })).toMatchObject([{ failedAt: "b", error: "bug", attempt: 3 }])
  })

  test.each([
    ["retry", (engine) => engine.retry("r"), "+a +p !b +b +z"],
    ["absent", (engine) => engine.resolve("r", "b", { as: "absent" }), "+a +p !b +b +z"],
    ["done", (engine) => engine.resolve("r", "b", { as: "done" }), "+a +p !b +z"],
  ])("%s goes forward from a failed step, also after a crash", async (_, remedy, trace) => {
    const w = world()
    w.does("b", new Declined())
    w.does("z", never)
    const flow = pivoted(w).loop(1, w.step("b")).step(w.step("z"))
    const engine = await stuck(flow, "loop[0]/b:afterPivot")
    await remedy({ retry: (id) => engine.retry(id), resolve: (id, _, as) => engine.resolve(id, "loop[0]/b", as) })
    await until(() => w.calls("z").length === 1)
    await engine.crash()
    expect([(await outcomeOf(await engine.open([flow]))).status, w.trace()]).toEqual(["committed", trace])
  })

  test("two branches that failed are resolved one by one", async () => {
    const w = world()
    for (const name of ["b", "c"]) w.does(name, new Declined())
    const flow = pivoted(w).concurrent((t) => t.step(w.step("b")).step(w.step("d")), w.step("c"), w.step("e"))
    const engine = await stuck(flow, "concurrent/b:afterPivot concurrent/c:afterPivot")
    expect(leftOver(await ended(engine.resolve("r", "concurrent/b", { as: "done" })))).toBe("concurrent/c:afterPivot")
    expect((await ended(engine.retry("r"))).status).toBe("committed")
    expect(w.trace().split(" ").toSorted()).toEqual(["!b", "!c", "+a", "+c", "+d", "+e", "+p"])
  })

  test("retry waits again for an event that did not come, and takes one sent meanwhile", async () => {
    const engine = await stuck(pivoted(world()).wait(go, { timeout: 20 }), "go:afterPivot")
    await expect(engine.resolve("r", "go", { as: "done" })).rejects.toThrow("nothing to resolve")
    expect(leftOver(await ended(engine.retry("r")))).toBe("go:afterPivot")
    await engine.send("r", go, { by: "ana" })
    expect((await ended(engine.retry("r"))).context).toEqual({ by: "ana" })
  })

  test.each([
    [(engine) => engine.retry("r"), "-b +b +c +d"],
    [(engine) => engine.resolve("r", "b", { as: "undone" }), "+b +c +d"],
  ])("a block finishes its own rollback before it tries again (%#)", async (remedy, rest) => {
    const w = world()
    w.does("d", new Declined())
    w.does("-b", bug)
    const flow = pivoted(w).retry((t) => t.step(w.step("b")).step(w.step("c")).step(w.step("d")), { attempts: 2 })
    const engine = await stuck(flow, "b:undoFailed d:afterPivot")
    await expect(engine.resolve("r", "d", { as: "done" })).rejects.toThrow("nothing to resolve")
    expect([(await ended(remedy(engine))).status, w.trace()]).toEqual(["committed", `+a +p +b +c !d -c !-b ${rest}`])
  })

  test("a repeat that ran out gets more turns, or is passed", async () => {
    const w = world()
    const flow = pivoted(w).repeat(w.step("b", { undo: false }), { times: 2, until: () => false })
    const engine = await stuck(flow, "repeat:afterPivot")
    expect(leftOver(await ended(engine.retry("r")))).toBe("repeat:afterPivot")
    const outcome = await ended(engine.resolve("r", "repeat", { as: "done", output: { ready: true } }))
    expect([outcome.context, w.trace()]).toEqual([{ ready: true }, "+a +p +b +b +b +b"])
  })

  test("retry asks a spec that threw again", async () => {
    const w = world()
    const answers = [bug]
    const engine = await stuck(
      pivoted(w).optional(() => (answers.length ? Promise.reject(answers.pop()) : true), w.step("b")),
      "optional:afterPivot",
    )
    expect([(await ended(engine.retry("r"))).status, w.trace()]).toEqual(["committed", "+a +p +b"])
  })

  test("retry gives a timeout block its time anew", async () => {
    const w = world()
    w.does("b", (_, { signal }) => sleep(10_000, undefined, { signal }))
    const engine = await stuck(
      pivoted(w).timeout((t) => t.step(w.step("b")).step(w.step("c")), 300),
      "b:afterPivot",
    )
    expect([(await ended(engine.retry("r"))).status, w.trace()]).toEqual(["committed", "+a +p !b +b +c"])
  })

  test("retry runs a generator's finally again when its turn comes", async () => {
    const w = world()
    const [b, c, tidy] = ["b", "c", "tidy"].map((name) => w.step(name))
    w.does("b", connectionReset(), new Declined())
    const flow = pivoted(w).gen(function* (_, { step }) {
      try {
        yield* step(b, {})
        yield* step(c, {})
      } finally {
        yield* step(tidy, {})
      }
    })
    const engine = await stuck(flow, "gen/b:afterPivot")
    expect([(await ended(engine.retry("r"))).status, w.trace()]).toEqual(["committed", "+a +p !b !b +tidy +b +c +tidy"])
  })
})

describe("changed code (rule 29)", () => {
  async function redeploy(w, change) {
    const { open } = await site()
    const steps = Object.fromEntries(["a", "b", "c", "n"].map((name) => [name, w.step(name)]))
    const old = tx("f").step(steps.a).step(steps.b).wait(go).step(steps.c)
    const first = await open([old])
    await (await first.start(old, {}, { id: "r" })).untilPaused()
    await first.close()
    const engine = await open([change(tx("f"), steps)])
    await engine.send("r", go)
    return { engine, outcome: await outcomeOf(engine), rollOut: async () => (await engine.close(), open([old])) }
  }

  test.each([
    ["a step is added ahead", (t, { a, b, n }) => t.step(a).step(b).wait(go).step(n), "+a +b +n"],
    [
      "steps are wrapped",
      (t, { a, b }) => t.retry((t) => t.step(a).timeout(b, 5000), { attempts: 2 }).wait(go),
      "+a +b",
    ],
    [
      "a branch is added that is not taken",
      (t, { a, b, n }) =>
        t
          .step(a)
          .optional(async () => false, n)
          .step(b)
          .wait(go),
      "+a +b",
    ],
  ])("fits if %s", async (_, change, trace) => {
    const w = world()
    expect([(await redeploy(w, change)).outcome.status, w.trace()]).toEqual(["committed", trace])
  })

  test.each([
    [
      "inserted",
      (t, { a, b, n }) => t.step(a).step(n).step(b).wait(go),
      'has "b" next, but the flow as it is now asks for "n"',
    ],
    ["swapped", (t, { a, b }) => t.step(b).step(a).wait(go), 'has "a" next, but the flow as it is now asks for "b"'],
    ["cut off", (t, { a }) => t.step(a), 'has "b" next, but the flow as it is now has ended'],
    ["made to fail", (t, { a }) => t.step(a).fail(new Declined()), 'asks for the undo of "a"'],
  ])("is stuck, with nothing called, if a step is %s, and goes on with the old code", async (_, change, message) => {
    const w = world()
    const { outcome, rollOut } = await redeploy(w, change)
    expect([outcome.unresolved[0].reason, statuses(outcome), w.trace()]).toEqual([
      "flowChanged",
      "a:done b:done",
      "+a +b",
    ])
    expect(outcome.error.message).toContain(message)
    expect([(await ended((await rollOut()).retry("r"))).status, w.trace()]).toEqual(["committed", "+a +b +c"])
  })

  test("a passed step cannot become the pivot, and a cancellation outlasts the misfit", async () => {
    const [{ open }, w] = [await site(), world()]
    const [a, p] = [w.step("a"), w.step("p", { undo: false })]
    const old = tx("f").step(a).step(p).wait(go)
    const first = await open([old])
    await (await first.start(old, {}, { id: "r" })).untilPaused()
    await first.close()
    expect(await (await open([])).cancel("r")).toBe(true)
    const second = await open([tx("f").step(a).pivot(p).wait(go)])
    expect((await outcomeOf(second)).error.message).toContain("the pivot has moved")
    await second.close()
    expect([(await ended((await open([old])).retry("r"))).status, w.trace()]).toEqual(["rolledBack", "+a +p -a"])
  })

  test("a run that had turned back does not go forward, though no undo had started (rule 26)", async () => {
    const [{ open }, w] = [await site(), world()]
    const begun = tx("f").step(w.step("a"))
    const old = begun.fail(new Declined())
    const first = await open([old])
    const closed = new Promise((resolve) => w.does("a", () => resolve(first.close())))
    await Promise.all([first.start(old, {}, { id: "r" }), closed])
    const { error } = await outcomeOf(await open([begun.step(w.step("b"))]))
    expect([error?.message, w.trace()]).toEqual([expect.stringContaining("The log has a rollback"), "+a"])
  })

  test("each version keeps its runs, and a process leaves alone those that it lacks", async () => {
    const [{ open }, w] = [await site(), world()]
    const [one, two] = [1, 2].map((version) =>
      tx("f", { version })
        .wait(go)
        .step(w.step(`v${version}`)),
    )
    const first = await open([one])
    await first.start(one, {}, { id: "r" })
    await first.close()
    const second = await open([two], { lease: 200 })
    await second.send("r", go)
    await sleep(100)
    expect(await second.list()).toMatchObject([{ version: "1", status: "waiting" }])
    await open([one, two])
    expect([(await outcomeOf(second)).status, w.trace()]).toEqual(["committed", "+v1"])
  })
})
