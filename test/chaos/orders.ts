/** The steps of each flow, when it commits. */
export const STEPS = {
  plain: ["a", "b", "c", "d"],
  pivot: ["a", "b", "pay", "c"],
  exclusive: ["a", "b", "c"],
  concurrent: ["a", "b", "c", "d", "e"],
  approval: ["a", "b"],
  nap: ["a", "b"],
  generator: ["a", "b", "c"],
}

export interface Order {
  id: string
  flow: keyof typeof STEPS
  /** The step that fails, or "wait" if nobody answers in time. */
  failAt?: string | undefined
  /** The step that kills its process. */
  killAt?: string
  keys: string[]
  /** Milliseconds that each call takes, and that a sleep or an approval does. */
  work: number
  pause: number
}

export const long = Boolean(process.env.TXGEN_CHAOS_LONG)
export const seed = Number(process.env.TXGEN_CHAOS_SEED ?? 1)

export class Dice {
  #state = seed

  below(limit: number) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0
    return Math.floor((this.#state / 2 ** 32) * limit)
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.below(items.length)]!
  }
}

export function orderOf(number: number, dice: Dice): Order {
  const flow = dice.pick(Object.keys(STEPS) as Order["flow"][])
  const mayFail = { ...STEPS, pivot: ["a", "b", "pay"], approval: ["a", "wait", "b"] }[flow]
  // Neighbours share keys, so there are queues, but none that grows without end.
  const key = () => `${Math.floor(number / 40)}-${dice.below(3)}`
  return {
    id: `run-${number}`,
    flow,
    failAt: dice.below(3) === 0 ? dice.pick(mayFail) : undefined,
    keys: flow === "exclusive" ? [...new Set([key(), key()])] : [],
    work: dice.below(30),
    // After some seconds a run has left memory.
    pause: dice.below(long ? 4000 : 100),
  }
}
