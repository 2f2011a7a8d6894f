import type { BodyBuilder } from "./flow.js"
import type { Get, IsUnion, Or } from "./helpers.js"
import type { Contradicted, Meet, MeetAll } from "./needs.js"
import type { CheckedIn, Quoted } from "./problems.js"
import type { Cross, Either, Empty, Find, NewSlot, NewVariant, Slot, SlotsIn, Then, ValuesOf } from "./slots.js"
import type { ChainState, FinallyGave, IsMarked, Mark, Visible, With } from "./state.js"
import type { AfterStep, Fitting, StepLike, StepProblem } from "./steps.js"
import type { Callable, Returned } from "./values.js"

/** The state at the start of a body: it sees the context so far, and has itself given and declared nothing. */
export type Enter<S> = With<
  S,
  {
    gave: Empty
    exits: never
    errors: never
    requirements: never
    uses: never
    marks: (Get<S, "marks"> & "broken") | "block"
  }
>

/** A body written as a callback, in a block that starts from `S`. */
export type Callback<S> = (t: BodyBuilder<Enter<S>>) => unknown

/** The state at the end of a body. With no `Body`, the compiler has skipped a callback because of an error. */
export type End<S, Body> = [Body] extends [never]
  ? Mark<Enter<S>, "broken">
  : Body extends Callable
    ? Returned<Body> extends { readonly "~body": infer Ended extends ChainState }
      ? Ended
      : Mark<Enter<S>, "broken">
    : AfterStep<Enter<S>, Body>

export type BodyProblem<S, Body> = Body extends Callable
  ? Body extends (t: BodyBuilder<Enter<S>>) => { readonly "~body": unknown }
    ? never
    : "A callback body must return the chain that it builds on its own t, as in (t) => t.step(action)."
  : Body extends StepLike
    ? StepProblem<Enter<S>, Body>
    : "A body is an action, a flow, or a callback such as (t) => t.step(action)."

/** The type of an argument that is a body. `More` is a further problem of the block, to be told here. */
export type CheckedBody<Self, S, Body, More = never> = CheckedIn<
  S,
  Body,
  Callback<S>,
  Or<BodyProblem<S, Body>, More>,
  Callback<S> | Fitting<Self>
>

/** The state at the end of a body that is a procedure, which `succ` does not pass through (rule 17). */
export type ProcedureEnd<S, Body> = Close<S, End<S, Body>>

type Close<S, Ended> = Ended extends ChainState
  ? [Ended["exits"]] extends [never]
    ? Ended
    : With<
        Ended,
        {
          known: Then<Get<S, "known">, FinallyGave<Ended>>
          present: Get<S, "present">
          gave: FinallyGave<Ended>
          exits: never
          marks: Exclude<Ended["marks"], "failed" | "succeeded">
        }
      >
  : never

/** `S` with what its bodies need, declare and require, but without what they give. */
export type Collect<S, Ends> = S extends ChainState
  ? With<
      S,
      {
        needs: MeetAll<Ends, S["needs"]>
        errors: S["errors"] | Get<Ends, "errors">
        requirements: S["requirements"] | Get<Ends, "requirements">
        uses: S["uses"] | Get<Ends, "uses">
        marks:
          | S["marks"]
          | (Get<Ends, "marks"> & ("broken" | "fails"))
          | ([Disputed<S, Ends>] extends [never] ? never : "broken")
          | "started"
      }
    >
  : never

type Disputed<S, Ends> = Contradicted<MeetAll<Ends, Get<S, "needs">>>

/** What is wrong, if anything, with the input that several bodies of a `tx()` need together. */
export type SiblingsProblem<S, Ends> =
  IsMarked<Ends, "broken"> extends true
    ? never
    : [Disputed<S, Ends>] extends [never]
      ? never
      : `Two branches need ${Quoted<Disputed<S, Ends>>} with different types.`

type Reached<Ends> = Ends extends unknown ? (IsMarked<Ends, "failed" | "succeeded"> extends true ? never : Ends) : never

/**
 * `S` after a block in which one of the bodies ran to its end. If `Narrows`, their contexts hold no lent keys, and
 * what they all know of a key stays known.
 */
export type Join<S, Ends, Narrows = true> = JoinReached<Collect<S, Ends>, Ends, Reached<Ends>, Narrows>

type JoinReached<S, Ends, Live, Narrows> = S extends ChainState
  ? With<
      [Live] extends [never]
        ? Mark<Continue<S, Ends, false>, IsMarked<Ends, "succeeded"> extends true ? "succeeded" : "failed">
        : Continue<S, Live, Narrows>,
      { exits: Either<S["exits"] | Cross<S["gave"], Get<Ends, "exits">>, "maybe"> }
    >
  : never

type Continue<S, Live, Narrows> = S extends ChainState
  ? IsUnion<Live> extends true
    ? Branch<
        Defaulted<S, Either<Get<Live, "gave">, "branch">, Get<Live, "present">>,
        Either<Get<Live, "gave">, "branch">,
        Narrows extends true ? Live : never
      >
    : With<
        S,
        Narrows extends true
          ? { known: Get<Live, "known">; gave: Then<S["gave"], Get<Live, "gave">>; present: Get<Live, "present"> }
          : { known: Then<S["known"], Get<Live, "gave">>; gave: Then<S["gave"], Get<Live, "gave">> }
      >
  : never

/** Where a branch gives a key that `has` did not find, an inferred input may have that key only with the same type. */
type Defaulted<S, Gave, Tested> = [Get<S, "needs">] extends [never]
  ? S
  : With<
      S,
      { needs: Meet<Get<S, "needs">, NewVariant<Defaults<Find<SlotsIn<Gave>, Tested>, SlotsIn<Get<S, "needs">>>>> }
    >

type Defaults<Given, Needed> =
  Given extends Slot<infer Key, infer Value, "branch">
    ? unknown extends Get<Find<Needed, Key>, "value">
      ? NewSlot<Key, Value | null | undefined, "maybe">
      : never
    : never

type Branch<S, Gave, Live> = With<
  S,
  {
    known: Cross<
      Get<S, "known">,
      [Live] extends [never] ? Gave : NewVariant<Settle<SlotsIn<Gave>, Visible<With<Live, { needs: Get<S, "needs"> }>>>>
    >
    gave: Cross<Get<S, "gave">, Gave>
  }
>

/** A key that one branch gives is certain after all if `has` found it in the other. */
type Settle<Slots, Finals> =
  Slots extends Slot<infer Key, unknown, "branch" | "maybe", infer Readonly>
    ? false extends IsCertain<Finals, Key>
      ? Slots
      : NewSlot<Key, ValuesOf<Find<SlotsIn<Finals>, Key>>, "always", Readonly>
    : Slots

type IsCertain<Variants, Key> = Variants extends unknown
  ? "always" extends Get<Find<SlotsIn<Variants>, Key>, "presence">
    ? true
    : false
  : never
