import type * as Context from "effect/Context"
import type { Place } from "../plan/ids.js"
import type { Failure } from "./failure.js"
import type { Frame } from "./frame.js"
import type { Policy } from "./policy.js"

/** A context, or what a step gives. */
export type Values = Readonly<Record<string, unknown>>

export type ErrorClass = abstract new (...args: never) => unknown

export type ServiceKey = Context.Key<unknown, unknown>

/** One of an action's functions, with all that governs its calls. */
export interface Callable {
  readonly name: string
  readonly fn: (context: Values, step: unknown) => unknown
  readonly uses: readonly (readonly [property: string, key: ServiceKey])[]
  readonly retry: Policy | undefined
  readonly timeout: number | undefined
}

/** Names a command of another service. */
export interface CommandRef {
  readonly service: string
  readonly queue: string
  readonly name: string
}

export interface ActionCode {
  /** Set for a remote step. */
  readonly command: CommandRef | undefined
  readonly run: Callable
  readonly undo: Callable | undefined
  readonly cleanup: Callable | undefined
  readonly errors: readonly ErrorClass[]
}

/** How a step or nested flow is fitted into its chain. */
export interface Wiring {
  readonly with: ((context: Values) => unknown) | undefined
  readonly into: string | undefined
}

/** How a node ended: `undefined` to go on, `"succ"` to end the nearest procedure, or a failure. */
export type Ending = undefined | "succ" | Failure

export type Next = (ending: Ending) => void

/** A compiled node. `start` calls `next` exactly once, at once or later, and never throws. */
export interface Op {
  readonly place: Place
  start(frame: Frame, next: Next): void
}

export type Body = readonly Op[]

export const NO_VALUES: Values = Object.freeze({})

export const isValues = (value: unknown): value is Values =>
  typeof value === "object" && value !== null && !Array.isArray(value)

/** Says what a wrong value is without printing user data, which may be secret. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value)
  if (Array.isArray(value)) return "an array"
  return typeof value === "object" ? "an object" : `a ${typeof value}`
}
