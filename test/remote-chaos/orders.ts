import type { Dice } from "../chaos/orders.js"

/** The bank is `transactional`. The others deduplicate by key. */
export const SERVICES = ["stock", "bank", "ship"] as const
export type Service = (typeof SERVICES)[number]

/** The services in which each flow may be refused: up to its pivot, if it has one. */
const MAY_FAIL = {
  plain: SERVICES,
  concurrent: SERVICES,
  hasty: SERVICES,
  bankPivot: SERVICES,
  stockPivot: ["bank", "stock"],
} as const

export interface Order {
  id: string
  flow: keyof typeof MAY_FAIL
  failAt?: Service | undefined
  /** The first worker to make this call is killed after its effect, and before its record. */
  killAt?: `${"run" | "undo"} ${Service}`
  /** Milliseconds that each call takes. */
  work: number
}

/** A call that reached a service. A run that is `refused` has no effect. */
export interface Call {
  type: "call"
  run: string
  service: Service
  phase: "run" | "refused" | "undo" | "cleanup"
  key: string
}

export interface Ended {
  type: "ended"
  run: string
  status: string
  /** The name of the error. */
  error?: string | undefined
  /** By service, the key that its reply gave. */
  receipts?: Partial<Record<Service, string>> | undefined
  unresolved?: { step: string; reason: string; message: string }[] | undefined
}

export type Note = Call | Ended | { type: "mischief"; kind: string } | { type: "doubt"; run: string }

export function orderOf(number: number, dice: Dice): Order {
  const flow = dice.pick(Object.keys(MAY_FAIL) as Order["flow"][])
  const failAt = number % 3 === 0 ? dice.pick<Service>(MAY_FAIL[flow]) : undefined
  return { id: `run-${number}`, flow, failAt, work: dice.below(60) }
}

export const KILLERS: Pick<Order, "flow" | "failAt" | "killAt">[] = [
  { flow: "stockPivot", failAt: "stock", killAt: "run stock" },
  { flow: "plain", failAt: undefined, killAt: "run bank" },
  { flow: "plain", failAt: "ship", killAt: "undo bank" },
  { flow: "concurrent", failAt: undefined, killAt: "run ship" },
  { flow: "bankPivot", failAt: "bank", killAt: "undo ship" },
  { flow: "bankPivot", failAt: undefined, killAt: "run bank" },
  { flow: "stockPivot", failAt: undefined, killAt: "run stock" },
  { flow: "bankPivot", failAt: "bank", killAt: "run bank" },
  { flow: "plain", failAt: "ship", killAt: "run ship" },
]
