import type { Effect } from "effect/Effect"
import type { Layer } from "effect/Layer"
import type { Plan } from "../plan/nodes.js"
import type { RolledBack, Stuck } from "../runtime/errors.js"
import type { FlowEvent } from "./event.js"
import type { RunOptions } from "./events.js"
import type { Get, IsAny, Same, Unchecked } from "./helpers.js"
import type { Keywords } from "./keywords.js"
import type { Outcome, Waiting } from "./outcome.js"
import type { Quoted, Unless } from "./problems.js"
import type {
  ClassesProblem,
  EffectUses,
  IdentifierOf,
  Remaining,
  RequirementsProblem,
  ServiceKey,
  ServiceOf,
  UsesAfterKey,
  UsesAfterLayer,
} from "./services.js"
import type { Cross, Either, InputVariants, NewVariant, ObjectOf, Slot, SlotsIn, Variant } from "./slots.js"
import type { ChainState, FinallyGave, FixedState, IsMarked, Mark, OpenState, Visible, With } from "./state.js"

/** A run that has started. */
export interface RunHandle<out Context = unknown, out E = unknown> {
  readonly id: string
  /**
   * How the run ends. In memory it never rejects; for a durable run it rejects with `Closed` if the engine closes
   * first.
   */
  readonly outcome: Promise<Outcome<Context, E>>
  /**
   * The outcome or, if the run reaches a `wait` first, what it waits for, with the keys that it has so far. In memory
   * it never rejects; for a durable run it rejects with `Closed` if the engine closes first.
   */
  untilPaused(): Promise<Outcome<Context, E> | Waiting<Partial<Context>>>
  /** Sends an event that has no payload. Rejects with `RunEnded` if the run has ended. */
  send(event: FlowEvent<unknown, undefined>): Promise<void>
  /**
   * Sends an event, which is kept until its `wait`. A second send with the same `id` does nothing. Rejects, and leaves
   * the run as it is, with `InvalidInput` if the payload does not fit the event, with `RunEnded` if the run has ended,
   * or with `Closed` if its engine has closed.
   */
  send<Sent>(
    event: FlowEvent<unknown, Sent>,
    payload: NoInfer<Sent>,
    options?: { readonly id?: string | undefined },
  ): Promise<void>
  /**
   * Tells the run to roll back; `outcome` says whether that worked. Gives `false` if it is too late: the pivot has
   * started, or the run has failed or ended. For a durable run it rejects with `Closed` if the engine has closed.
   */
  cancel(): Promise<boolean>
}

// The methods of `Flow` check it through `this`, so that its own parameters stay plainly co- or contravariant.
interface Requiring<R, S> {
  readonly "~flow": { readonly requirements: R; readonly state: S }
}
type UsesIn<S> = S extends ChainState ? S["uses"] : never
type Unmet<R, S> = IsAny<R> extends true ? never : RequirementsProblem<R, UsesIn<S>>
type Provided<R, S> = Unless<Unmet<R, S>, Requiring<R, S>>
type ClassesProvided<S> = Unless<ClassesProblem<UsesIn<S>>, Requiring<unknown, S>>

type InputProblem<In> = {} extends In
  ? never
  : `This flow needs an input with ${Quoted<Get<Extract<SlotsIn<InputVariants<In>>, { presence: "always" }>, "key">>}.`
type WithoutInput<Self, Problem> = Unless<Problem | InputProblem<InputOf<Self>>, Self>
type UnmetIn<Self> = Self extends Requiring<infer R, infer S> ? Unmet<R, S> : never
type ClassesIn<Self> = Self extends Requiring<unknown, infer S> ? ClassesProblem<UsesIn<S>> : never
type NoInput<In> = {} extends In ? undefined : never
interface Taking<In> {
  readonly "~flow": { readonly input: (input: In) => void }
}

/**
 * A saga that takes `In`, ends with the context `Out`, fails on purpose with `E` and requires the services `R`. It is
 * immutable: every keyword returns a new flow, or throws `InvalidFlow` for a wrong argument. Leave `State` out of an
 * annotation; used as a step, an annotated flow gives the keys of `Out` that `In` does not have with the same type.
 */
