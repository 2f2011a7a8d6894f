import type { Get, IsAny, IsUnion, Or, Result } from "./helpers.js"
import type { Forgive, GuardedNeeds, Meet, NeedsProblem } from "./needs.js"
import type { Checked, Quoted, Subject, Text } from "./problems.js"
import type { EffectUses } from "./services.js"
import type { Empty, InputVariants, KeysIn, ObjectOf } from "./slots.js"
import type { ChainState, ContextIn, KeepPresent, Narrow, With } from "./state.js"
import type { Callable, EnvironmentOf, Eventually, FailureOf, Returned, Taken, ValueOf } from "./values.js"

/** A named predicate on a context that has `Needs`. If it throws, the run rolls back. */
export interface Spec<in Needs = never, out E = unknown, out R = never, out Facts = unknown> {
  readonly name: string
  /** For the compiler only: there is no such property at run time. */
  readonly "~spec": {
    readonly needs: (needs: Needs) => void
    readonly errors: E
    readonly requirements: R
    readonly facts: Facts
  }
}

/** Fits every spec. */
export type AnySpec = Spec<never, unknown, unknown>

/**
 * What the compiler knows of a spec. `IfTrue` and `IfFalse` hold `+key` for a key that then has a value, and `-key`
 * for one that has none. Exported so that declarations can name it; not for use.
 */
export interface SpecFacts<Parts = unknown, Uses = unknown, Tested = unknown, IfTrue = unknown, IfFalse = unknown> {
  readonly parts: Parts
  readonly uses: Uses
  readonly tested: Tested
  readonly ifTrue: IfTrue
  readonly ifFalse: IfFalse
}

/** One predicate in a spec, and what it needs. Exported so that declarations can name it; not for use. */
export interface SpecPart<Who = unknown, Needs = unknown> {
  readonly who: Who
  readonly needs: Needs
}

type NewPart<Who, Needs> = 0 extends 0 ? SpecPart<Who, Needs> : never
type NewFacts<Parts, Uses, Tested, IfTrue, IfFalse> = 0 extends 0
  ? SpecFacts<Parts, Uses, Tested, IfTrue, IfFalse>
  : never
type WithFacts<Needs, E, R, Facts> = 0 extends 0 ? Spec<Needs, E, R, Facts> : never
type NewSpec<Needs, E, Parts, Uses, Tested, IfTrue, IfFalse> = WithFacts<
  Needs,
  E,
  Get<Uses, "identifier">,
  NewFacts<Parts, Uses, Tested, IfTrue, IfFalse>
>

type Leaf<Who, Needs, E, R> = NewSpec<Needs, E, NewPart<Who, Needs>, EffectUses<Who, R>, never, never, never>

type FromTest<Who, Test> = Leaf<
  Who,
  unknown extends Taken<Test> ? {} : Taken<Test>,
  FailureOf<Returned<Test>>,
  EnvironmentOf<Returned<Test>>
>

/** A spec, an annotated spec or an inline predicate, as a spec with all its facts. */
type AsSpec<Condition> = [Condition] extends [never]
  ? Leaf<string, {}, never, never>
  : Condition extends Spec<infer Needs, infer E, infer R, infer Facts>
    ? Facts extends SpecFacts
      ? Condition
      : Leaf<"This spec", Needs, E, R>
    : FromTest<"This condition", Condition>

type Field<Condition, Name> = Get<Get<AsSpec<Condition>, "~spec">, Name>
type Fact<Condition, Name> = Get<Field<Condition, "facts">, Name>
/** A union is one of several specs, chosen at run time, so its answer shows nothing. */
type Shown<Condition, Answer> = IsUnion<Condition> extends true ? never : Fact<Condition, Answer>
type NeedsOfSpec<Condition> = Taken<Field<Condition, "needs">>
type Signed<Facts, Sign extends string> = Facts extends `${Sign}${infer Key}` ? Key : never

/** An inline condition. */
type Predicate<Context> = (ctx: Context) => Eventually<boolean>

