import type { Action, ActionUses, AnyAction } from "./action.js"
import type { AnyFlow, ContextOf, Flow, InputOf, StateOf } from "./flow.js"
import type { Get, IsAny, Or, Same } from "./helpers.js"
import type { Forgive, MapperProblem, NeedsProblem } from "./needs.js"
import type { Quoted, Subject, Text } from "./problems.js"
import type { Either, NewSlot, NewVariant, ObjectOf, OutputVariants, Primitive, Then } from "./slots.js"
import type { ChainState, ContextIn, FinallyGave, Give, IsMarked, Mark, With } from "./state.js"
import type { Callable, ErrorClass, Returned, Taken } from "./values.js"

/** An action or a flow, as a chain sees it. */
interface Piece<
  Who = unknown,
  Needs = unknown,
  Gives = unknown,
  Variants = unknown,
  Errors = unknown,
  Requirements = unknown,
  Uses = unknown,
  Pivot = unknown,
  Marks = unknown,
> {
  readonly who: Who
  readonly needs: Needs
  readonly gives: Gives
  readonly variants: Variants
  readonly errors: Errors
  readonly requirements: Requirements
  readonly uses: Uses
  readonly pivot: Pivot
  readonly marks: Marks
}

export type PieceOf<X> =
  X extends Action<infer Needs, infer Gives, infer E, infer R, infer Name, unknown>
    ? Piece<
        Subject<"Step", Name>,
        Needs,
        Gives,
        OutputVariants<Gives>,
        E,
        R,
        ActionUses<X>,
        never,
        IsAny<Gives> extends true ? "broken" : never
      >
    : X extends { readonly "~flow": unknown }
      ? FlowPiece<InputOf<X>, StateOf<X>>
      : never

type FlowPiece<In, S> = S extends ChainState
  ? Piece<
      Subject<"Flow", S["name"]>,
      In,
      ObjectOf<FinallyGave<S>>,
      FinallyGave<S>,
      S["errors"],
      S["requirements"],
      S["uses"],
      S["pivot"],
      S["marks"] & ("broken" | "fails" | "exclusive" | ([S["exits"]] extends [never] ? "failed" : never))
    >
  : never

/** What can be a step. */
export type Runnable = AnyAction | AnyFlow

/** As `Runnable`, by the mark alone, which is cheaper to compare. */
export type StepLike = { readonly "~action": unknown } | { readonly "~flow": unknown }

/** What a generic helper may add to `Self`: what its context is known to satisfy, or anything if it infers its input. */
export type Fitting<Self> =
  | Action<ContextOf<Self> & {}, unknown, unknown, unknown>
  | Flow<ContextOf<Self> & {}, unknown, unknown, unknown>
  | ([Get<StateOf<Self>, "needs">] extends [never] ? never : Runnable)

/** What an action or a flow needs. Of a union, what meets them all. */
export type NeedsOf<X> = Taken<X extends unknown ? (needs: Get<PieceOf<X>, "needs">) => void : never>

/** What an action or a flow gives. A flow gives the keys that its steps gave, and not its input. */
export type GivesOf<X> = Get<PieceOf<X>, "gives">

/** The declared errors of an action or a flow. */
export type ErrorOf<X> = Get<Get<X, "~flow"> | Get<X, "~action">, "errors">

/** The services that an action or a flow still requires. */
export type RequirementsOf<X> = Get<Get<X, "~flow"> | Get<X, "~action">, "requirements">

export type WhoIs<X> = Text<Get<PieceOf<X>, "who">>

/** What a callback of the chain needs: nothing new, if it was given the context's own type. */
export type OwnNeeds<S, F> = Same<Taken<F>, ContextIn<S>> extends true ? {} : Taken<F>

/** The options of a step. */
export interface StepOptions<Context = never, Needs = unknown> {
  /** The step's name in this flow, in place of the action's. */
  readonly name?: string | undefined
  /** Makes what the step needs from the context. If it throws, the run rolls back. */
  readonly with?: ((ctx: Context) => Needs | {}) | undefined
  /** Puts what the step gives under this key. */
  readonly into?: string | undefined
}

