import type { Duration as EffectDuration, Unit } from "effect/Duration"
import type { Effect } from "effect/Effect"
import type { StandardSchemaV1 } from "effect/StandardSchema"

/** Milliseconds, a string such as `"5 seconds"`, or an Effect `Duration`. */
export type Duration = number | `${number} ${Unit}` | "Infinity" | EffectDuration

/** A class of errors. */
export type ErrorClass<E = unknown> = abstract new (...args: never) => E

/** Error classes, `_tag` strings and predicates. An error, as it was thrown, matches if any of them says so. */
export type Matcher = readonly (ErrorClass | string | ((error: unknown) => boolean))[]

/** How often, and after which errors, to try again. When the tries run out, the last error stands. */
export interface Policy {
  /** Counts all tries, the first too. May be `Infinity`. */
  readonly attempts: number
  /** The pause before the second try: 0 by default, and 100 ms for an undo. */
  readonly delay?: Duration | undefined
  /** The factor by which each pause grows: 1 by default, and 2 for an undo. */
  readonly backoff?: number | undefined
  /** The longest pause. */
  readonly maxDelay?: Duration | undefined
  /** Varies each pause at random, so that runs which failed together do not come back together. */
  readonly jitter?: boolean | undefined
  /** Only these errors are tried again. */
  readonly on?: Matcher | undefined
  /** These errors are never tried again. */
  readonly except?: Matcher | undefined
}

/** An Effect Schema that needs no services. It is described here so that only its users load Schema's types. */
export interface EffectSchema<In = unknown, Out = In> {
  readonly "~effect/Schema/Schema": unknown
  readonly Encoded: In
  readonly Type: Out
  readonly DecodingServices: never
}

/** A Standard Schema (Zod, Valibot, ArkType) or an Effect Schema, which takes `In` and gives `Out`. */
export type Schema<In = unknown, Out = In> = StandardSchemaV1<In, Out> | EffectSchema<In, Out>

export type SchemaInput<S> = S extends { readonly Encoded: infer In; readonly "~effect/Schema/Schema": unknown }
  ? In
  : S extends StandardSchemaV1
    ? StandardSchemaV1.InferInput<S>
    : never

export type SchemaOutput<S> = S extends { readonly Type: infer Out; readonly "~effect/Schema/Schema": unknown }
  ? Out
  : S extends StandardSchemaV1
    ? StandardSchemaV1.InferOutput<S>
    : never

/** A value that comes directly, by Promise or by Effect. */
export type Eventually<T> = T | PromiseLike<T> | Effect<T, unknown, unknown>

export type Callable = (...args: never) => unknown
export type Returned<F> = F extends (...args: never) => infer Result ? Result : never

/** The type of a function's `ctx`: `unknown` if it takes none. */
export type Taken<F> = [F] extends [(ctx: infer Context, ...rest: never) => unknown] ? Context : unknown

export type ValueOf<Result> = 0 extends 1 & Result
  ? Result
  : Result extends Effect<infer A, unknown, unknown>
    ? A
    : Awaited<Result>

/** Effect's `UnknownError` and `TimeoutError` never count as declared (rule 1). */
export type FailureOf<Result> = 0 extends 1 & Result
  ? never
  : Result extends Effect<unknown, infer E, unknown>
    ? Exclude<
        E,
        { readonly "~effect/Cause/UnknownError": unknown } | { readonly "~effect/Cause/TimeoutError": unknown }
      >
    : never

export type EnvironmentOf<Result> = 0 extends 1 & Result
  ? never
  : Result extends Effect<unknown, unknown, infer R>
    ? R
    : never
