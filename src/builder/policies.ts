import type { MatcherPlan } from "../plan/nodes.js"
import { declare, nameOfClass } from "../runtime/declared.js"
import type { ErrorClass } from "../runtime/model.js"
import type { Matcher, Policy } from "../runtime/policy.js"
import { atOnce } from "../runtime/values.js"
import { type Arguments, ifSet } from "./arguments.js"

/** Tells a class from a predicate: only a class, or a subclass of `Error` in the old style, has such a prototype. */
export function isClass(value: unknown): value is ErrorClass {
  if (typeof value !== "function") return false
  return value.prototype instanceof Error || Object.getOwnPropertyDescriptor(value, "prototype")?.writable === false
}

export function readMatcher(args: Arguments, option: string, value: unknown): Matcher {
  const tests = args.list(option, value).map((entry, index): ((error: unknown) => unknown) => {
    if (typeof entry === "string") return (error) => (error as { _tag?: unknown } | undefined)?._tag === entry
    if (isClass(entry)) {
      // It may first be asked of an error that was read from a store.
      declare(entry)
      return (error) => error instanceof entry
    }
    if (typeof entry === "function") return entry as (error: unknown) => unknown
    return args.expected(`${option}[${index}]`, "an error class, a _tag or a predicate", entry)
  })
  return (error) => tests.some((test) => atOnce(test(error), `A predicate in \`${option}\``))
}

/** For a matcher that `readMatcher` has accepted. */
export const planOfMatcher = (matcher: unknown): MatcherPlan =>
  (matcher as unknown[]).map((entry) =>
    typeof entry === "string" ? entry : isClass(entry) ? nameOfClass(entry) : "(predicate)",
  )

const POLICY_OPTIONS = ["attempts", "delay", "backoff", "maxDelay", "jitter", "on", "except"]

export function readPolicy(args: Arguments, what: string, value: unknown, defaults: Policy): Policy {
  const {
    attempts,
    delay,
    backoff = defaults.backoff,
    maxDelay,
    jitter,
    on,
    except,
  } = args.options(what, value, POLICY_OPTIONS)
  if (typeof backoff !== "number" || !(backoff > 0 && backoff < Infinity)) {
    return args.expected(`${what}.backoff`, "a factor above 0", backoff)
  }
  const jitters = args.flag(`${what}.jitter`, jitter)
  return {
    attempts: args.countOrInfinity(`${what}.attempts`, attempts, 1),
    delay: args.duration(`${what}.delay`, delay ?? defaults.delay),
    backoff,
    maxDelay: args.duration(`${what}.maxDelay`, maxDelay ?? defaults.maxDelay),
    jitter: jitters,
    on: ifSet(on, (matcher) => readMatcher(args, `${what}.on`, matcher)),
    except: ifSet(except, (matcher) => readMatcher(args, `${what}.except`, matcher)),
  }
}