type Mapper<Options> = Extract<Get<Options, "with">, Callable>

/** `Variants` or, if there is a key `Into`, `Value` under that key. */
export type Placed<Into, Value, Variants> = [Into] extends [never]
  ? Variants
  : string extends Into
    ? NewVariant<never>
    : Into extends string
      ? NewVariant<NewSlot<Into, Value>>
      : Variants

type Nested<Gives> = Gives extends object ? Gives : undefined

/** `S` after an action or a flow. With no `X`, the compiler has skipped an argument because of an error. */
export type AfterStep<S, X, Options = {}> = [X] extends [never]
  ? Mark<S, "broken">
  : [Options] extends [never]
    ? Mark<S, "broken">
    : Add<
        Forgive<S, [Mapper<Options>] extends [never] ? NeedsOf<X> : OwnNeeds<S, Mapper<Options>>>,
        PieceOf<X>,
        Get<Options, "into">
      >

type Add<S, P, Into> = [P] extends [never]
  ? Mark<S, "broken">
  : AddVariants<S, P, Placed<Into, Nested<Get<P, "gives">>, Get<P, "variants">>>

type AddVariants<S, P, Variants> = S extends ChainState
  ? With<
      S,
      {
        known: Then<S["known"], Variants>
        gave: Then<S["gave"], Variants>
        errors: S["errors"] | Get<P, "errors">
        requirements: S["requirements"] | Get<P, "requirements">
        uses: S["uses"] | Get<P, "uses">
        pivot: IsMarked<S, "block"> extends true ? S["pivot"] : Or<S["pivot"], Get<P, "pivot">>
        marks: S["marks"] | Exclude<Get<P, "marks">, "exclusive"> | "started"
      }
    >
  : never

/** `S` after its pivot. One that is misplaced does not count, so that no other link is blamed for it. */
export type AfterPivot<S, A, Options = {}> = [PivotProblem<S, A>] extends [never]
  ? With<AfterStep<S, A, Options>, { pivot: Get<A, "name"> }>
  : AfterStep<S, A, Options>

export type ThePivot<Name> = string extends Name ? "the pivot" : `the pivot ${Quoted<Name>}`

type PlacementProblem<S, What extends string> =
  IsMarked<S, "block"> extends true
    ? `${What} inside a block. A pivot belongs at the top level of a flow.`
    : [Get<S, "pivot">] extends [never]
      ? never
      : `${What} after ${ThePivot<Get<S, "pivot">>}. A flow has only one.`

/** What rule 24 has against making an action the pivot. */
export type PivotProblem<S, A> =
  A extends Action<never, unknown, unknown, unknown, string, infer Reversible>
    ? Or<
        PlacementProblem<S, `${WhoIs<A>} is a pivot`>,
        [Reversible] extends [true] ? `${WhoIs<A>} has undo or cleanup, but a pivot is never undone.` : never
      >
    : "A pivot must be an action."

/** What rule 16 has against a nested flow. */
export type ExclusiveProblem<P> = P extends Piece
  ? "exclusive" extends P["marks"]
    ? `${Text<P["who"]>} has 'exclusive', so it cannot be part of another flow. Move the option to the outer flow.`
    : never
  : never

/** What rule 24 has against a nested flow. */
type NestingProblem<S, P> = P extends Piece
  ? [P["pivot"]] extends [never]
    ? [Get<S, "pivot">] extends [never]
      ? never
      : "fails" extends P["marks"]
        ? `${Text<P["who"]>} has a fail, after ${ThePivot<Get<S, "pivot">>}, when nothing can be rolled back.`
        : never
    : PlacementProblem<S, `${Text<P["who"]>} has ${ThePivot<P["pivot"]>}`>
  : never

