import * as Effect from "effect/Effect"
import { action, spec } from "txgen"
import { Declined, declared } from "./errors.js"
import { begin, calls, mark } from "./ledger.js"

/** A script is one value for all calls, a list with one value per call, or a function of (call index, context). */
function read(script, index, ctx) {
  if (typeof script === "function") return script(index, ctx)
  return Array.isArray(script) ? script[index] : script
}

function after(ms, then: () => void) {
  const timer = ms === Infinity ? undefined : setTimeout(then, ms)
  return () => clearTimeout(timer)
}

/** What `finish` throws is a typed failure if it is declared, and otherwise a defect. */
export const asEffect = (finish) =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(finish())
    } catch (error) {
      return declared.some((type) => error instanceof type) ? Effect.fail(error) : Effect.die(error)
    }
  })

const styles = {
  plain: ({ finish }) => finish(),
  async: async ({ finish, abandon, takes, obeys, step }) => {
    await new Promise((resolve, reject) => {
      if (!takes) return resolve(undefined)
      const abort = () => {
        clear()
        abandon()
        reject(new DOMException("aborted", "AbortError"))
      }
      const clear = after(takes, () => {
        if (obeys) step.signal.removeEventListener("abort", abort)
        resolve(undefined)
      })
      if (obeys) step.signal.addEventListener("abort", abort)
    })
    return finish()
  },
  effect: ({ finish, abandon, takes }) => {
    const work = asEffect(finish)
    if (!takes) return work
    return Effect.sleep(takes).pipe(
      Effect.onInterrupt(() => Effect.sync(abandon)),
      Effect.andThen(work),
    )
  },
}

function scripted(name, phase, style, { fails, takes, gives, obeys }) {
  return (ctx, step) => {
    const index = calls(name, phase).length
    const end = begin(name, phase, ctx, step)
    const finish = () => {
      const error = read(fails, index, ctx)
      end(!error)
      if (error) throw error
      return Object.freeze(read(gives, index, ctx))
    }
    return styles[style]({ finish, abandon: () => end(false), takes: read(takes, index, ctx), obeys, step })
  }
}

/**
 * An action that writes to the ledger. `fails`, `takes` (ms) and `gives` are scripts. With `obeys` it stops when its
 * signal aborts, as an Effect always does. `undo` (on by default) and `cleanup` are booleans or hold scripts of their own.
 */
export function fake(name, options = {}) {
  const { fails, takes, gives, obeys, style = "async", undo = true, cleanup = false, ...rest } = options
  return action(name, {
    run: scripted(name, "run", style, { fails, takes, gives, obeys }),
    ...(undo && { undo: scripted(name, "undo", style, undo) }),
    ...(cleanup && { cleanup: scripted(name, "cleanup", style, cleanup) }),
    errors: declared,
    ...rest,
  })
}

/** A fake that always throws a declared error. */
export const failing = (name, options = {}) => fake(name, { fails: new Declined(name), ...options })

/** A fake with neither undo nor cleanup, as a pivot must be. */
export const bare = (name, options = {}) => fake(name, { undo: false, ...options })

/** A spec that writes `?name` to the ledger. `answers` is a script; an error in it is thrown. */
export function asked(name, answers, style = "plain") {
  let index = 0
  return spec(name, (ctx) => {
    const finish = () => {
      mark(`?${name}`, ctx)
      const answer = read(answers, index++, ctx)
      if (answer instanceof Error) throw answer
      return answer
    }
    return styles[style]({ finish })
  })
}

export const [a, b, c, d, z] = ["a", "b", "c", "d", "z"].map((name) => fake(name))
export const yes = spec("yes", () => true)
export const no = spec("no", () => false)
