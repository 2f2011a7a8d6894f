import * as Effect from "effect/Effect"
import { InDoubt, tx, Unexpected } from "txgen"
import { aroundEach, describe, expect, test } from "vitest"
import {
  a,
  connectionReset,
  Declined,
  expectCommit,
  expectRollback,
  expectStuck,
  failing,
  fake,
  isolated,
  leftOver,
  now,
  statuses,
  withCode,
  z,
} from "../support/index.js"

aroundEach(isolated)

const afterA = (options) => tx().step(a).step(fake("b", options))

describe("an attempt is in doubt (rule 1)", () => {
  const codes = [
    "ECONNRESET",
    "EPIPE",
    "ETIMEDOUT",
    "UND_ERR_SOCKET",
    "UND_ERR_HEADERS_TIMEOUT",
    "UND_ERR_BODY_TIMEOUT",
  ]
  const doubtful = {
    ...Object.fromEntries(codes.map((code) => [code, withCode(code)])),
    InDoubt: new InDoubt("perhaps"),
    AbortError: new DOMException("aborted", "AbortError"),
    TimeoutError: new DOMException("too slow", "TimeoutError"),
    "an error caused by a broken connection": new Error("query", {
      cause: new TypeError("fetch failed", { cause: connectionReset() }),
    }),
  }
  for (const [title, error] of Object.entries(doubtful)) {
    test(`after ${title}`, async () => {
      const outcome = await expectStuck(afterA({ fails: error }), "+a !b -a")
      expect(outcome.unresolved).toEqual([{ step: "b", reason: "inDoubt", error }])
      expect(statuses(outcome)).toBe("a:undone b:inDoubt")
    })
  }

  test("after an error that throws when it is read", async () => {
    const unreadable = Object.defineProperty(new Error("odd"), "code", { get: () => JSON.parse("") })
    expect(leftOver(await expectStuck(afterA({ fails: unreadable }), "+a !b -a"))).toBe("b:inDoubt")
  })

  test("when it timed out and gave no result", async () => {
    expect(leftOver(await expectStuck(afterA({ takes: 50, timeout: 20, obeys: true }), "+a !b -a"))).toBe("b:inDoubt")
  })

  const effects = {
    "a typed error caused by a broken connection": Effect.fail(new Declined("query", { cause: connectionReset() })),
    "an UnknownError caused by a broken connection": Effect.tryPromise(() => Promise.reject(connectionReset())),
    "Effect's TimeoutError": Effect.timeout(Effect.never, 10),
  }
  for (const [title, effect] of Object.entries(effects)) {
    test(`when an Effect fails with ${title}`, async () => {
      expect(leftOver(await expectStuck(afterA({ run: () => effect, errors: [] }), "+a -a"))).toBe("b:inDoubt")
    })
  }
})

describe("an attempt has simply failed (rule 1)", () => {
  const circular = new Error("circular")
  circular.cause = circular
  const certain = {
    "an undeclared error": new TypeError("bug"),
    "a connection that was refused": withCode("ECONNREFUSED"),
    "a name that was not found": withCode("ENOTFOUND"),
    "a declared error, whatever caused it": new Declined("no", { cause: connectionReset() }),
    "an error that is its own cause": circular,
  }
  for (const [title, error] of Object.entries(certain)) {
    test(`after ${title}`, async () => {
      expect(statuses(await expectRollback(afterA({ fails: error }), "+a !b -a"))).toBe("a:undone b:failed")
    })
  }

  test("with Effect's UnknownError, which is not declared", async () => {
    const flow = afterA({ run: () => Effect.tryPromise(() => Promise.reject(new Error("bug"))) })
    expect((await expectRollback(flow, "+a -a")).error).toBeInstanceOf(Unexpected)
  })
})

describe("several attempts (rule 2)", () => {
  const retry = { attempts: 2 }

  test("a success ends the doubt", () =>
    expectRollback(afterA({ fails: [connectionReset()], retry }).step(failing("z")), "+a !b +b !z -b -a"))

  test("a later failure does not end the doubt", async () => {
    const outcome = await expectStuck(afterA({ fails: [connectionReset(), new Declined()], retry }), "+a !b !b -a")
    expect(leftOver(outcome)).toBe("b:inDoubt")
  })

  const overlapping = (options) =>
    tx("flow", { grace: 10 }).step(fake("b", { timeout: 100, retry, gives: (n) => ({ attempt: n + 1 }), ...options }))

  test("the first success is the result, even that of an abandoned attempt", async () => {
    expect((await expectCommit(overlapping({ takes: [150, 80] }), "+b +b")).context).toEqual({ attempt: 1 })
  })

  test("an abandoned attempt's success stands when the next attempt fails", async () => {
    const flow = overlapping({ takes: [150, 80], fails: [null, new Declined()] })
    expect((await expectCommit(flow, "+b !b")).context).toEqual({ attempt: 1 })
  })

  test("an abandoned attempt's success ends the pause before the next", async () => {
    await expectCommit(overlapping({ takes: [150], retry: { attempts: 2, delay: 1000 } }), "+b")
    expect(now()).toBe(150)
  })

  test("an abandoned attempt's declared error ends its doubt", () =>
    expectRollback(overlapping({ takes: [150, 80], fails: new Declined() }), "!b !b"))

  test("an abandoned attempt's undeclared error does not", () =>
    expectStuck(overlapping({ takes: [150, 80], fails: [new Error("late"), new Declined()] }), "!b !b"))

  test("a success after the first is dropped", async () => {
    const { context } = await expectCommit(
      overlapping({ takes: [150, 5] })
        .sleep(100)
        .step(z),
      "+b +b +z",
    )
    expect(context).toEqual({ attempt: 2 })
  })
})

describe("the step that failed (rule 7)", () => {
  test("gets its cleanup, never its undo", () =>
    expectRollback(afterA({ fails: new Declined(), cleanup: true }), "+a !b ~b -a"))

  test("is resolved by its cleanup when it is in doubt", async () => {
    const outcome = await expectRollback(afterA({ fails: connectionReset(), cleanup: true }), "+a !b ~b -a")
    expect(outcome.error).toBeInstanceOf(Unexpected)
    expect(statuses(outcome)).toBe("a:undone b:failed")
  })

  test("has nothing to resolve when it has neither undo nor cleanup", () =>
    expectRollback(afterA({ fails: connectionReset(), undo: false }), "+a !b -a"))

  test("is the only one to be cleaned up", () =>
    expectRollback(afterA({ cleanup: true, undo: false }).step(failing("z")), "+a +b !z -a"))
})
