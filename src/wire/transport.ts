import type { Warn } from "./warnings.js"

/** Bytes in one message. Kafka's brokers take little more by default. */
export const MAX_MESSAGE = 1_000_000

/** A transport cannot be used as it is, and waiting will not help: its driver is missing, or its address is wrong. */
export class TransportRefused extends Error {
  readonly _tag = "TransportRefused"
  override readonly name = "TransportRefused"
}

/** A service, and the name of its queue on a broker that has queues. Both match `[A-Za-z0-9._-]{1,100}`. */
export interface ServiceRef {
  readonly service: string
  readonly queue: string
}

/**
 * Where messages wait. `requests` is shared by all the workers of a service. `events` is what a service tells one
 * `reader`, whose consumers share it; they may also get the events of the service's other readers.
 */
export type Address = ServiceRef &
  (
    | { readonly channel: "requests" }
    | { readonly channel: "events"; /** As a name, but up to 120 long. */ readonly reader: string }
  )

/** A message for a transport to send. */
export interface Outgoing {
  /** JSON. */
  readonly body: string
  /** The run's id. */
  readonly key: string
  /** For a request: where its reply goes. */
  readonly replyTo?: Address | undefined
}

/** A message as the broker delivered it. Nothing in it has been checked yet. */
export interface Incoming {
  readonly body: Uint8Array
  /** The broker's own fields for a message's type and correlation id. They name a transaction to start, and its run. */
  readonly type?: string | undefined
  readonly id?: string | undefined
  /** The broker's header of that name. A run that the message starts joins that trace. */
  readonly traceparent?: string | undefined
}

/**
 * Resolves to have the message acknowledged or, with a reason, set aside where a person can find it. If it rejects,
 * the message comes again after a pause. Either way it holds up no other message.
 */
export type Receive = (message: Incoming) => Promise<{ readonly setAside: string } | undefined>

/** The reading of one address, which goes on until it is closed. */
export interface Subscription {
  /** Takes no more messages, waits for those in hand, and acknowledges them. If the broker is away, they come again. */
  close(): Promise<void>
}

/** An open transport. Messages arrive at least once, in any order. It reconnects by itself, its subscriptions too. */
export interface TransportConnection {
  /**
   * Resolves once the broker has the message on disk, where it waits even if nobody has subscribed yet. Rejects, and
   * never hangs for good, if that is not known.
   */
  publish(address: Address, message: Outgoing): Promise<void>
  /** Has up to `prefetch` messages in hand at once. Rejects if the broker is away now. */
  subscribe(address: Address, prefetch: number, receive: Receive): Promise<Subscription>
  /** Messages that are still in hand go back to the broker. From then on `publish` and `subscribe` reject. */
  close(): Promise<void>
}

/** Carries commands and replies between an engine and its workers. */
export interface Transport {
  /** Rejects if the broker cannot be reached, or with `TransportRefused`. `warn` is told when it is lost later. */
  open(options: { readonly warn: Warn }): Promise<TransportConnection>
}
