import type { Outcome } from "../types/outcome.js"
import type { Reply } from "../wire/messages.js"
import type { Encoded } from "./codec.js"

/** Names one call, decision or timer of a run, the same way each time that the run is played. */
export interface Key {
  readonly on: string
  readonly step: string
  /** Counts those with the same `on` and `step`, from 1. */
  readonly nth: number
}

export const idOf = ({ on, step, nth }: Key): string => `${nth} ${on}\n${step}`

/** What has to be done again for a stuck run to go forward from one step. */
export interface Reopening {
  readonly step: string
  readonly keys: readonly Key[]
}

/** What reaches a run from outside. `mail` is the id of the mail that brought it. */
export type Message = { readonly mail?: string | undefined } & (
  | {
      readonly type: "event"
      readonly name: string
      readonly id?: string | undefined
      /** No schema has read the payload, since no wait for it was known. */
      readonly unread?: true | undefined
      readonly value: Encoded
    }
  /** `value` is the reason. */
  | { readonly type: "cancelled"; readonly value: Encoded }
  | { readonly type: "retried" }
  | {
      readonly type: "resolved"
      readonly step: string
      readonly as: "undone" | "absent" | "done"
      readonly value: Encoded
    }
)

export interface Ended {
  readonly type: "ended"
  readonly status: Outcome["status"]
  /** Of a stuck run: whether it was rolling back, was going forward, or was stopped by the engine. */
  readonly way?: "back" | "forward" | "held" | undefined
  readonly reopens?: readonly Reopening[] | undefined
  /** The outcome. */
  readonly value: Encoded
}

export interface Started extends Key {
  readonly type: "started"
  readonly name: string
  readonly attempt: number
  /** It did not follow at once from the entries before it. */
  readonly late?: true | undefined
  readonly pivot?: true | undefined
}

/** With no `value`, what was decided could not be stored, and is worked out again. */
export interface Decided extends Key {
  readonly type: "decided"
  readonly late?: true | undefined
  /** `value` is an error. */
  readonly threw?: "declared" | "undeclared" | undefined
  readonly value?: Encoded | undefined
}

export type Settled = Key &
  /** `unfit` says why only a part of the result is here. */
  (
    | { readonly type: "done"; readonly unfit?: string | undefined; readonly value?: Encoded | undefined }
    | {
        readonly type: "failed"
        readonly declared: boolean
        readonly inDoubt: boolean
        readonly final?: boolean | undefined
        readonly leftover?: true | undefined
        readonly value: Encoded
      }
  )

/** One thing that a log says. `docs/store-format.md` describes each. */
export type Fact =
  /** `traceparent` names the first span of a run that is traced. */
  | {
      readonly type: "begun"
      readonly nonce: string
      readonly traceparent?: string | undefined
      readonly value: Encoded
    }
  | Started
  | Settled
  | Decided
  | (Key & { readonly type: "timer"; readonly due: number })
  | (Key & { readonly type: "fired" })
  | { readonly type: "keys"; readonly keys: readonly string[] }
  | { readonly type: "received"; readonly step: string; readonly event: string }
  | {
      readonly type: "folded"
      readonly step: string
      readonly from: number
      readonly to: number
      readonly value: Encoded
    }
  | { readonly type: "rollingBack"; readonly step: string }
  | Message
  | { readonly type: "refused"; readonly mail: string; readonly value: Encoded }
  | Ended
  /** The keys are given up and `onEnd` has been called, for the last `ended`. */
  | { readonly type: "wrappedUp" }

/** A fact, with when it was written down in epoch milliseconds. */
export type Entry = Fact & { readonly at: number }

/** Mail that leaves no entry of its own: the run may now head its queues, or a service has answered one of its calls. */
export type Hint = { readonly type: "nudge" } | { readonly type: "reply"; readonly reply: Reply }

/** The text of mail. */
export type Post = (Message | Hint) & { readonly at: number }

/** One line of JSON. A `value` that is already JSON text goes in as it is. */
export function lineOf(fact: Fact | Hint, at: number): string {
  const holder = fact as { value?: Encoded | undefined }
  const { value } = holder
  if (typeof value !== "string") return `${JSON.stringify(fact).slice(0, -1)},"at":${at}}`
  // Taken out for a moment, since a copy without it would cost more than the rest of the line.
  holder.value = undefined
  const rest = JSON.stringify(fact)
  holder.value = value
  return `${rest.slice(0, -1)},"at":${at},"value":${value}}`
}

export const linesOf = (pages: readonly string[]): string[] =>
  pages.flatMap((page) => (page === "" ? [] : page.split("\n")))

export const entryOf = (line: string): Entry => JSON.parse(line) as Entry

export const entriesOf = (pages: readonly string[]): Entry[] => linesOf(pages).map(entryOf)

export const isRemedy = ({ type }: { readonly type: string }): boolean => type === "retried" || type === "resolved"

/** Whether a run that has this entry can no longer be cancelled. */
export const barsCancelling = (entry: Entry): boolean =>
  entry.type === "rollingBack" || (entry.type === "started" && entry.pivot === true)

/** How the run has ended, unless it has not, or has been told to go on since. */
export function endingOf(entries: readonly Entry[]): (Ended & Entry) | undefined {
  const last = entries.findLast((entry) => entry.type === "ended" || isRemedy(entry))
  return last?.type === "ended" ? last : undefined
}
