import type { AllOf, AnyOf, DefineAction, DefineEvent, DefineSpec, Has, Not, Tx } from "../types/index.js"
import * as actions from "./action.js"
import * as events from "./event.js"
import * as specs from "./spec.js"
import * as flows from "./tx.js"

// The builder checks its arguments at run time and knows no context types. Here it meets its compile-time model.

/** Starts a flow. Every call on it returns a new flow; a mistake that shows at once throws `InvalidFlow`. */
export const tx: Tx = flows.tx as unknown as Tx

/** Defines a step's work and how to reverse it. A wrong option throws `InvalidFlow`. */
export const action: DefineAction = actions.action as unknown as DefineAction

/**
 * Names a predicate on the context. If it throws, the run rolls back. An empty name, or a test that is no function,
 * throws `InvalidFlow`.
 */
export const spec: DefineSpec = specs.spec as unknown as DefineSpec

/**
 * Holds when the given spec does not. If it throws, the run rolls back. Throws `InvalidFlow` for what is no spec or
 * function.
 */
export const not: Not = specs.not as unknown as Not

/**
 * Holds when every spec does. It asks left to right, and stops at the first that does not hold. If one throws, the run
 * rolls back. Throws `InvalidFlow` for what is no spec or function.
 */
export const allOf: AllOf = specs.allOf as unknown as AllOf

/**
 * Holds when some spec does. It asks left to right, and stops at the first that holds. If one throws, the run rolls
 * back. Throws `InvalidFlow` for what is no spec or function.
 */
export const anyOf: AnyOf = specs.anyOf as unknown as AnyOf

/**
 * Holds when a key is neither `undefined` nor `null`, and narrows it in the branch. Throws `InvalidFlow` for a key that
 * is no name.
 */
export const has: Has = specs.has as unknown as Has

/**
 * Defines a message that a run can wait for. A payload that fails its schema is refused, and the run unaffected. An
 * empty name, or what is no schema, throws `InvalidFlow`.
 */
export const event: DefineEvent = events.event as unknown as DefineEvent
