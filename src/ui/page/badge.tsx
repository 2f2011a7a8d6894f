import type { VNode } from "preact"
import type { RunStatus } from "../../engine/store.js"
import type { State } from "../types.js"

const ICONS = {
  check: "M3 8.5l3.5 3.5L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  back: "M6 2.5L2.5 6 6 9.5M2.5 6H10a3.5 3.5 0 010 7H7",
  again: "M13.5 2v3.5H10M13.2 5.5A5.7 5.7 0 1013.6 9",
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  alert: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  question: "M5.3 5.5A2.7 2.7 0 119 8c-.7.4-1 .9-1 1.8M8 13v.1",
  clock: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3.3l2 1.2",
  dash: "M4.5 8h7",
  dot: "M8 6.5a1.5 1.5 0 100 3 1.5 1.5 0 000-3z",
  swap: "M3 6h10l-2.5-2.5M13 10H3l2.5 2.5",
}

export type Tone = "good" | "bad" | "warn" | "busy" | "back" | "wait" | "plain"

export interface Look {
  readonly label: string
  readonly tone: Tone
  readonly icon: keyof typeof ICONS
}

/** Each has a word and a sign, so that colour is never the only signal. */
export const LOOKS: Record<RunStatus | State, Look> = {
  stuck: { label: "Stuck", tone: "bad", icon: "alert" },
  retrying: { label: "Retrying", tone: "warn", icon: "again" },
  running: { label: "Running", tone: "busy", icon: "play" },
  waiting: { label: "Waiting", tone: "wait", icon: "pause" },
  committed: { label: "Committed", tone: "good", icon: "check" },
  rolledBack: { label: "Rolled back", tone: "back", icon: "back" },
  idle: { label: "Not run", tone: "plain", icon: "dash" },
  stopped: { label: "Stopped", tone: "plain", icon: "cross" },
  done: { label: "Done", tone: "good", icon: "check" },
  undone: { label: "Undone", tone: "back", icon: "back" },
  undoing: { label: "Undoing", tone: "busy", icon: "back" },
  failed: { label: "Failed", tone: "bad", icon: "cross" },
  timedOut: { label: "Timed out", tone: "bad", icon: "clock" },
  inDoubt: { label: "In doubt", tone: "warn", icon: "question" },
  undoFailed: { label: "Undo failed", tone: "bad", icon: "alert" },
}

export const Icon = ({ name }: { readonly name: Look["icon"] }): VNode => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={ICONS[name]} />
  </svg>
)

export const Badge = ({ of }: { readonly of: RunStatus | State }): VNode => (
  <span class={`badge ${LOOKS[of].tone}`}>
    <Icon name={LOOKS[of].icon} />
    {LOOKS[of].label}
  </span>
)
