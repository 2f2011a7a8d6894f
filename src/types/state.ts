import type { Get, Or, Unchecked } from "./helpers.js"
import type {
  Cross,
  Either,
  Empty,
  Find,
  KeysIn,
  NewSlot,
  NewVariant,
  ObjectOf,
  Put,
  Slot,
  Then,
  Variant,
  Without,
} from "./slots.js"

/** All that the compiler knows at one link of a chain. Exported so that declarations can name it; not for use. */
export interface ChainState<
  Name = unknown,
  Input = unknown,
  Needs = unknown,
  Known = unknown,
  Gave = unknown,
  Exits = unknown,
  Present = unknown,
  Errors = unknown,
  Requirements = unknown,
  Uses = unknown,
  Pivot = unknown,
  Marks = unknown,
> {
  readonly name: Name
  /** Of a flow whose input is fixed: what `run` takes, and the variants of the first context. */
  readonly input: Input
  /** Of a flow that infers its input: the variants of that input so far. Otherwise `never`. */
  readonly needs: Needs
  /** The variants of the context, less `needs`. */
  readonly known: Known
  /** The variants of what the steps of this flow or body gave. */
  readonly gave: Gave
  /** What they had given where a `succ` left, or `never`. */
  readonly exits: Exits
  /** The keys that `has` has vouched for. */
  readonly present: Present
  readonly errors: Errors
  readonly requirements: Requirements
  /** Which step has which requirement. */
  readonly uses: Uses
  /** The pivot's name, or `never`. */
  readonly pivot: Pivot
  /**
   * `block`: this is a body. `started`: it has a link. `fails`: it has a `fail` somewhere. `failed`, `succeeded`: no
   * run gets this far. `broken`: a compile error has left the context unknown, so nothing more is checked.
   * `exclusive`: the flow has that option.
   */
  readonly marks: Marks
}

/** The input of a flow that does not infer it. Exported so that declarations can name it; not for use. */
export interface FixedInput<Taken = unknown, Variants = unknown> {
  readonly taken: Taken
  readonly variants: Variants
}

// As with `NewSlot`, the conditional makes the compiler work out the arguments now.
type NewState<A, B, C, D, E, F, G, H, I, J, K, L> = 0 extends 0 ? ChainState<A, B, C, D, E, F, G, H, I, J, K, L> : never
type NewInput<Taken, Variants> = 0 extends 0 ? FixedInput<Taken, Variants> : never

export type OpenState<Name> = NewState<
  Name,
  never,
  Empty,
  Empty,
  Empty,
  never,
  never,
  never,
  never,
  never,
  never,
  never
>

export type FixedState<Name, Taken, Variants> = NewState<
  Name,
  NewInput<Taken, Variants>,
  never,
  Variants,
  Empty,
  never,
  never,
  never,
  never,
  never,
  never,
  never
>

/** `S` with some fields replaced. */
export type With<S, Changes> = S extends ChainState
  ? NewState<
      S["name"],
      S["input"],
      Changes extends { needs: infer New } ? New : S["needs"],
      Changes extends { known: infer New } ? New : S["known"],
      Changes extends { gave: infer New } ? New : S["gave"],
      Changes extends { exits: infer New } ? New : S["exits"],
      Changes extends { present: infer New } ? New : S["present"],
      Changes extends { errors: infer New } ? New : S["errors"],
      Changes extends { requirements: infer New } ? New : S["requirements"],
      Changes extends { uses: infer New } ? New : S["uses"],
      Changes extends { pivot: infer New } ? New : S["pivot"],
      Changes extends { marks: infer New } ? New : S["marks"]
    >
  : never

export type Mark<S, Marks> = With<S, { marks: Get<S, "marks"> | Marks }>
export type IsMarked<S, Marks> = [Get<S, "marks"> & Marks] extends [never] ? false : true

/** `S` after a link that gives `Variants`. */
export type Give<S, Variants> = S extends ChainState
  ? With<S, { known: Then<S["known"], Variants>; gave: Then<S["gave"], Variants>; marks: S["marks"] | "started" }>
  : never

/** `S` with keys that a body sees but does not give, such as `item`. */
export type Lend<S, Slots> = With<S, { known: Cross<Get<S, "known">, NewVariant<Slots>> }>

/** The variants of the whole context. */
export type Visible<S> = S extends ChainState
  ? [S["needs"]] extends [never]
    ? S["known"]
    : Cross<
        [S["present"]] extends [never] ? S["needs"] : Or<KeepPresent<S["needs"], S["present"]>, S["needs"]>,
        S["known"]
      >
  : never

/** The context as a callback sees it. */
export type ContextIn<S> = IsMarked<S, "broken"> extends true ? Unchecked : ObjectOf<Visible<S>>

/** What a procedure has given when it ends, by a `succ` or at its last step. */
export type FinallyGave<S> = S extends ChainState
  ? [S["exits"]] extends [never]
    ? S["gave"]
    : Either<S["exits"] | (IsMarked<S, "failed"> extends true ? never : S["gave"]), "maybe">
  : never

/** The variants in which `Keys` are neither missing nor nullish, with that said of them. */
export type KeepPresent<Variants, Keys> =
  Variants extends Variant<infer Slots>
    ? [Keys] extends [Get<Assure<Find<Slots, Keys>>, "key">]
      ? NewVariant<Without<Slots, Keys> | Assure<Find<Slots, Keys>>>
      : never
    : never

type Assure<Slots> =
  Slots extends Slot<infer Key, infer Value, unknown, infer Readonly>
    ? [Value] extends [null | undefined]
      ? never
      : NewSlot<Key, unknown extends Value ? NonNullable<Value> : Exclude<Value, null | undefined>, "always", Readonly>
    : never

/** The variants in which each of `Keys` can be missing or nullish. */
type KeepAbsent<Variants, Keys> =
  Variants extends Variant<infer Slots> ? ([Certain<Find<Slots, Keys>>] extends [never] ? Variants : never) : never

type Certain<Slots> =
  Slots extends Slot<unknown, infer Value, "always">
    ? undefined extends Value
      ? never
      : null extends Value
        ? never
        : Slots
    : never

/** `S` where a spec has shown that the keys `Present` have values and the keys `Absent` have none. */
export type Narrow<S, Present, Absent> = [Present | Absent] extends [never]
  ? S
  : S extends ChainState
    ? With<
        S,
        {
          // A branch that no variant can reach is still checked, against them all.
          known: Or<KeepPresent<KeepAbsent<S["known"], Absent>, Present & KeysIn<S["known"]>>, S["known"]>
          present: S["present"] | Present
        }
      >
    : never

/** The variants in which `Key` can have a value that is written `Case`, with only that value. */
export type KeepCase<Variants, Key, Case> =
  Variants extends Variant<infer Slots>
    ? Find<Slots, Key> extends Slot<unknown, infer Value, unknown, infer Readonly>
      ? [Written<Value, Case>] extends [never]
        ? never
        : NewVariant<Put<Slots, NewSlot<Key, Written<Value, Case>, "always", Readonly>>>
      : never
    : never

/** A value as the key of a case. */
export type CaseName<Value> = Value extends string | number | boolean ? `${Value}` : never
type Written<Value, Case> = Value extends string | number | boolean
  ? `${Value}` extends CaseName<Case>
    ? Value
    : never
  : never
