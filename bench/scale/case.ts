/** Does the work once, and throws if it went wrong. */
export type Job = () => unknown

/** Takes what has to be closed once a case is measured. */
export type Later = (close: () => unknown) => void

/** One feature, at sizes that are each ten times the one before. */
export interface Case {
  readonly name: string
  readonly sizes: readonly number[]
  /** What else does a part of the work. CPU time would miss that part, so such a case goes by the clock on the wall. */
  readonly needs?: "server" | "process" | undefined
  /** Not timed. */
  prepare(size: number, later: Later): Job | Promise<Job>
}

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index)

/** From one size to another, both included. */
export const decades = (from: number, to: number): number[] => (from > to ? [] : [from, ...decades(from * 10, to)])
