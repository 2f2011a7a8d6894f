import type { BodyProblem, Callback, Collect, End, Enter, Join, ProcedureEnd, SiblingsProblem } from "./bodies.js"
import type { Get, IsUnion, Or, Unchecked } from "./helpers.js"
import type { Ask, NeedsProblem } from "./needs.js"
import type { RunError } from "./outcome.js"
import type { Quoted, Reported, Unless } from "./problems.js"
import type { Either, Empty, Find, KeysIn, NewSlot, SlotsIn, Then } from "./slots.js"
import type { Assume, Test } from "./spec.js"
import type { CaseName, Give, IsMarked, KeepCase, Lend, Mark, Visible, With } from "./state.js"
import type { Runnable, WhoIs } from "./steps.js"
import type { Callable, ErrorClass } from "./values.js"

export type IfTrue<S, Condition> = Assume<Test<S, Condition>, Condition, "ifTrue">
export type IfFalse<S, Condition> = Assume<Test<S, Condition>, Condition, "ifFalse">

export type AfterOptional<S, Condition, Body> = Join<
  Test<S, Condition>,
  End<IfTrue<S, Condition>, Body> | Enter<IfFalse<S, Condition>>
>

export type BothEnds<S, Condition, Body, Else> = End<IfTrue<S, Condition>, Body> | End<IfFalse<S, Condition>, Else>

type ValueAt<S, Key> = Get<Find<SlotsIn<Visible<S>>, Key>, "value">
type IsWide<Value> = Value extends string | number | boolean
  ? string extends Value
    ? true
    : number extends Value
      ? true
      : never
  : true

/** `S` once it has read the key. A flow that infers its input takes the cases as the key's type, if it knows no better. */
export type Matching<S, Key, Cases> = [ValueAt<S, Key>] extends [never]
  ? Ask<S, { [K in Key & string]: Cases }>
  : true extends IsWide<ValueAt<S, Key>>
    ? Ask<S, { [K in Key & string]: Cases }>
    : S

/**
 * Whether an inferred input gets a variant for each case, so that each needs only its own keys. Only one key may
 * split it, or the variants would multiply.
 */
type Splits<S, Key> =
  Key extends KeysIn<Get<S, "known">>
    ? false
    : IsUnion<Get<S, "needs">> extends false
      ? true
      : true extends HasSeveral<Get<S, "needs">, Key>
        ? false
        : true
type HasSeveral<Variants, Key> = Variants extends unknown ? IsUnion<Get<Find<SlotsIn<Variants>, Key>, "value">> : never

/** The state in which one case starts. */
type InCase<S, Key, Case> = [KeepCase<Visible<S>, Key, Case>] extends [never]
  ? Mark<S, "broken">
  : Key extends KeysIn<Get<S, "known">>
    ? With<S, { known: KeepCase<Get<S, "known">, Key, Case> }>
    : Splits<S, Key> extends true
      ? With<S, { needs: KeepCase<Get<S, "needs">, Key, Case> }>
      : Lend<S, Find<SlotsIn<Either<KeepCase<Visible<S>, Key, Case>, "maybe">>, Key>>

type CaseEnds<S, Key, Bodies, Cases extends keyof Bodies = keyof Bodies> = Cases extends unknown
  ? Rejoin<S, Key, Cases, End<InCase<S, Key, Cases>, Bodies[Cases]>>
  : never

/** Gives a case's end back the variants of an inferred input that belong to the other cases. */
type Rejoin<S, Key, Case, Ended> =
  Splits<S, Key> extends true
    ? With<
        Ended,
        {
          needs:
            Get<Ended, "needs"> | KeepCase<Get<S, "needs">, Key, Exclude<CaseName<ValueAt<S, Key>>, CaseName<Case>>>
        }
      >
    : Ended

export type CheckedCases<S, Key, Cases extends PropertyKey, Bodies> = {
  readonly [Case in Cases]: NoInfer<CheckedCase<Matching<S, Key, Cases>, Key, Case, Get<Bodies, Case>>>
}

type CheckedCase<S, Key, Case, Body> = [Body] extends [never]
  ? Callback<InCase<S, Key, Case>> | Runnable
  : Unless<
      Reported<InCase<S, Key, Case>, BodyProblem<InCase<S, Key, Case>, Body>>,
      Callback<InCase<S, Key, Case>> | Body
    >

export type MatchProblem<S, Key, Cases, Bodies> = unknown extends Bodies
  ? never
  : Or<
      NeedsProblem<S, "This match", { [K in Key & string]: unknown }>,
      true extends IsWide<ValueAt<S, Key>>
        ? `The match on ${Quoted<Key>} needs a union of literal types there, so that every case can be listed.`
        : Or<
            | CasesSentence<Key, "has no case for", Exclude<CaseName<ValueAt<S, Key>>, CaseName<Cases>>, ".">
            | CasesSentence<
                Key,
                "has the case",
                Exclude<CaseName<Cases>, CaseName<ValueAt<S, Key>>>,
                ", which is not a value of that key."
              >,
            SiblingsProblem<S, CaseEnds<S, Key, Bodies>>
          >
    >

type CasesSentence<Key, Verb extends string, Cases, Rest extends string> = [Cases] extends [never]
  ? never
  : `The match on ${Quoted<Key>} ${Verb} ${Quoted<Cases>}${Rest}`

