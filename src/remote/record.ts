import type { SqlClient } from "../engine/store.js"
import type { Phase } from "../types/events.js"
import type { Answer } from "../wire/messages.js"

/** What a worker knows of one key. `docs/store-format.md` describes it. */
export interface KeyRecord {
  /** Tells the record that this call made from one that was there. */
  readonly nonce: string
  /** As it came, and as the handler saw it if that can be stored. */
  readonly input?: unknown
  readonly seen?: string | undefined
  /** The call that has started and not ended, and how many times it has. */
  readonly started?: { readonly phase: Phase; readonly count: number; readonly atomic?: true | undefined } | undefined
  /** An attempt may have happened, and none has succeeded. */
  readonly inDoubt?: true | undefined
  /** It succeeded, and gave this. */
  readonly result?: string | undefined
  /** The last answers, with their attempts. */
  readonly run?: Answer & { readonly attempt: number }
  readonly undo?: Answer & { readonly attempt: number }
}

/** One record, while this worker alone has it. Each call rejects if the worker has lost it. */
export interface Held {
  readonly record: KeyRecord
  save(record: KeyRecord): Promise<void>
  /** With no record, it is left as it is. */
  release(record?: KeyRecord): Promise<void>
  /** Stores the record that `work` gives, and releases it, in the transaction of `db`. */
  transact(work: (db: SqlClient) => Promise<KeyRecord>): Promise<void>
}

/** Gives the record of a key, which is made as `blank` if there is none. */
export type Take = (blank: KeyRecord) => Promise<Held>

/** The input is kept only once the handler is about to run. */
export const wasCalled = ({ seen, input }: KeyRecord): boolean => (seen ?? input) !== undefined

/** Rule 1: a command that started and never ended may have happened, unless its transaction went with it. */
export const afterCrash = (record: KeyRecord): KeyRecord =>
  record.started?.phase === "run" && !record.started.atomic ? { ...record, inDoubt: true } : record
