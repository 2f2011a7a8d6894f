export type Matcher = (error: unknown) => boolean

export interface Policy {
  readonly attempts: number
  readonly delay: number
  readonly backoff: number
  readonly maxDelay: number
  readonly jitter: boolean
  readonly on: Matcher | undefined
  readonly except: Matcher | undefined
}

export const RUN_DEFAULTS: Policy = {
  attempts: 1,
  delay: 0,
  backoff: 1,
  maxDelay: Infinity,
  jitter: false,
  on: undefined,
  except: undefined,
}

export const UNDO_DEFAULTS: Policy = { ...RUN_DEFAULTS, attempts: 3, delay: 100, backoff: 2 }
export const UNDO_TIMEOUT = 30_000

export const AFTER_PIVOT: Policy = { ...UNDO_DEFAULTS, attempts: 5, maxDelay: 30_000 }
export const DURABLY_AFTER_PIVOT: Policy = { ...AFTER_PIVOT, attempts: Infinity }

/** Whether there is a try after the `tries` that failed. It throws what a user's predicate throws. */
export function allowsRetry(policy: Policy, tries: number, error: unknown): boolean {
  return tries < policy.attempts && (policy.on?.(error) ?? true) && !(policy.except?.(error) ?? false)
}

export function delayAfter(policy: Policy, tries: number, source: { random(): number }): number {
  if (policy.delay === 0) return 0
  const delay = Math.min(policy.delay * policy.backoff ** (tries - 1), policy.maxDelay)
  return policy.jitter ? delay * source.random() : delay
}
