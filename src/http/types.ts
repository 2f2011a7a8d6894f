import type { Json } from "../engine/json.js"
import type { RunStatus } from "../engine/store.js"
import type { RunRef } from "../engine/types.js"
import type { AnyFlow } from "../types/flow.js"
import type { Duration } from "../types/values.js"

/** A Fetch API handler. It never rejects: a request that fails is answered with a problem, as in RFC 9457. */
export type FetchHandler = (request: Request) => Promise<Response>

/** The options of `createHandler`. */
export interface HandlerOptions {
  /** Every request must have `Authorization: Bearer` with it. `undefined`, as from an unset variable, is refused. */
  readonly token?: string
  /** What the routes start with, such as "/api/sagas". */
  readonly basePath?: string | undefined
  /** The flows, or their names, that can be started and whose runs can be reached. Default: all. */
  readonly flows?: readonly (string | AnyFlow)[] | undefined
  /** Other origins whose pages may call it, such as "https://shop.example". Default: none. */
  readonly origins?: readonly string[] | undefined
  /** The only host names that it answers to, without ports. Default: any. */
  readonly hosts?: readonly string[] | undefined
  /** In bytes. Default: 1 MiB. */
  readonly bodyLimit?: number | undefined
  /** The longest that `Prefer: wait` holds a request. Default: 60 seconds. */
  readonly maxWait?: Duration | undefined
  /** Gives what callers see of a committed run's context. Default: all of it. If it throws, they get a 500. */
  readonly context?: ((context: Record<string, unknown>, run: RunRef) => unknown) | undefined
  /** Once it aborts, waiting requests are answered at once and new ones get 503. */
  readonly signal?: AbortSignal | undefined
  /** Told of the error behind each 500. By default its message goes to `console.error`. What it throws is ignored. */
  readonly onError?: ((error: unknown) => unknown) | undefined
}

/** The body of every answer that is no problem. Times are ISO 8601. */
export interface RunBody extends RunRef {
  readonly status: RunStatus
  /** The times are missing if the engine closed while the request was in hand. */
  readonly createdAt?: string | undefined
  readonly updatedAt?: string | undefined
  /** The event that it waits for. */
  readonly waitingFor?: string | undefined
  /** If it committed. */
  readonly context?: Json | undefined
  /** If it rolled back or is stuck: the step's id. */
  readonly failedAt?: string | undefined
  /** If it rolled back or is stuck. An error has `name`, `message` and its own fields. */
  readonly error?: Json | undefined
}