export interface Flow<
  in In = never,
  out Out = unknown,
  out E = unknown,
  out R = never,
  out State = unknown,
> extends Keywords {
  /** For the compiler only: there is no such property at run time. */
  readonly "~flow": {
    readonly input: (input: In) => void
    readonly context: Out
    readonly errors: E
    readonly requirements: R
    readonly state: State
  }

  /** The flow's structure, as plain data. */
  readonly plan: Plan

  /** Runs a flow that needs no input, and gives its context. Rejects with `RolledBack` or `Stuck`. */
  run<Self>(this: WithoutInput<Self, UnmetIn<Self>>): Promise<Out>
  /**
   * Runs the flow, and gives its context. Rejects with `RolledBack` or `Stuck`, whose `cause` is the error. Bad input,
   * a bad option or a missing service is a `RolledBack` too, before any step.
   */
  run<Left, S, I>(this: Provided<Left, S> & Taking<I>, input: In | NoInput<I>, options?: RunOptions): Promise<Out>

  /** Runs a flow that needs no input, and tells how it ended. Never rejects. */
  safeRun<Self>(this: WithoutInput<Self, UnmetIn<Self>>): Promise<Outcome<Out, E>>
  /** Runs the flow, and tells how it ended. Never rejects. */
  safeRun<Left, S, I>(
    this: Provided<Left, S> & Taking<I>,
    input: In | NoInput<I>,
    options?: RunOptions,
  ): Promise<Outcome<Out, E>>

  /** Starts a flow that needs no input. A failure arrives in the handle's `outcome`. */
  start<Self>(this: WithoutInput<Self, UnmetIn<Self>>): RunHandle<Out, E>
  /** Starts a run that can be sent events and cancelled. A failure arrives in the handle's `outcome`. */
  start<Left, S, I>(
    this: Provided<Left, S> & Taking<I>,
    input: In | NoInput<I>,
    options?: RunOptions,
  ): RunHandle<Out, E>

  /** A run with no input, as an Effect that fails with `RolledBack` or `Stuck`. Interruption rolls it back. */
  effect<Self>(this: WithoutInput<Self, ClassesIn<Self>>): Effect<Out, RolledBack<E> | Stuck, R>
  /**
   * A run as an Effect, whose environment meets the Effect keys in `R`. Interruption rolls it back. It fails with
   * `RolledBack` or `Stuck`.
   */
  effect<S, I>(
    this: ClassesProvided<S> & Taking<I>,
    input: In | NoInput<I>,
    options?: RunOptions,
  ): Effect<Out, RolledBack<E> | Stuck, R>

  /**
   * The flow with the services of a layer, which is built for each run. If that fails, the run rolls back with its
   * error. Throws `InvalidFlow` for what is no layer.
   */
  provide<Left, S, Services, LayerError, LayerNeeds>(
    this: Requiring<Left, S>,
    layer: Layer<Services, LayerError, LayerNeeds>,
  ): Providing<In, Out, E | LayerError, Left, S, UsesAfterLayer<UsesIn<S>, Services>, Services, LayerError, LayerNeeds>
  /**
   * The flow with one requirement met. Throws `InvalidFlow` for a key that is no class or Effect key, or that has no
   * value. Running a flow with a requirement unmet is a compile error.
   */
  provide<Left, S, Key extends ServiceKey>(
    this: Requiring<Left, S>,
    key: Key,
    service: NoInfer<ServiceOf<Key>>,
  ): Providing<In, Out, E, Left, S, UsesAfterKey<UsesIn<S>, Key>, IdentifierOf<Key>, never, never>
}

