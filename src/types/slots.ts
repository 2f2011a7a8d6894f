import type { Flat, Get, IsUnion, OneOf, Others, Same } from "./helpers.js"

/**
 * One key of a context. A context is carried as a union of slots, because an object type that is rebuilt at every
 * step nests until the compiler gives up. `Presence` is `"always"`, `"maybe"`, or `"branch"` for a key that only some
 * branches give. Exported so that declarations can name it; not for use.
 */
export interface Slot<Key = unknown, Value = unknown, Presence = unknown, Readonly = unknown> {
  readonly key: Key
  readonly value: Value
  readonly presence: Presence
  readonly readonly: Readonly
}

/** One shape of a context; a discriminated union has several. Exported so that declarations can name it; not for use. */
export interface Variant<Slots = unknown> {
  readonly slots: Slots
}

// Written out inside an alias, `Slot<...>` would be lazy and hold on to all that it was computed from.
export type NewSlot<Key, Value, Presence = "always", Readonly = false> = 0 extends 0
  ? Slot<Key, Value, Presence, Readonly>
  : never
export type NewVariant<Slots> = 0 extends 0 ? Variant<Slots> : never

export type Empty = Variant<never>
export type SlotsIn<Variants> = Get<Variants, "slots">
export type KeysIn<Variants> = Get<SlotsIn<Variants>, "key">
export type Find<Slots, Key> = Slots extends { readonly key: Key } ? Slots : never
export type Without<Slots, Keys> = [Keys & Get<Slots, "key">] extends [never] ? Slots : Drop<Slots, Keys>
type Drop<Slots, Keys> = Slots extends { readonly key: Keys } ? never : Slots
export type WithPresence<Slots, Presence> =
  Slots extends Slot<infer Key, infer Value, unknown, infer Readonly> ? NewSlot<Key, Value, Presence, Readonly> : never

type Named<T> = string extends keyof T ? { [K in keyof T as {} extends Record<K, 0> ? never : K]: T[K] } : T

type SlotAt<T, K> = K extends keyof T
  ? NewSlot<
      K,
      {} extends Pick<T, K> ? Required<T>[K] : T[K],
      {} extends Pick<T, K> ? "maybe" : "always",
      Same<{ [P in keyof Pick<T, K>]: 0 }, { readonly [P in keyof Pick<T, K>]: 0 }>
    >
  : never

/** The named keys of one object type. An index signature names none, so it must not replace any. */
type SlotsOf<T> = SlotAt<Named<T>, keyof Named<T>>

/** A variant for each member of `T`. */
export type VariantsOf<T> = T extends unknown ? NewVariant<SlotsOf<T>> : never

/** As `VariantsOf`, but an index signature stays readable. */
export type InputVariants<T> = T extends unknown
  ? NewVariant<SlotsOf<T> | (string extends keyof T ? NewSlot<string, T[string & keyof T]> : never)>
  : never

type Having<Slots, Presence, Readonly> = Slots extends Slot<unknown, unknown, Presence, Readonly> ? Slots : never
type Name<S> = Get<S, "key"> & PropertyKey

type Build<Slots> = [Get<Slots, "presence">, Get<Slots, "readonly">] extends ["always", false]
  ? { [S in Slots as Name<S>]: Get<S, "value"> }
  : Flat<
      { [S in Having<Slots, "always", false> as Name<S>]: Get<S, "value"> } & {
        readonly [S in Having<Slots, "always", true> as Name<S>]: Get<S, "value">
      } & { [S in Having<Slots, "maybe" | "branch", false> as Name<S>]?: Get<S, "value"> } & {
        readonly [S in Having<Slots, "maybe" | "branch", true> as Name<S>]?: Get<S, "value">
      }
    >

/** The object type that users see. */
export type ObjectOf<Variants> = Variants extends Variant<infer Slots> ? Build<Slots> : never

/** `{ ...old, ...new }`: a key that may be missing from the new may leave the old value in place. */
export type Put<Old, New> = [New] extends [never] ? Old : Without<Old, Get<New, "key">> | Land<New, Old>

type Land<New, Old> = New extends { readonly presence: "always" } ? New : Over<New, Find<Old, Get<New, "key">>>

type Over<New, Old> = [Old] extends [never]
  ? New
  : NewSlot<
      Get<New, "key">,
      ValuesOf<New | Old>,
      Get<Old, "presence"> extends "always" ? "always" : Get<New, "presence">,
      Get<New, "readonly">
    >

/** The union of the slots' values, in which object types that look the same stand once. */
export type ValuesOf<Slots, Seen = never> = [Get<Slots, "value">] extends [Primitive]
  ? Seen | Get<Slots, "value">
  : OneOf<Slots> extends { readonly value: infer Value }
    ? ValuesOf<OtherValues<Slots, Value>, Seen | Value>
    : never
type OtherValues<Slots, Value> = Slots extends unknown
  ? Same<Get<Slots, "value">, Value> extends true
    ? never
    : Slots
  : never
export type Primitive = string | number | bigint | boolean | symbol | null | undefined

/** One variant that stands for any of several. A key that some lack gets the presence `Lacking`. */
export type Either<Variants, Lacking> = [Variants] extends [never]
  ? never
  : IsUnion<Variants> extends false
    ? Variants
    : NewVariant<Members<{ [S in SlotsIn<Variants> as Name<S>]: Merge<S, Variants, Lacking> }>>
type Members<T> = T extends unknown ? T[keyof T] : never

type Merge<Slots, Variants, Lacking> = NewSlot<
  Get<Slots, "key">,
  ValuesOf<Slots>,
  false extends Holds<Variants, Get<Slots, "key">> ? Lacking : Weakest<Get<Slots, "presence">>,
  true extends Get<Slots, "readonly"> ? true : false
>
type Holds<Variants, Key> = Variants extends unknown ? (Key extends KeysIn<Variants> ? true : false) : never
type Weakest<Presences> = "branch" extends Presences ? "branch" : "maybe" extends Presences ? "maybe" : "always"

/** `Put` for every pair of variants. */
export type Cross<Olds, News> =
  Olds extends Variant<infer Old> ? (News extends Variant<infer New> ? NewVariant<Put<Old, New>> : never) : never

/** As `Cross`, but many variants are merged before they multiply again, so that their number stays bounded. */
export type Then<Olds, News> =
  IsUnion<News> extends true ? Cross<IsMany<Olds> extends true ? Either<Olds, "maybe"> : Olds, News> : Cross<Olds, News>

type IsMany<Union, Count extends 0[] = []> = [Union] extends [never]
  ? false
  : Count["length"] extends 8
    ? true
    : IsMany<Others<Union, OneOf<Union>>, [...Count, 0]>

/** The variants of what a step returns: one, unless it is a discriminated union. */
export type OutputVariants<T> = [Discriminants<T, keyof T>] extends [never]
  ? Either<T extends object ? VariantsOf<T> : Empty, "maybe">
  : VariantsOf<T>

type Discriminants<T, K extends keyof T, Member extends T = T> = K extends unknown
  ? [T[K]] extends [string | number | boolean]
    ? Member extends unknown
      ? [T[K]] extends [Member[K]]
        ? never
        : K
      : never
    : never
  : never
