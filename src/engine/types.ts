import type { Layer } from "effect/Layer"
import type { FlowEvent } from "../types/event.js"
import type { RunEvent, RunOptions } from "../types/events.js"
import type { AnyFlow, Flow, RunHandle, UnmetBy } from "../types/flow.js"
import type { Outcome } from "../types/outcome.js"
import type { Unless } from "../types/problems.js"
import type { Duration } from "../types/values.js"
import type { Remote } from "../wire/caller.js"
import type { Transport } from "../wire/transport.js"
import type { Placement } from "./placement.js"
import type { RunStatus, Store } from "./store.js"
import type { RunSummary } from "./summary.js"

/** Names a run. */
export interface RunRef {
  readonly id: string
  readonly flow: string
  readonly version?: string | undefined
}

/** A durable run. Unlike one in memory, its promises reject with `Closed` if the engine is closed before it ends. */
export type DurableRun<Context = Record<string, unknown>, E = unknown> = RunHandle<Context, E>

/** The options of `createEngine`. */
export interface EngineOptions<Flows = readonly AnyFlow[], Provided = Layer<never, unknown>, Where = Placement> {
  /** The flows that it starts and resumes. Each needs a name, and two with one name need a `version`. */
  readonly flows?: Flows | undefined
  /** Where the runs are kept. */
  readonly store: Store
  /** Carries the commands of remote steps, and their replies. */
  readonly transport?: Transport | undefined
  /** Spreads runs over processes, as `cluster()` does. Without it, a run stays with the process that starts it. */
  readonly placement?: Where | undefined
  /** Services for all the flows. It is built once, and released by `close`. */
  readonly layer?: Provided | undefined
  /** How many runs may have a call in flight at once. A run that waits does not count. Default: 1,000. */
  readonly concurrency?: number | undefined
  /** How soon after this process dies another takes its runs over. Default: 10 seconds, or 4 with a `placement`. */
  readonly lease?: Duration | undefined
  /** Told of every start, end, retry and undo in this process. What it throws or rejects with is ignored. */
  readonly onEvent?: ((event: RunEvent) => unknown) | undefined
  /** Called at least once for each run that ends or gets stuck. If it throws or rejects, it is called again later. */
  readonly onEnd?: ((run: RunRef, outcome: Outcome<Record<string, unknown>>) => unknown) | undefined
}

/** The options of `list`. */
export interface ListOptions {
  readonly flow?: string | undefined
  readonly status?: RunStatus | readonly RunStatus[] | undefined
  /** Only runs that started at this time or later. */
  readonly since?: Date | number | undefined
  /** Default: 100, and at most 10,000. */
  readonly limit?: number | undefined
  /** The id of the last run of the previous page. */
  readonly after?: string | undefined
}

/** What a person found or did. `output` is what the step gave, for its undo or for the steps after it. */
export type Resolution =
  { readonly as: "undone" | "absent" } | { readonly as: "done"; readonly output?: object | undefined }

type Given<In> = {} extends In ? [input?: In, options?: RunOptions] : [input: In, options?: RunOptions]

/** Runs flows durably. While its store is away, each call waits; once it is closed, each rejects with `Closed`. */
export interface Engine {
  /**
   * Starts a run, and resolves once it is stored. The same `id` with the same flow and equal input gives the same run.
   * Rejects with `InvalidFlow` if the flow is not in `flows`, and with `InvalidInput` if an option is wrong, that id
   * has another run, or the input cannot be stored. An input that fails the flow's schema gives a run that rolls back.
   */
  start<In, Out, E>(flow: Flow<In, Out, E, unknown>, ...given: Given<NoInfer<In>>): Promise<DurableRun<Out, E>>
  /** Starts a run, and gives its context. Rejects as `start` does, or with `RolledBack` or `Stuck`. */
  run<In, Out>(flow: Flow<In, Out, unknown, unknown>, ...given: Given<NoInfer<In>>): Promise<Out>
  /** Starts a run, and tells how it ended. Rejects only as `start` does, or with `Closed`. */
  safeRun<In, Out, E>(flow: Flow<In, Out, E, unknown>, ...given: Given<NoInfer<In>>): Promise<Outcome<Out, E>>
  /** A run of any process, or `undefined` if there is none. Rejects with `InvalidInput` if `id` is no string. */
  get(id: string): Promise<DurableRun | undefined>
  /** Sends an event that has no payload. Rejects with `UnknownRun` or `RunEnded`. */
  send(id: string, event: FlowEvent<unknown, undefined>): Promise<void>
  /**
   * Sends an event, and resolves once it is stored. A second send with the same `id` does nothing. Rejects, and leaves
   * the run as it is, with `UnknownRun`, `RunEnded`, or `InvalidInput` for a payload that fails the event's schema or
   * cannot be stored.
   */
  send<Sent>(
    id: string,
    event: FlowEvent<unknown, Sent>,
    payload: NoInfer<Sent>,
    options?: { readonly id?: string | undefined },
  ): Promise<void>
  /** Rolls a run back. Gives `false` if it is too late, and rejects with `UnknownRun`. */
  cancel(id: string): Promise<boolean>
  /** Tries again what a stuck run left unresolved. Rejects with `UnknownRun`, or `InvalidInput` if it is not stuck. */
  retry(id: string): Promise<DurableRun>
  /**
   * Records what became of a step, and lets a stuck run go on. Rejects with `UnknownRun`, or with `InvalidInput` if the
   * resolution is wrong, the step is not unresolved, or only `retry` can help it.
   */
  resolve(id: string, stepId: string, resolution: Resolution): Promise<DurableRun>
  /** Runs, newest first. Rejects with `InvalidInput` for a wrong option, and with `UnknownRun` if `after` is no run. */
  list(options?: ListOptions): Promise<RunSummary[]>
  /**
   * Deletes the runs that committed or rolled back before a time, and gives how many. Their ids can be used anew.
   * Rejects with `InvalidInput` if `before` is no time.
   */
  prune(options: { readonly before: Date | number }): Promise<number>
  /**
   * Lets the calls in flight finish, hands the runs back and closes the store. It rolls nothing back. Outcomes that are
   * still awaited reject with `Closed`. If the store is away, it gives up once its lease has run out. It rejects only
   * if releasing the `layer` fails.
   */
  close(): Promise<void>
}

type ServicesIn<Provided> = [Provided] extends [never]
  ? never
  : Provided extends Layer<infer Services, unknown>
    ? Services
    : never

// The compiler looks once before it has typed a layer that is written in place. That look must pass.
type Unmet<Flows extends readonly AnyFlow[], Provided, Given> = ["layer", Provided] extends [Given, never]
  ? never
  : UnmetBy<Flows[number], ServicesIn<Provided> | ("transport" extends Given ? Remote : never)>

/** The type of `createEngine`. */
export type CreateEngine = <
  const Flows extends readonly AnyFlow[] = [],
  Provided extends Layer<never, unknown> = never,
  Given extends keyof EngineOptions = keyof EngineOptions,
  Where extends Placement = Placement,
>(
  options: EngineOptions<Flows, Provided, Where> & {
    readonly [Option in Given]?: unknown
  } & NoInfer<Unless<Where extends Placement<true> ? never : Unmet<Flows, Provided, Given>, unknown>>,
) => Promise<Engine>
