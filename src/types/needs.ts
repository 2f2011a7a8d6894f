import type { Get, IsAny, IsUnion, OneOf, Or, Others, Unchecked } from "./helpers.js"
import type { Quoted, Text } from "./problems.js"
import type {
  Cross,
  Empty,
  Find,
  KeysIn,
  NewSlot,
  NewVariant,
  ObjectOf,
  Primitive,
  Slot,
  SlotsIn,
  Variant,
  VariantsOf,
  Without,
} from "./slots.js"
import type { ChainState, Visible, With } from "./state.js"

type Wanted<Needs> = IsAny<Needs> extends true ? Empty : [Needs] extends [object] ? Or<VariantsOf<Needs>, Empty> : Empty

/** `S` once a step has asked for `Needs`. A flow that infers its input takes what no step gave as input. */
export type Ask<S, Needs> = S extends ChainState
  ? [S["needs"]] extends [never]
    ? S
    : With<S, { needs: Meet<S["needs"], Unmet<Wanted<Needs>, KeysIn<S["known"]>, S["present"]>> }>
  : never

type Unmet<Variants, Known, Present> =
  Variants extends Variant<infer Slots> ? NewVariant<Guarded<Without<Slots, Known>, Present>> : never

/** What is needed only where `has` found it need not be there. */
type Guarded<Slots, Present> =
  Slots extends Slot<infer Key extends Present, infer Value, unknown, infer Readonly>
    ? NewSlot<Key, Value | null | undefined, "maybe", Readonly>
    : Slots

/** The needs of something that runs only if the keys `Present` have values. */
export type GuardedNeeds<Needs, Present> = [Present] extends [never]
  ? Wanted<Needs>
  : Unmet<Wanted<Needs>, never, Present>

/** The variants that meet two sets of needs. A key that nothing can meet has the value `never`. */
export type Meet<A, B> = MeetEach<A, B> extends infer All ? Or<Possible<All>, All> : never

/** `Meet` over the `needs` of each of several states. */
export type MeetAll<States, Needs> = [Needs] extends [never]
  ? never
  : [States] extends [never]
    ? Needs
    : MeetAll<Others<States, OneOf<States>>, Meet<Needs, Get<OneOf<States>, "needs">>>

type MeetEach<A, B> =
  A extends Variant<infer Old>
    ? B extends Variant<infer New>
      ? NewVariant<Without<Old, Get<New, "key">> | MeetSlots<New, Old>>
      : never
    : never

type MeetSlots<New, Old> = New extends { readonly key: Get<Old, "key"> }
  ? MeetSlot<New, Find<Old, Get<New, "key">>>
  : New

type MeetSlot<New, Old> = NewSlot<
  Get<New, "key">,
  Both<Get<Old, "value">, Get<New, "value">>,
  "always" extends Get<New | Old, "presence"> ? "always" : "maybe",
  false extends Get<New | Old, "readonly"> ? false : true
>

// An optional key adds to an object type without making it any less assignable, so keys are compared too.
type Both<A, B> = [A, keyof B] extends [B, keyof A] ? A : [B, keyof A] extends [A, keyof B] ? B : A & B

type Possible<Variants> = Variants extends unknown
  ? [Contradicted<Variants>] extends [never]
    ? Variants
    : never
  : never

/** The keys of an inferred input that two steps need with types that no value has. */
export type Contradicted<Variants> = Get<Extract<SlotsIn<Variants>, Slot<unknown, never, "always">>, "key">

/** What is wrong, if anything, with giving the context of `S` to `Who`, which needs `Needs`. */
export type NeedsProblem<S, Who, Needs> = Or<
  NeedsSentence<Who, FaultsIn<Visible<Ask<S, Needs>>, Needs>, Get<S, "known">>,
  ContradictionSentence<Who, Contradicted<Get<Ask<S, Needs>, "needs">>>
>

/** What is wrong, if anything, with what a `with` mapper returns. */
export type MapperProblem<Who, Needs, Mapped> =
  IsAny<Mapped> extends true
    ? never
    : [Mapped] extends [PromiseLike<unknown>]
      ? [Mapped] extends [never]
        ? never
        : `${Text<Who>} has an async 'with'. It must return the object itself.`
      : [Mapped] extends [object]
        ? GiverSentence<Who, FaultsIn<VariantsOf<Mapped>, Needs>, "'with'">
        : `${Text<Who>} has a 'with' that returns no object. Write (ctx) => ({ key: value }).`

/** What is wrong, if anything, with what a generator passes to `step`. */
export type CallProblem<Who, Needs, Given> =
  IsAny<Given> extends true
    ? never
    : [Given] extends [object]
      ? GiverSentence<Who, FaultsIn<VariantsOf<Given>, Needs>, "this call">
      : `${Text<Who>} takes what it needs as an object, as in step(action, { key: value }).`