type Providing<In, Out, E, R, S, Uses, Met, NewError, NewNeeds> = 0 extends 0
  ? NewFlow<
      In,
      Out,
      E,
      Remaining<R, UsesIn<S>, Uses, Met> | NewNeeds,
      S extends ChainState
        ? With<
            S,
            {
              errors: S["errors"] | NewError
              requirements: Remaining<R, S["uses"], Uses, Met> | NewNeeds
              uses: Uses | EffectUses<"A layer", NewNeeds>
            }
          >
        : unknown
    >
  : never

/** What keeps a flow from running where a layer gives `Services`, if anything. */
export type UnmetBy<F, Services> =
  F extends Requiring<infer R, infer S>
    ? IsAny<R> extends true
      ? never
      : RequirementsProblem<Remaining<R, UsesIn<S>, UsesAfterLayer<UsesIn<S>, Services>, Services>, UsesIn<S>>
    : never

/** Fits every flow. */
export type AnyFlow = Flow<never, unknown, unknown, unknown>

/** The `t` of a callback body: the keywords, on the context so far. */
export interface BodyBuilder<out State = unknown> extends Keywords {
  /** For the compiler only: there is no such property at run time. */
  readonly "~body": State
}

/** What a flow takes. */
export type InputOf<F> = F extends Taking<infer In> ? In : never

/** The context with which a flow commits. */
export type ContextOf<F> = Get<Get<F, "~flow">, "context">

export type NewFlow<In, Out, E, R, S> = 0 extends 0 ? Flow<In, Out, E, R, S> : never

type Start<S> = S extends ChainState ? S["needs"] | Get<S["input"], "variants"> : never

export type FlowInput<S> =
  IsMarked<S, "broken"> extends true ? Unchecked : ObjectOf<Get<S, "needs">> | Get<Get<S, "input">, "taken">

export type FlowContext<S> =
  IsMarked<S, "broken"> extends true
    ? Unchecked
    : ObjectOf<[Get<S, "exits">] extends [never] ? Visible<S> : Cross<Start<S>, FinallyGave<S>>>

type Declared<S, Field, IfBroken> = IsMarked<S, "broken"> extends true ? IfBroken : Get<S, Field>

/** What a keyword returns: like `Self`, a flow or the `t` of a body, with the state `S`. */
export type Next<Self, S> = [Self] extends [{ readonly "~body": unknown }]
  ? BodyBuilder<S>
  : NewFlow<FlowInput<S>, FlowContext<S>, Declared<S, "errors", Unchecked>, Declared<S, "requirements", never>, S>

/** The state of a flow or of the `t` of a body. */
export type StateOf<Self> = Self extends { readonly "~body": infer S }
  ? S
  : Self extends { readonly "~flow": { readonly state: infer S extends ChainState } }
    ? IsAny<S> extends true
      ? Mark<OpenState<string>, "broken">
      : S
    : Annotated<
        InputOf<Self>,
        ContextOf<Self>,
        Get<Get<Self, "~flow">, "errors">,
        Get<Get<Self, "~flow">, "requirements">
      >

type Annotated<In, Out, E, R> = With<
  Fixed<string, In, In>,
  {
    known: Cross<InputVariants<In>, Added<In, Out>>
    gave: Added<In, Out>
    errors: E
    requirements: R
    uses: EffectUses<"A flow", R, "either">
    marks: "started" | (IsAny<In | Out> extends true ? "broken" : never)
  }
>

/** What the steps of an annotated flow gave: the keys that it ends with and did not start with. */
type Added<In, Out> =
  InputVariants<Out> extends infer Ends
    ? Ends extends Variant<infer Slots>
      ? NewVariant<Changed<Slots, SlotsIn<InputVariants<In> | Either<InputVariants<In>, "maybe">>>>
      : never
    : never

type Changed<Slots, Before> =
  Slots extends Slot<infer Key, infer Value, infer Presence>
    ? true extends (Before extends Slot<Key, infer Old, Presence> ? Same<Old, Value> : never)
      ? never
      : Slots
    : never

export type Fixed<Name, In, First> =
  IsAny<First> extends true ? Mark<OpenState<Name>, "broken"> : FixedState<Name, In, InputVariants<First>>
