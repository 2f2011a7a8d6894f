import { tx } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  b,
  bare,
  calls,
  connectionReset,
  Declined,
  expectCommit,
  expectRollback,
  failing,
  fake,
  ids,
  isolated,
  keys,
  leftOver,
  no,
  run,
  yes,
} from "../support/index.js"

aroundEach(isolated)

describe("step.key (rule 3)", () => {
  test("is the same across an action's own retries", async () => {
    await expectCommit(tx().step(fake("a", { fails: [new Declined()], retry: { attempts: 2 } })), "!a +a")
    expect(keys("a")).toEqual([expect.any(String), keys("a")[0]])
  })

  test("is new when a block tries the step again", async () => {
    await expectCommit(
      tx().retry((t) => t.step(a).step(fake("b", { fails: [new Declined()] })), { attempts: 2 }),
      "+a !b -a +a +b",
    )
    expect(new Set([...keys("a"), ...keys("b")]).size).toBe(4)
  })

  test("is new on every try of nested blocks, even for a step with no undo", async () => {
    await run(tx().retry((t) => t.retry((u) => u.step(bare("a")).step(failing("b")), { attempts: 2 }), { attempts: 2 }))
    expect(new Set(keys("a")).size).toBe(4)
  })

  test("differs between uses of an action and between turns", async () => {
    await run(
      tx()
        .step(a)
        .step(a)
        .loop(2, (t) => t.loop(2, a))
        .repeat(a, { times: 2 })
        .concurrent(a, a),
    )
    expect(new Set(keys("a")).size).toBe(10)
  })

  test("differs between runs, even with one id", async () => {
    const flow = tx().step(a)
    await flow.run({}, { id: "order-1" })
    await flow.run({}, { id: "order-1" })
    expect(calls("a").map(({ runId }) => runId)).toEqual(["order-1", "order-1"])
    expect(new Set(keys("a")).size).toBe(2)
  })

  test("reaches undo and cleanup, with an undoKey that is stable across their retries", async () => {
    const once = { fails: [new Error("down")] }
    await expectRollback(
      tx()
        .step(fake("a", { undo: once }))
        .step(failing("b", { cleanup: once })),
      "+a !b !~b ~b !-a -a",
    )
    for (const [name, phase] of [
      ["a", "undo"],
      ["b", "cleanup"],
    ]) {
      const [key] = keys(name)
      const { undoKey } = calls(name, phase)[0]
      expect(calls(name, phase)).toMatchObject([
        { key, undoKey, attempt: 1 },
        { key, undoKey, attempt: 2 },
      ])
      expect(undoKey).toEqual(expect.any(String))
      expect(undoKey).not.toBe(key)
    }
  })
})

describe("a step's id (rule 4)", () => {
  const cases = {
    "counts the uses of a name": [() => tx().step(a).step(b).step(a).step(a), "a b a#2 a#3"],
    "takes the name option": [() => tx().step(a, { name: "first" }).step(a), "first a"],
    "counts names in each block apart": [
      () =>
        tx()
          .step(a)
          .procedure((t) => t.step(a).step(a)),
      "a procedure/a procedure/a#2",
    ],
    "counts blocks of a kind, taken or not": [() => tx().optional(no, a).optional(yes, a), "optional#2/a"],
    "counts across the branches of an optional": [() => tx().optional(no, a, a), "optional/a#2"],
    "counts across the cases of a match": [() => tx().match("kind", { x: a, y: a }), "match/a#2"],
    "counts across a recover's body and handler": [
      () => tx().recover(fake("a", { fails: new Declined() }), [Declined], a),
      "recover/a recover/a#2",
    ],
    "holds the turns of its loops": [
      () => tx().loop(2, (t) => t.repeat(a, { times: 2 })),
      "loop[0]/repeat[0]/a loop[0]/repeat[1]/a loop[1]/repeat[0]/a loop[1]/repeat[1]/a",
    ],
    "holds the turn in a block inside a loop": [
      () => tx().loop(2, (t) => t.retry(a, { attempts: 2 })),
      "loop[0]/a loop[1]/a",
    ],
    "holds the name of a nested flow": [
      () => tx().step(tx("inner").step(a)).step(tx("inner").step(a)),
      "inner/a inner#2/a",
    ],
    "gains nothing from retry, timeout or an unnamed flow": [
      () => tx().retry(a, { attempts: 2 }).timeout(a, 100).step(tx().step(a)),
      "a a#2 a#3",
    ],
    "does not depend on which branch is first": [
      () => tx().concurrent((t) => t.sleep(10).step(a), a),
      "concurrent/a#2 concurrent/a",
    ],
  }
  for (const [title, [flow, expected]] of Object.entries(cases)) {
    test(`it ${title}`, async () => {
      expect(ids(await run(flow(), { kind: "y" })).join(" ")).toBe(expected)
    })
  }

  test("is not shared with a generator's step whose name looks like a second use", async () => {
    const flow = tx().gen(function* (_, { step }) {
      for (const each of [a, a, fake("a#2")]) yield* step(each)
    })
    expect(new Set(ids(await expectCommit(flow, "+a +a +a#2"))).size).toBe(3)
  })

  test("is what failedAt and unresolved give", async () => {
    const outcome = await run(tx().loop(2, fake("a", { fails: [null, connectionReset()] })))
    expect([outcome.failedAt, leftOver(outcome)]).toEqual(["loop[1]/a", "loop[1]/a:inDoubt"])
  })
})
