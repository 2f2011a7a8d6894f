import type { Moment, RunRow, UnresolvedView } from "../engine/inspect.js"
import type { Group } from "../diagram/scene.js"

/** A run, with its words. */
export interface Row extends RunRow {
  readonly title: string
  readonly notes: readonly string[]
}

/** One page of the list. */
export interface Listing {
  readonly store: string
  readonly rows: readonly Row[]
  /** The `after` of the next page. */
  readonly next: string | undefined
  /** In the whole store. A count stops at `most`. */
  readonly counts: { readonly stuck: number; readonly retrying: number; readonly most: number }
  /** Those of live processes and of the runs that were read. */
  readonly flows: readonly string[]
  readonly engines: number
  /** How many ids a search looked at, if further ones start the same way. */
  readonly searchedOnly: number | undefined
}

/** A stored value as indented JSON. */
export interface Excerpt {
  readonly text: string
  /** How many characters are left off its end. */
  readonly cut: number
}

/** What became of a step, or of one attempt. */
export type State =
  | "idle"
  | "stopped"
  | "done"
  | "undone"
  | "failed"
  | "timedOut"
  | "waiting"
  | "retrying"
  | "running"
  | "undoing"
  | "inDoubt"
  | "undoFailed"

/** One attempt from its start to its end, or one other entry of the log. Times are epoch milliseconds. */
export interface Line extends Pick<Moment, "type" | "step" | "phase" | "attempt" | "event" | "detail"> {
  /** Its place in the whole timeline. */
  readonly index: number
  readonly at: number
  readonly end?: number | undefined
  /** When a `pause` or a `deadline` is over. */
  readonly due?: number | undefined
  /** Only an attempt has one. */
  readonly state?: State | undefined
  /** The output, error or payload. */
  readonly value?: Excerpt | undefined
}

export interface Box {
  readonly type: "box"
  /** Its id in the plan. */
  readonly id: string
  readonly label: string
  readonly note: string
  readonly pivot: boolean
  readonly state: State
  /** How many turns came to each state, if it was reached in several. */
  readonly turns?: readonly (readonly [State, number])[] | undefined
}

export interface Block {
  readonly type: "block"
  readonly shape: Group["shape"]
  readonly title: string
  readonly isReached: boolean
  /** The run failed at the block itself, as when its condition throws. */
  readonly hasFailed: boolean
  readonly lanes: readonly { readonly label: string; readonly shapes: readonly Shape[] }[]
}

/** Stands for boxes or blocks that are not drawn. */
export interface Gap {
  readonly type: "gap"
  readonly count: number
  /** If they all have the same. */
  readonly state?: State | undefined
}

export type Shape = Box | Block | Gap

/** One run, in a size that does not grow with its log. */
export interface Detail extends Row {
  readonly store: string
  /** Changes whenever the rest may have. */
  readonly stamp: string
  readonly input: Excerpt | undefined
  /** The final context, or the error. */
  readonly result: Excerpt | undefined
  readonly unresolved: readonly Omit<UnresolvedView, "error">[]
  readonly unresolvedCount: number
  readonly mail: readonly Moment[]
  /** The last message that an engine turned down, if nothing has happened since. */
  readonly refused: string | undefined
  readonly canCancel: boolean
  /** The events that its plan waits for. */
  readonly events: readonly string[]
  readonly diagram: readonly Shape[]
  /** `from` and `total` count the lines of the chosen step, if there is one. */
  readonly timeline: {
    readonly lines: readonly Line[]
    readonly from: number
    readonly total: number
    readonly size: number
  }
}
