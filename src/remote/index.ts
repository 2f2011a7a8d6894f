import { CommandValue } from "./command.js"
import * as local from "./in-process.js"
import * as actions from "./remote.js"
import type { CreateWorker, DefineCommand, DefineRemote, InProcess } from "./types.js"
import * as workers from "./worker.js"

export { type Courier, Remote } from "../wire/caller.js"
export type * from "../wire/transport.js"
export { MAX_MESSAGE, TransportRefused } from "../wire/transport.js"
export { RemoteError } from "./errors.js"
export { type MemoryTransport, memoryTransport } from "./memory-transport.js"
export type * from "./types.js"

/** Defines the contract of a command that `service` carries out. A wrong option throws `InvalidFlow`. */
export const command: DefineCommand = ((service: unknown, name: unknown, options: unknown) =>
  new CommandValue(service, name, options)) as unknown as DefineCommand

/**
 * An action that sends a command and waits for its reply. If it is done or in doubt, a rollback sends its undo. A wrong
 * option throws `InvalidFlow`.
 */
export const remote: DefineRemote = actions.remote as unknown as DefineRemote

/**
 * Starts to carry out commands. Rejects, and leaves nothing open: with `InvalidFlow` if an option is wrong or a handler
 * lacks a service, with `StoreRefused` or `TransportRefused` if waiting will not help, and else with the error of the
 * layer, store or broker.
 */
export const createWorker: CreateWorker = workers.createWorker

/**
 * Handlers as the `Remote` service, with no broker and no store, for `checkFlow` and `flow.run`. It keeps every record.
 * Throws `InvalidFlow` for a wrong handler or option.
 */
export const inProcess: InProcess = local.inProcess