type TestProblem<Who, Test> = Test extends AnySpec
  ? never
  : Test extends Callable
    ? [ValueOf<Returned<Test>>] extends [boolean]
      ? never
      : `${Text<Who>} must give a boolean.`
    : `${Text<Who>} must be a spec, or a function (ctx) => boolean.`

type PartsProblem<S, Parts> = Parts extends SpecPart<infer Who, infer Needs> ? NeedsProblem<S, Who, Needs> : never

type UntestableKeys<S, Keys> = [Get<S, "needs">] extends [never]
  ? Keys extends KeysIn<Get<S, "known">>
    ? never
    : `has(${Quoted<Keys>}) tests a key that neither the input nor an earlier step gives.`
  : never

export type ConditionProblem<S, Condition> =
  | TestProblem<"This condition", Condition>
  | PartsProblem<S, Fact<Condition, "parts">>
  | UntestableKeys<S, Fact<Condition, "tested">>

/** `S` once it has asked a condition. */
export type Test<S, Condition> =
  Forgive<S, NeedsOfSpec<Condition>> extends infer Asked extends ChainState
    ? With<
        Asked,
        {
          errors: Asked["errors"] | Field<Condition, "errors">
          requirements: Asked["requirements"] | Field<Condition, "requirements">
          uses: Asked["uses"] | Fact<Condition, "uses">
        }
      >
    : never

/** `S` where a condition has given this answer. */
export type Assume<S, Condition, Answer extends "ifTrue" | "ifFalse"> = Narrow<
  S,
  Signed<Shown<Condition, Answer>, "+">,
  Signed<Shown<Condition, Answer>, "-">
>

/** What types a condition that is written inline. */
export type ConditionShape<S> = Predicate<ContextIn<S>>

type Negated<Condition> = NewSpec<
  NeedsOfSpec<Condition>,
  Field<Condition, "errors">,
  Fact<Condition, "parts">,
  Fact<Condition, "uses">,
  Fact<Condition, "tested">,
  Shown<Condition, "ifFalse">,
  Shown<Condition, "ifTrue">
>

type GuardedParts<Parts, Present> =
  Parts extends SpecPart<infer Who, infer Needs>
    ? [Present] extends [never]
      ? Parts
      : NewPart<Who, ObjectOf<GuardedNeeds<Needs, Present>>>
    : never

/**
 * Folds conditions from left to right. Each is asked only if all before it gave the answer `GoOn`, so it may rely on
 * `Sure`, which is what those answers showed. `Common` is what the other answer shows, whichever gave it.
 */
type Combined<
  Conditions,
  GoOn,
  Needs = Empty,
  Parts = never,
  Sure = never,
  Common = string,
  All = never,
> = Conditions extends readonly [infer Next, ...infer Rest]
  ? Combined<
      Rest,
      GoOn,
      Meet<Needs, GuardedNeeds<NeedsOfSpec<Next>, Signed<Sure, "+">>>,
      Parts | GuardedParts<Fact<Next, "parts">, Signed<Sure, "+">>,
      Sure | Shown<Next, GoOn>,
      Common & Shown<Next, Exclude<"ifTrue" | "ifFalse", GoOn>>,
      All | AsSpec<Next>
    >
  : Conditions extends readonly []
    ? NewSpec<
        ObjectOf<Needs>,
        Field<All, "errors">,
        Parts,
        Fact<All, "uses">,
        Fact<All, "tested">,
        GoOn extends "ifTrue" ? Sure : Literal<Common>,
        GoOn extends "ifTrue" ? Literal<Common> : Sure
      >
    : // A spread array may be empty, so it shows nothing.
      Conditions extends readonly (infer Any)[]
      ? Combined<
          [],
          GoOn,
          Meet<Needs, GuardedNeeds<NeedsOfSpec<Any>, never>>,
          Parts | Fact<Any, "parts">,
          Sure,
          never,
          All | AsSpec<Any>
        >
      : never
type Literal<T> = string extends T ? never : T

