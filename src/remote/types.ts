import type { Context, Key } from "effect/Context"
import type { Layer } from "effect/Layer"
import type { SqlClient, Store } from "../engine/store.js"
import type { Action, AfterRun, Instances, ServicesOf, Step, UndoStep } from "../types/action.js"
import type { Effect } from "effect/Effect"
import type { Result } from "../types/helpers.js"
import type { Subject } from "../types/problems.js"
import type { IdentifierOf, Requirement } from "../types/services.js"
import type { Duration, ErrorClass, Policy, Schema, SchemaInput, SchemaOutput } from "../types/values.js"
import type { Courier, Remote } from "../wire/caller.js"
import type { Transport } from "../wire/transport.js"

/** The four forms of a command's data: as the flow and the handler write it, and as a schema reads it for the other. */
export interface Contract {
  readonly sent: unknown
  readonly input: unknown
  readonly returned: unknown
  readonly output: unknown
}

/** How a service carries out one command. It requires the services `R`. */
export interface Handler<out R = never> {
  /** For the compiler only: there is no such property at run time. */
  readonly "~handler": R
}

type Eventually<A, E, R> = A | PromiseLike<A> | Effect<A, E, R>

/** A plain class cannot be in a layer, and a worker has no other source of services. */
type EffectKeys = { readonly [name: string]: Key<unknown, unknown> }

type NeedsOf<Returned> = 0 extends 1 & Returned ? never : Returned extends Effect<unknown, unknown, infer R> ? R : never

/** Makes `Option` required when the handlers need services. */
type Giving<Option extends string, R> = NoInfer<Either<R, { readonly [Key in Option]: object }, unknown>>

type Extras<Uses, Atomic> = ServicesOf<Uses> & (Atomic extends true ? { readonly db: SqlClient } : unknown)

/** The argument of `handle`. */
export interface HandlerDefinition<
  Data extends Contract,
  Returned,
  E,
  Uses,
  Atomic,
  R,
  Undone = unknown,
  Cleaned = unknown,
> {
  /** Does the work. To throw is to say that nothing changed. It is called again with the same key after a crash. */
  readonly run: (input: Data["input"], step: Step<Extras<NoInfer<Uses>, NoInfer<Atomic>>>) => Eventually<Returned, E, R>
  /** Reverses a run that succeeded, and sees its input and all that it returned. If it keeps failing, the run is stuck. */
  readonly undo?:
    | ((
        ctx: Result<AfterRun<Data["input"], Returned>>,
        step: UndoStep<Extras<NoInfer<Uses>, NoInfer<Atomic>>>,
      ) => Undone)
    | undefined
  /** Removes what a run that gave no result may have left. Without it, one in doubt that has `undo` is stuck. */
  readonly cleanup?:
    ((input: Data["input"], step: UndoStep<Extras<NoInfer<Uses>, NoInfer<Atomic>>>) => Cleaned) | undefined
  /** Effect service keys, which the worker's `layer` gives. */
  readonly uses?: Uses | undefined
  /** On PostgreSQL: `step.db` is a transaction that also stores the worker's record, so its effect is exactly once. */
  readonly transactional?: Atomic | undefined
}

/** The contract of one command, which both the flow and the service import. */
export interface Command<Data extends Contract = Contract, E = unknown, Name extends string = string> {
  readonly service: string
  readonly name: Name
  /** For the compiler only: there is no such property at run time. */
  readonly "~command": { readonly data: Data; readonly errors: E }
  /** Says how the service carries it out. A wrong option throws `InvalidFlow`. */
  handle<
    Returned extends Data["returned"],
    Uses extends EffectKeys = {},
    Atomic extends boolean = false,
    R = never,
    Undone = void,
    Cleaned = void,
  >(
    definition: HandlerDefinition<Data, Returned, E, Uses, Atomic, R, Undone, Cleaned>,
  ): Handler<R | NeedsOf<Undone> | NeedsOf<Cleaned> | IdentifierOf<Uses[keyof Uses]>>
}

