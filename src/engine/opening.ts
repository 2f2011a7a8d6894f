import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import type { Arguments } from "../builder/arguments.js"
import { messageOf } from "../runtime/explain.js"
import type { Values } from "../runtime/model.js"
import type { Transport, TransportConnection } from "../wire/transport.js"
import { Link } from "./link.js"
import type { Store } from "./store.js"

const DEFAULT_LEASE = 10_000
const LEASES = { least: 100, most: 86_400_000 }

/** What an engine and a worker both stand on. */
export interface Opened {
  readonly context: Context.Context<never>
  readonly link: Link
  readonly lanes: number
  readonly transport: TransportConnection | undefined
  readonly lease: number
  close(): Promise<void>
}

/** Opens the `layer`, `store` and `transport` of `options` for `make`, and closes them again if anything fails. */
export async function openParts<A>(args: Arguments, options: Values, make: (parts: Opened) => Promise<A>): Promise<A> {
  const { store, transport, layer } = options as { store?: Store; transport?: Transport; layer?: unknown }
  // Never the value itself, which may be a URL with a password.
  if (typeof store?.open !== "function") return args.refuse('`store` must be a store, such as sqlite("txgen.db")')
  if (transport !== undefined && typeof transport?.open !== "function") {
    return args.refuse("`transport` must be a transport, such as rabbitmq(url)")
  }
  if (layer !== undefined && !Layer.isLayer(layer)) return args.expected("layer", "an Effect layer", layer)
  const lease = args.duration("lease", options.lease ?? DEFAULT_LEASE)
  if (lease < LEASES.least || lease > LEASES.most) args.expected("lease", "between 100 ms and a day", options.lease)

  const scope = Scope.makeUnsafe()
  let link: Link | undefined
  let connection: TransportConnection | undefined
  let closing: Promise<void> | undefined
  const close = (): Promise<void> =>
    (closing ??= Promise.allSettled([connection?.close(), link?.close()]).then(() =>
      Effect.runPromise(Scope.close(scope, Exit.void)),
    ))
  try {
    const context =
      layer === undefined
        ? Context.empty()
        : await Effect.runPromise(Layer.buildWithScope(layer as unknown as Layer.Layer<never, unknown>, scope))
    const warn = (message: string, cause: unknown): void =>
      void Effect.runForkWith(context)(
        Effect.logWarning(cause === undefined ? message : `${message}: ${messageOf(cause)}`),
      )
    link = new Link(await store.open({ create: true }), warn)
    connection = await transport?.open({ warn })
    link.patience = lease
    const made = await make({ context, link, lanes: store.lanes, transport: connection, lease, close })
    link.patience = Infinity
    return made
  } catch (error) {
    await Promise.allSettled([close()])
    throw error
  }
}
