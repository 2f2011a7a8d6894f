import type { Effect } from "effect/Effect"
import type { Action, OutputProblem } from "./action.js"
import type { Get, IsAny, Or, Unchecked } from "./helpers.js"
import type { CallProblem, NeedsProblem } from "./needs.js"
import type { Checked, CheckedIn, Text } from "./problems.js"
import type { EffectUses } from "./services.js"
import type { ObjectOf } from "./slots.js"
import type { ContextIn, IsMarked, Mark } from "./state.js"
import type {
  AfterStep,
  ExclusiveProblem,
  NeedsOf,
  OwnNeeds,
  PieceOf,
  Runnable,
  StepLike,
  ThePivot,
  WhoIs,
} from "./steps.js"
import type { Returned } from "./values.js"

/**
 * What a generator yields for a step that fails on purpose with `E` and requires the services `R`. A helper that needs
 * a return type, as one that calls itself does, is a `Generator<StepRequest<E, R>, Result>`.
 */
export interface StepRequest<out E = never, out R = never, out Uses = unknown, out Marks = never> {
  /** For the compiler only: there is no such property at run time. */
  readonly "~request": { readonly errors: E; readonly requirements: R; readonly uses: Uses; readonly marks: Marks }
}

/** What `step` returns in a generator. Nothing runs until it is given to `yield*`. */
export interface GenStep<out Gives = unknown, out Request = unknown> {
  /** For the compiler only: there is no such property at run time. */
  readonly "~step": true
  [Symbol.iterator](): Iterator<Request, Gives, unknown>
}

type NewRequest<E, R, Uses, Marks> = 0 extends 0 ? StepRequest<E, R, Uses, Marks> : never
type NewStep<Gives, Request> = 0 extends 0 ? GenStep<Gives, Request> : never

type StepOf<P> = ([P] extends [never] ? true : IsMarked<P, "broken">) extends true
  ? GenStep<Unchecked, StepRequest<never, never, never, "broken">>
  : NewStep<ObjectOf<Get<P, "variants">>, NewRequest<Get<P, "errors">, Get<P, "requirements">, Get<P, "uses">, never>>

type PivotInGenerator<P> = P extends { readonly who: infer Who; readonly pivot: infer Pivot }
  ? [Pivot] extends [never]
    ? never
    : `${Text<Who>} has ${ThePivot<Pivot>} inside a generator. A pivot belongs at the top level of a flow.`
  : never

type CalleeProblem<X> = [X] extends [StepLike]
  ? Or<ExclusiveProblem<PieceOf<X>>, PivotInGenerator<PieceOf<X>>>
  : "In a generator, step takes an action or a flow, and then what it needs."

/** Stands for the needs while they are not yet known, so that a value written in place keeps its literals and tuples. */
type Literal = "" | 0 | 0n | boolean | [] | Literal[] | { [key: string]: Literal }

/** The second argument of a generator. A helper takes it too, and is called with `yield*`. */
export interface GenTools {
  readonly step: {
    /**
     * With `yield*`, runs an action or a flow that needs nothing, and gives what it gives. If it fails, its own work
     * is rolled back and its error is thrown here.
     */
    <X = never>(
      actionOrFlow: Checked<X, never, Or<CalleeProblem<X>, CallProblem<WhoIs<X>, NeedsOf<X>, {}>>>,
    ): StepOf<PieceOf<X>>
    /**
     * With `yield*`, runs an action or a flow on `needs`, and gives what it gives. If it fails, its own work is rolled
     * back and its error is thrown here.
     */
    <X = never, Given = never>(
      actionOrFlow: Checked<X, never, CalleeProblem<X>, Runnable>,
      needs:
        Checked<Given, NeedsOf<X>, CallProblem<WhoIs<X>, NeedsOf<X>, Given>> | ([X] extends [never] ? Literal : never),
    ): StepOf<PieceOf<X>>
  }
}

type Yielded<Body> = Returned<Body> extends Iterator<infer Yields, unknown, never> ? Yields : never
type Output<Body> = Returned<Body> extends Iterator<unknown, infer Gives, never> ? Gives : never
type Requests<Body> = Get<Extract<Yielded<Body>, { readonly "~request": unknown }>, "~request">

/** Whether an `any`, or a mistake that has been told already, hides what the steps declare. */
type IsObscured<Body> = IsAny<Yielded<Body>> extends true ? true : IsMarked<Requests<Body>, "broken">

type Eventual = PromiseLike<unknown> | Effect<unknown, unknown, unknown>
type Has<Union, Kind> = IsAny<Union> extends true ? false : [Extract<Union, Kind>] extends [never] ? false : true

type YieldProblem<Yields> = [Yields] extends [{ readonly "~request": unknown }]
  ? never
  : Has<Yields, GenStep> extends true
    ? "This generator has a yield without its star. Write yield* step(...)."
    : Has<Yields, Eventual> extends true
      ? "This generator yields an Effect or a promise. Put that work in an action, and write yield* step(action)."
      : "This generator yields something that is not a step. It may only yield* step(...), or a helper that does."

type ReturnProblem<Gives> =
  Has<Gives, GenStep | Generator<unknown, unknown, never>> extends true
    ? "This generator returns a step or a helper that has not run. Write return yield* step(...)."
    : Has<Gives, Eventual> extends true
      ? "This generator returns an Effect or a promise. Put that work in an action, and write yield* step(action)."
      : OutputProblem<"This generator", Gives>

type BodyProblem<Body> = [Body] extends [(ctx: never, tools: GenTools) => Generator<unknown, unknown, never>]
  ? IsObscured<Body> extends true
    ? never
    : Or<YieldProblem<Yielded<Body>>, ReturnProblem<Output<Body>>>
  : [Body] extends [(...args: never) => AsyncIterable<unknown>]
    ? "A generator cannot be async. Write function*, and put what it awaits in an action."
    : "gen takes a generator function, as in function* (ctx, { step }) { ... }."

/** The type of the argument of `gen`. */
export type CheckedGenerator<S, Body> = CheckedIn<
  S,
  Body,
  // With a return type, a bare `yield` gets no second error for its implicit `any`.
  (ctx: ContextIn<S>, tools: GenTools) => Generator<unknown, unknown>,
  Or<BodyProblem<Body>, NeedsProblem<S, "This generator", OwnNeeds<S, Body>>>
>

type UsesOf<Request> = Request extends { readonly uses: infer Uses; readonly requirements: infer R }
  ? unknown extends Uses
    ? EffectUses<"A generator", R, "either">
    : Uses
  : never

/** `S` after a generator, which a chain sees as one action. */
export type AfterGenerator<S, Body> = [Body] extends [never]
  ? Mark<S, "broken">
  : [BodyProblem<Body>, IsObscured<Body>] extends [never, false]
    ? AfterStep<
        S,
        Action<
          OwnNeeds<S, Body>,
          Or<Output<Body>, void>,
          Get<Requests<Body>, "errors">,
          Get<Requests<Body>, "requirements">,
          string,
          boolean,
          UsesOf<Requests<Body>>
        >
      >
    : Mark<S, "broken">