type Either<Given, IfGiven, Otherwise> = [Given] extends [never] ? Otherwise : IfGiven

/** The type of `command`. */
export type DefineCommand = <
  Name extends string,
  Input extends Schema<unknown, object> = never,
  Output extends Schema<unknown, object> = never,
  const Errors extends readonly ErrorClass[] = [],
>(
  service: string,
  name: Name,
  options?: {
    /** Says which keys of the context are sent, and is checked by the worker. Without it, all are sent, unchecked. */
    readonly input?: Input | undefined
    /** Says which keys of the result are sent back, and is checked by the flow. Without it, all are, untyped. */
    readonly output?: Output | undefined
    /** The errors that the handler throws on purpose. They come back as their classes, with their JSON fields. */
    readonly errors?: Errors | undefined
    /** The service's queue on RabbitMQ, if that is not its name. */
    readonly queue?: string | undefined
  },
) => Command<
  {
    sent: Either<Input, SchemaInput<Input>, {}>
    input: Either<Input, SchemaOutput<Input>, Record<string, unknown>>
    returned: Either<Output, SchemaInput<Output>, object | void>
    output: Either<Output, SchemaOutput<Output>, void>
  },
  Instances<Errors>,
  Name
>

/** The options of `remote`. */
export interface RemoteOptions {
  /** For each attempt, after which the step is in doubt. A pivot is asked again instead. Default: 30 seconds. */
  readonly timeout?: Duration | undefined
  /** Each attempt has the same key, and the worker runs it only if the last one failed. Default: none. */
  readonly retry?: Policy | undefined
  /** Once it is used up, the run is stuck. Default: 3 attempts. */
  readonly undoRetry?: Policy | undefined
}

/** The type of `remote`. */
export type DefineRemote = <Data extends Contract, E, Name extends string>(
  command: Command<Data, E, Name>,
  options?: RemoteOptions,
) => Action<
  Data["sent"],
  Data["output"],
  E,
  Remote,
  Name,
  false,
  Requirement<Subject<"Step", Name>, "transport", Remote, "key">
>

/** The options of `createWorker`. */
export interface WorkerOptions<R = never> {
  readonly transport: Transport
  /** Where it keeps its records. The workers of one service must share it. */
  readonly store: Store
  readonly handlers: readonly Handler<R>[]
  /** Services for the handlers. It is built once, and released by `close`. */
  readonly layer?: Layer<NoInfer<R>, unknown> | undefined
  /** How many messages of each service it has in hand at once. Default: 200. */
  readonly concurrency?: number | undefined
  /** How soon after this process dies another takes its commands over. Default: 10 seconds. */
  readonly lease?: Duration | undefined
}

/** Carries out the commands of one or more services. While its store or broker is away, it waits. */
export interface Worker {
  /**
   * Deletes the records that last changed before a time, and gives how many. Their commands can then run again. Rejects
   * with `InvalidInput` if `before` is no time, and with `Closed` after `close`.
   */
  prune(options: { readonly before: Date | number }): Promise<number>
  /**
   * Takes no more messages, lets those in hand finish, and closes the store and the transport. What it cannot finish
   * because either is away goes back to the broker. It rejects only if releasing the `layer` fails.
   */
  close(): Promise<void>
}

/** The type of `createWorker`. */
export type CreateWorker = <R = never>(options: WorkerOptions<R> & Giving<"layer", R>) => Promise<Worker>

/** The options of `inProcess`. */
export interface InProcessOptions<R = never> {
  /** Services for the handlers. */
  readonly context?: Context<NoInfer<R>> | undefined
  /** What a `transactional` handler gets as `step.db`. Nothing is rolled back. */
  readonly db?: SqlClient | undefined
}

/** The type of `inProcess`. */
export type InProcess = <R = never>(
  handlers: readonly Handler<R>[],
  ...options: NoInfer<Either<R, [options: InProcessOptions<R> & Giving<"context", R>], [options?: InProcessOptions]>>
) => Courier