/** `S` as if it had what was missed, so that the next step which needs the same key is not blamed as well. */
export type Forgive<S, Needs> = Repair<Ask<S, Needs>, FaultsIn<Visible<Ask<S, Needs>>, Needs>>

type Repair<S, Faults> = S extends ChainState
  ? [Contradicted<S["needs"]>] extends [never]
    ? [Faults] extends [never]
      ? S
      : With<S, { known: Cross<S["known"], NewVariant<Repairs<Faults>>> }>
    : With<S, { marks: S["marks"] | "broken" }>
  : never

// Of a mistyped key, later steps may need either the type that it has or the one that was missed.
type Repairs<Faults> =
  Faults extends Fault<infer Key, infer Kind, infer Needed>
    ? NewSlot<Key, Kind extends "mistyped" ? Unchecked : Needed>
    : never

interface Fault<Key = unknown, Kind = unknown, Needed = unknown, Found = unknown> {
  readonly key: Key
  readonly kind: Kind
  readonly needed: Needed
  readonly found: Found
}

type FaultsIn<Variants, Needs> =
  IsUnion<Wanted<Needs>> extends true
    ? UnionFaults<Variants, Needs, Wanted<Needs>>
    : Variants extends Variant<infer Slots>
      ? Faults<SlotsIn<Wanted<Needs>>, Slots>
      : never

/** Of the shapes that would do, blames those that the context is nearest to: the ones whose discriminant it has. */
type UnionFaults<Variants, Needs, Shapes> =
  Variants extends Variant<infer Slots>
    ? ObjectOf<Variants> extends Needs
      ? never
      : (Shapes extends unknown ? [Faults<SlotsIn<Shapes>, Slots>] : never) extends infer Each extends [unknown]
        ? [never] extends Extract<Each, [never]>
          ? never
          : Or<Extract<Each, [Fault<unknown, "missing" | "maybe" | "branch">]>, Each>[0]
        : never
    : never

type Faults<Wants, Slots> =
  Wants extends Slot<infer Key, infer Needed, infer Presence> ? FaultAt<Key, Needed, Presence, Find<Slots, Key>> : never

type FaultAt<Key, Needed, Presence, Found> = [Found] extends [never]
  ? Presence extends "always"
    ? Fault<Key, "missing", Needed>
    : never
  : [Get<Found, "value">] extends [Presence extends "always" ? Needed : Needed | undefined]
    ? [Presence, Get<Found, "presence">] extends ["always", "maybe" | "branch"]
      ? Fault<Key, Get<Found, "presence">, Needed>
      : never
    : [Presence, Get<Found, "presence">, Get<Found, "value">] extends ["always", "maybe" | "branch", Needed | undefined]
      ? Fault<Key, Get<Found, "presence">, Needed>
      : Fault<Key, "mistyped", Needed, Get<Found, "value">>

type NeedsSentence<Who, Faults, Known> =
  Faults extends Fault<infer Key, infer Kind, infer Needed, infer Found>
    ? `${Text<Who>} needs ${Quoted<Key>}${Kind extends "mistyped"
        ? Mismatch<Needed, Found, "here it">
        : Kind extends "branch"
          ? ", which only some branches give."
          : Kind extends "maybe"
            ? ", which may be missing here."
            : Key extends KeysIn<Known>
              ? ", which only some variants of the context have. Use match first."
              : ", which no earlier step gives."}`
    : never

type GiverSentence<Who, Faults, Giver extends string> =
  Faults extends Fault<infer Key, infer Kind, infer Needed, infer Found>
    ? `${Text<Who>} needs ${Quoted<Key>}${Kind extends "mistyped"
        ? Mismatch<Needed, Found, `from ${Giver} it`>
        : Kind extends "missing"
          ? `, which ${Giver} does not give.`
          : `, which ${Giver} may leave out.`}`
    : never

type ContradictionSentence<Who, Keys> = [Keys] extends [never]
  ? never
  : `${Text<Who>} needs ${Quoted<Keys>} with another type than an earlier step needs it with.`

type Mismatch<Needed, Found, It extends string> = [Found] extends [Needed | null | undefined]
  ? `, but ${It} may be ${null extends Found ? (null extends Needed ? "undefined" : "null") : "undefined"}.`
  : "other" extends KindOf<Needed> | KindOf<Found>
    ? `, but ${It} has another type.`
    : KindOf<Needed> extends KindOf<Found>
      ? `, but ${It} has another type.`
      : ` to be ${KindOf<Needed>}, but ${It} is ${KindOf<Found>}.`

type KindOf<T> = [T] extends [string]
  ? "a string"
  : [T] extends [number]
    ? "a number"
    : [T] extends [boolean]
      ? "a boolean"
      : [T] extends [bigint]
        ? "a bigint"
        : [T] extends [readonly unknown[]]
          ? "an array"
          : [Extract<T, Primitive>, T] extends [never, object]
            ? "an object"
            : "other"