/** What is wrong, if anything, with an action or a flow at this link. A mapper's faults are told at the options. */
export type StepProblem<S, X, Options = {}> = [X] extends [StepLike]
  ? Or<
      Or<ExclusiveProblem<PieceOf<X>>, NestingProblem<S, PieceOf<X>>>,
      [Options] extends [never]
        ? never
        : [Mapper<Options>] extends [never]
          ? NeedsProblem<S, WhoIs<X>, NeedsOf<X>>
          : never
    >
  : "A step is an action, a flow, or a name and a function."

export type OptionsProblem<S, X, Options> = [Options] extends [Callable | Exclude<Primitive, undefined>]
  ? OptionsUsage<X>
  : Or<
      UnknownOptions<WhoIs<X>, Exclude<keyof Options, keyof StepOptions>>,
      [Options] extends [StepOptions | undefined]
        ? [Mapper<Options>] extends [never]
          ? never
          : Or<
              NeedsProblem<S, `The 'with' of ${Uncapitalize<WhoIs<X>>}`, OwnNeeds<S, Mapper<Options>>>,
              MapperProblem<WhoIs<X>, NeedsOf<X>, Returned<Mapper<Options>>>
            >
        : OptionsUsage<X>
    >

type OptionsUsage<X> = `${WhoIs<X>} takes the options { name: string, with: (ctx) => needs, into: string }.`

type UnknownOptions<Who extends string, Keys> = [Keys] extends [never]
  ? never
  : `${Who} has the option ${Quoted<Keys>}, but a step takes only name, with and into.`

/** What is wrong, if anything, with a function that reads the context, such as a loop's `over`. */
export type ReaderProblem<S, Who extends string, F, Expected, Advice extends string> = F extends Callable
  ? [Returned<F>] extends [Expected]
    ? NeedsProblem<S, Who, OwnNeeds<S, F>>
    : `${Who} ${Advice}`
  : F extends Expected
    ? never
    : `${Who} ${Advice}`

/** `S` once a function has read its context. */
export type Read<S, F> = [F] extends [never] ? S : [F] extends [Callable] ? Forgive<S, OwnNeeds<S, F>> : S

type Unmergeable<Payload> = unknown extends Payload
  ? true
  : Payload extends Exclude<Primitive, undefined> | readonly unknown[]
    ? true
    : never

export type PayloadProblem<Payload, Into> = [Into] extends [never]
  ? [Unmergeable<Payload>] extends [never]
    ? never
    : "This wait cannot merge a payload that is not an object into the context. Name it with { into: 'key' }."
  : never

export type AfterWait<S, Payload, Into> = [PayloadProblem<Payload, Into>] extends [never]
  ? Give<S, Placed<Into, Payload extends void ? undefined : Payload, OutputVariants<Payload>>>
  : Mark<S, "broken">

export type FailProblem<S, Failure> = Or<
  [Get<S, "pivot">] extends [never]
    ? never
    : `This fail comes after ${ThePivot<Get<S, "pivot">>}, when nothing can be rolled back.`,
  [Failure] extends [ErrorClass]
    ? "fail takes an error, not its class. Write new before it."
    : ReaderProblem<S, "This fail", Failure, unknown, "">
>

export type AfterFail<S, Failure> = With<
  Read<S, Failure>,
  {
    errors: Get<S, "errors"> | (Failure extends Callable ? Returned<Failure> : Failure)
    marks:
      Get<Read<S, Failure>, "marks"> | "started" | "fails" | (IsMarked<S, "succeeded"> extends true ? never : "failed")
  }
>

export type SuccProblem<S> =
  IsMarked<S, "block" | "started"> extends true
    ? never
    : "tx().succ() would end only itself. To end the enclosing procedure, write (t) => t.succ()."

export type AfterSucc<S> = S extends ChainState
  ? IsMarked<S, "failed" | "succeeded"> extends true
    ? S
    : With<S, { exits: Either<S["exits"] | S["gave"], "maybe">; marks: S["marks"] | "started" | "succeeded" }>
  : never