export type AfterMatch<S, Key, Bodies> = unknown extends Bodies
  ? Mark<S, "broken">
  : Join<S, Or<CaseEnds<S, Key, Bodies>, Mark<Enter<S>, "broken">>>

type BranchEnds<S, Bodies> = Bodies extends unknown ? ProcedureEnd<S, Bodies> : never
type BranchName<Body, Position extends unknown[]> = Body extends Callable
  ? `branch ${Position["length"]}`
  : Uncapitalize<WhoIs<Body>>

interface Giver<Who = string, Keys = unknown> {
  readonly who: Who
  readonly keys: Keys
}

type Clashes<Earlier, Who extends string, Keys> =
  Earlier extends Giver<infer Other extends string, infer Taken>
    ? [Keys & Taken] extends [never]
      ? never
      : `Concurrent ${Other} and ${Who} both give ${Quoted<Keys & Taken>}. Keep them apart with 'into'.`
    : never

/** For each branch, its own type or what is wrong with it. A clash is told at the later of two branches. */
type CheckBranches<S, Bodies, All, Done extends unknown[] = [], Earlier = never> = Bodies extends readonly [
  infer Body,
  ...infer Rest,
]
  ? CheckBranches<
      S,
      Rest,
      All,
      [
        ...Done,
        Or<
          Or<
            BodyProblem<S, Body>,
            Clashes<Earlier, BranchName<Body, [...Done, 0]>, KeysIn<Get<ProcedureEnd<S, Body>, "gave">>>
          >,
          Rest extends [] ? SiblingsProblem<S, BranchEnds<S, All>> : never
        >,
      ],
      Earlier | Giver<BranchName<Body, [...Done, 0]>, KeysIn<Get<ProcedureEnd<S, Body>, "gave">>>
    >
  : Bodies extends readonly (infer Body)[]
    ? [...Done, ...BodyProblem<S, Body>[]]
    : never

export type Branches<S> = readonly (Runnable | Callback<S>)[]

/** Until its callbacks have types, the compiler takes `Bodies` to be any list of branches. */
type IsPending<Bodies extends readonly unknown[]> = Runnable extends Bodies[number] ? true : false

export type CheckedBranches<S, Bodies extends readonly unknown[]> =
  IsPending<Bodies> extends true
    ? Bodies
    : [Reported<S, Get<CheckBranches<S, Bodies, Bodies[number]>, number>>] extends [never]
      ? Bodies
      : Blamed<Bodies, CheckBranches<S, Bodies, Bodies[number]>>

// A plain tuple, not `NoInfer` of one, so that the compiler blames one argument and not the list.
type Blamed<Bodies, Problems> = Bodies extends readonly [infer Body, ...infer Rest]
  ? Problems extends [infer Problem, ...infer Later]
    ? [Or<Problem, Body>, ...Blamed<Rest, Later>]
    : never
  : Bodies extends readonly []
    ? []
    : Get<Problems, number>[]

type GaveTogether<S, Bodies, Gave = Empty> = Bodies extends readonly [infer Body, ...infer Rest]
  ? GaveTogether<S, Rest, Then<Gave, Get<ProcedureEnd<S, Body>, "gave">>>
  : Bodies extends readonly []
    ? Gave
    : // A spread array may be empty.
      Then<Gave, Either<Get<BranchEnds<S, Get<Bodies, number>>, "gave"> | Empty, "maybe">>

export type AfterConcurrent<S, Bodies extends readonly unknown[]> =
  IsPending<Bodies> extends true
    ? Mark<S, "broken">
    : [Get<CheckBranches<S, Bodies, Bodies[number]>, number>] extends [never]
      ? Give<Collect<S, BranchEnds<S, Bodies[number]>>, GaveTogether<S, Bodies>>
      : Mark<S, "broken">

/** The type of `error` in a handler: what the entries of a matcher let through, of the errors `E` or of any other. */
type Caught<Entry, E> =
  Entry extends ErrorClass<infer Instance>
    ? Instance
    : Entry extends string
      ? Or<Extract<RunError<E>, { readonly _tag: Entry }>, { readonly _tag: Entry }>
      : Entry extends (error: unknown) => error is infer Guarded
        ? Guarded
        : unknown

/** Only a literal `_tag` proves an error handled: classes without one may merely look alike. */
type Unhandled<E, Entry> = Exclude<E, Handled<Entry>>
type Handled<Entry> = Entry extends string
  ? LiterallyTagged<{ readonly _tag: Entry }>
  : LiterallyTagged<Caught<Entry, never>>
type LiterallyTagged<E> = E extends { readonly _tag: infer Tag } ? (string extends Tag ? never : E) : never

export type Handling<S, Body, Matched> = Lend<
  S,
  NewSlot<
    "error",
    IsMarked<End<S, Body>, "broken"> extends true
      ? Unchecked
      : Caught<Get<Matched, number>, Get<End<S, Body>, "errors">>
  >
>

export type RecoverEnds<S, Body, Matched, Handler> =
  | With<End<S, Body>, { errors: Unhandled<Get<End<S, Body>, "errors">, Get<Matched, number>> }>
  | End<Handling<S, Body, Matched>, Handler>
