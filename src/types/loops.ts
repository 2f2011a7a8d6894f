import type { Collect } from "./bodies.js"
import type { Get, IsAny, Or, Unchecked } from "./helpers.js"
import type { Quoted } from "./problems.js"
import type { Either, Find, KeysIn, NewSlot, NewVariant, ObjectOf, Put, SlotsIn, WithPresence } from "./slots.js"
import type { Give, IsMarked, Lend, Mark, Visible } from "./state.js"
import type { Placed, Read, ReaderProblem, WhoIs } from "./steps.js"
import type { Callable, Duration, Matcher, Returned } from "./values.js"

/** The options of `loop`. */
export interface LoopOptions<As = string, IndexAs = string, Into = string, Carry = string> {
  /** The key under which a turn sees its element. Default: `"item"`. */
  readonly as?: As | undefined
  /** The key under which a turn sees its position, from 0. Default: `"index"`. */
  readonly indexAs?: IndexAs | undefined
  /** The key for an array of what each finished turn gave, in turn order. */
  readonly into?: Into | undefined
  /** Keys that pass from turn to turn, and out of the loop. */
  readonly carry?: readonly Carry[] | undefined
  /** How many turns run at once. When one fails, those in flight finish, and then all are rolled back. Default: 1. */
  readonly concurrency?: number | undefined
  /** Errors that roll back their turn and end the loop with success. */
  readonly breakOn?: Matcher | undefined
  /** Errors that roll back their turn and let the loop go on. */
  readonly continueOn?: Matcher | undefined
}

/** The options of `repeat`. */
export interface RepeatOptions<Until = unknown> {
  /** The most turns. May be `Infinity`. */
  readonly times: number
  /** The pause between turns. */
  readonly every?: Duration | undefined
  /** Ends the repeat once it holds after a turn. If it never does, the run fails with `Exhausted`. */
  readonly until?: Until | undefined
}

export type Turns = number | readonly unknown[]

export type OverProblem<S, Over> = Over extends number
  ? never
  : Over extends Callable
    ? ReaderProblem<S, "This loop", Over, Turns, "must be over a count or an array.">
    : "A loop is over a count, or a function (ctx) => a count or an array."

type Item<Source> =
  IsAny<Source> extends true ? Unchecked : Source extends readonly (infer Element)[] ? Element : number

/** The state in which a turn starts. */
export type InTurn<S, Over, As, IndexAs> = [Over] extends [never]
  ? Mark<S, "broken">
  : [OverProblem<S, Over>] extends [never]
    ? Lend<Read<S, Over>, NewSlot<As, Item<Over extends Callable ? Returned<Over> : Over>> | NewSlot<IndexAs, number>>
    : Mark<S, "broken">

type Giver<Body> = Body extends Callable ? "A turn of this loop" : `${WhoIs<Body>} in this loop`

/** Without `into` or `carry`, what a turn gives is dropped, and the context would keep the old value. */
export type TurnProblem<S, Ended, Body, Into, Carry> =
  IsMarked<Ended, "broken"> extends true
    ? never
    : Or<
        NotGiven<Exclude<Carry, KeysIn<Get<Ended, "gave">>>>,
        [Into] extends [never]
          ? Overwritten<Body, Exclude<Shared<KeysIn<Get<Ended, "gave">>, SlotsIn<Visible<Collect<S, Ended>>>>, Carry>>
          : never
      >

type Shared<Keys, Slots> = Get<Find<Slots, Keys>, "key">

type NotGiven<Keys> = [Keys] extends [never] ? never : `This loop carries ${Quoted<Keys>}, which no turn gives.`

type Overwritten<Body, Keys> = [Keys] extends [never]
  ? never
  : `${Giver<Body>} gives ${Quoted<Keys>}, which the context already has. List it in 'carry', or collect it with 'into'.`

/** A loop may have no turn, so a carried key may keep its old value, or stay missing. */
export type AfterLoop<S, Ended, Into, Carry> = Give<
  Collect<S, Ended>,
  NewVariant<
    Put<
      WithPresence<Find<SlotsIn<Either<Get<Ended, "gave">, "maybe">>, Carry>, "maybe">,
      SlotsIn<Placed<Into, ArrayOf<ObjectOf<Get<Ended, "gave">>>, NewVariant<never>>>
    >
  >
>

// As with `NewSlot`, the conditional makes the compiler work out the element now.
type ArrayOf<Element> = 0 extends 0 ? Element[] : never
