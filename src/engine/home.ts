import type * as Context from "effect/Context"
import type { Values } from "../runtime/model.js"
import type { RunEvent } from "../types/events.js"
import type { Outcome } from "../types/outcome.js"
import type { Reply } from "../wire/messages.js"
import type { Desk } from "./desk.js"
import type { Link } from "./link.js"
import type { Registry } from "./registry.js"
import type { Resident } from "./resident.js"
import type { Queues } from "./run-keys.js"
import type { Probation, Slots } from "./slots.js"
import type { RunRef } from "./types.js"
import type { Watchers } from "./watchers.js"
import type { Writer } from "./writer.js"

/** The parts of an engine that outlast its lease. */
export interface Fixtures {
  readonly context: Context.Context<never>
  readonly link: Link
  readonly desk: Desk
  readonly registry: Registry
  readonly watchers: Watchers
  readonly onEnd: ((run: RunRef, outcome: Outcome<Values>) => unknown) | undefined
  readonly hasListener: (run: string) => boolean
  /** Gives a reply to the remote step that waits for it, if one does. */
  readonly takeReply: (reply: Reply) => Promise<unknown>
  /** Whether any remote step waits for a reply. */
  readonly isCalling: () => boolean
  readonly tell: (event: RunEvent) => void
}

/** What a resident needs of its engine. */
export interface Home extends Fixtures, Queues {
  readonly closing: boolean
  readonly writer: Writer
  readonly slots: Slots
  readonly probation: Probation
  busy(resident: Resident): void
  idle(resident: Resident): void
  /** It does nothing more, though its last page may be on its way. */
  quit(resident: Resident): void
  left(resident: Resident): void
}