/**
 * A spec, from whose place in a chain `Context` is inferred, so that an inline predicate among the arguments has a
 * typed `ctx`. The second branch is never taken.
 */
type InPlace<T, Context> = [T, Context] extends [infer Same, unknown] ? Same : Predicate<Context>

type CheckedCondition<Condition, Context> = Checked<
  Condition,
  Predicate<Context>,
  IsAny<Condition> extends true ? never : TestProblem<"This condition", Condition>
>

/** The conditions after the first. Until they have types, the compiler takes `Given` to be `never` or any such list. */
type CheckedConditions<Given extends readonly unknown[], Context> = [Given] extends [never]
  ? Conditions<Context>
  : [Function extends Given[number] ? never : TestProblem<"This condition", Given[number]>] extends [never]
    ? Given
    : Blamed<Given>

type Blamed<Given> = Given extends readonly [infer Next, ...infer Rest]
  ? [Or<TestProblem<"This condition", Next>, Next>, ...Blamed<Rest>]
  : Given extends readonly []
    ? []
    : TestProblem<"This condition", Get<Given, number>>[]

/** The context of an inline predicate that is asked only after `First` gave this answer. */
type After<Context, First, Answer> = [Signed<Shown<First, Answer>, "+">] extends [never]
  ? Context
  : IsAny<Context> extends true
    ? Context
    : ObjectOf<Assured<InputVariants<Context>, Signed<Shown<First, Answer>, "+">>>
type Assured<Variants, Keys> = Variants extends unknown ? Or<KeepPresent<Variants, Keys>, Variants> : never

/** The type of `spec`. */
export interface DefineSpec {
  /**
   * Names a predicate on the context: plain, async or an Effect. If it throws, the run rolls back. An empty name, or a
   * test that is no function, throws `InvalidFlow`.
   */
  <Name extends string, Test = never>(
    name: Name,
    test: Checked<Test, Predicate<{}>, TestProblem<Subject<"Spec", Name>, Test>>,
  ): Result<FromTest<Subject<"Spec", Name>, Test>>
}

/** The type of `not`. */
export interface Not {
  /**
   * Holds when `condition` does not. If that throws, the run rolls back. Throws `InvalidFlow` for what is no condition.
   */
  <Context = {}, Condition = never>(
    condition: CheckedCondition<Condition, Context>,
  ): InPlace<Negated<Condition>, Context>
}

// `Function` lets an annotated predicate through, and has no signature to compete for typing the others.
type Conditions<Context> = readonly (AnySpec | Predicate<Context> | Function)[]

interface Combinator<GoOn> {
  /**
   * Asks the conditions from left to right, until one settles the answer. If one throws, the run rolls back. Throws
   * `InvalidFlow` for what is no condition.
   */
  <
    Context = {},
    First extends AnySpec | Predicate<never> = never,
    const Rest extends Conditions<After<Context, First, GoOn>> = Conditions<After<Context, First, GoOn>>,
  >(
    first?: First | NoInfer<Predicate<Context>>,
    ...rest: CheckedConditions<Rest, Result<After<Context, First, GoOn>>>
  ): InPlace<Combined<[First, ...Rest], GoOn>, Context>
}

/** The type of `allOf`, which holds when all its conditions do. They are asked from left to right, until one does not. */
export interface AllOf extends Combinator<"ifTrue"> {}

/** The type of `anyOf`, which holds when one of its conditions does. They are asked from left to right, until one does. */
export interface AnyOf extends Combinator<"ifFalse"> {}

/** The type of `has`. */
export interface Has {
  /**
   * Holds when `key` is neither `undefined` nor `null`, and narrows it in the branch. An empty key throws
   * `InvalidFlow`.
   */
  <Key extends string>(key: Key): Result<HasSpec<Key>>
}

type HasSpec<Key extends string> = true extends IsUnion<Key> | (string extends Key ? true : false)
  ? Leaf<string, {}, never, never>
  : NewSpec<{ [K in Key]?: unknown }, never, never, never, Key, `+${Key}`, `-${Key}`>
