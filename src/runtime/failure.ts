import * as Cause from "effect/Cause"
import type { RolledBackOutcome, StuckOutcome } from "../types/outcome.js"
import { InDoubt, RolledBack, Stuck, Unexpected } from "./errors.js"
import type { ErrorClass } from "./model.js"

/** A failure on its way up through the blocks. */
export class Failure {
  constructor(
    /** The value as thrown, which is what matchers see. */
    readonly error: unknown,
    /** Whether the outcome's type admits `error` as it is. */
    readonly declared: boolean,
    readonly at: string,
    /** The failures of other concurrent branches. A block that absorbs this one must match them too. */
    readonly alongside: readonly Failure[] = [],
  ) {}

  /** This failure and those alongside it, each on its own. */
  get #all(): Failure[] {
    return [new Failure(this.error, this.declared, this.at), ...this.alongside]
  }

  with(others: readonly Failure[]): Failure {
    return new Failure(this.error, this.declared, this.at, [
      ...this.alongside,
      ...others.flatMap((other) => other.#all),
    ])
  }

  /** The same failures, with the first that passes `test` in front, if one does. */
  ledBy(test: (failure: Failure) => boolean): Failure | undefined {
    const all = this.#all
    const leader = all.find(test)
    return leader?.with(all.filter((other) => other !== leader))
  }

  get reported(): unknown {
    return this.declared ? this.error : withoutStack(() => new Unexpected(this.error))
  }
}

/** Makes an error whose stack would show only the interpreter. Capturing one costs more than a whole run. */
export function withoutStack<E extends Error>(make: () => E): E {
  const limit = Error.stackTraceLimit
  Error.stackTraceLimit = 0
  try {
    return make()
  } finally {
    Error.stackTraceLimit = limit
  }
}

/** What `run` and `effect` fail with. */
export const rejectionOf = (
  flow: string,
  outcome: RolledBackOutcome<unknown> | StuckOutcome,
  pivotInDoubt: boolean,
): RolledBack | Stuck =>
  withoutStack(() =>
    outcome.status === "stuck" ? new Stuck(flow, outcome, pivotInDoubt) : new RolledBack(flow, outcome),
  )

const BROKEN_CODES: ReadonlySet<unknown> = new Set([
  "ECONNRESET",
  "EPIPE",
  "ETIMEDOUT",
  "UND_ERR_SOCKET",
  "UND_ERR_CONNECT_TIMEOUT",
  "UND_ERR_HEADERS_TIMEOUT",
  "UND_ERR_BODY_TIMEOUT",
])

// Bounds the walk, since causes can form a cycle.
const MAX_CAUSES = 100

// An action that ran another flow, and saw it get stuck, has left something behind.
export const admitsDoubt = (error: unknown): boolean => error instanceof InDoubt || error instanceof Stuck

/** An error, its cause, and so on, as far as they are objects. */
export function causesOf(thrown: unknown): object[] {
  const chain: object[] = []
  for (let error = thrown; chain.length < MAX_CAUSES && typeof error === "object" && error !== null;) {
    chain.push(error)
    error = (error as { cause?: unknown }).cause
  }
  return chain
}

function saysItMayHaveHappened(error: object): boolean {
  const { code, name } = error as { code?: unknown; name?: unknown }
  return name === "AbortError" || name === "TimeoutError" || BROKEN_CODES.has(code) || admitsDoubt(error)
}

/** Whether an Effect's typed error is declared. These two only wrap something that nobody foresaw. */
export const isForeseen = (error: unknown): boolean => !Cause.isUnknownError(error) && !Cause.isTimeoutError(error)

export interface Verdict {
  readonly declared: boolean
  readonly inDoubt: boolean
  /** The call is known not to have happened, and is not to be tried again. */
  readonly final?: boolean | undefined
  /** A remote command did not happen, and its worker has a `cleanup` for it. */
  readonly leftover?: true | undefined
}

/** Thrown by a remote step, whose worker has applied rule 1 already. */
export class Judged {
  readonly #brand = true

  constructor(
    readonly error: unknown,
    readonly verdict: Verdict,
  ) {}

  /** Unlike `instanceof`, this cannot be made to throw. */
  static is(thrown: unknown): thrown is Judged {
    return typeof thrown === "object" && thrown !== null && #brand in thrown
  }
}

/** Rule 1. `typed` says that the error came from an Effect's error channel. */
export function judge(error: unknown, typed: boolean, listed: readonly ErrorClass[]): Verdict {
  try {
    for (const errorClass of listed) {
      if (error instanceof errorClass && isForeseen(error)) return { declared: true, inDoubt: admitsDoubt(error) }
    }
    return { declared: typed && isForeseen(error), inDoubt: causesOf(error).some(saysItMayHaveHappened) }
  } catch {
    // A value that throws when it is read proves nothing.
    return { declared: false, inDoubt: true }
  }
}
