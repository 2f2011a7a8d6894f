import { messageOf } from "../runtime/explain.js"
import { withoutPasswords } from "../runtime/passwords.js"
import type { RunRecord, RunStatus } from "./store.js"

const MAX_MESSAGE = 300

/** What a run is doing, or why it ended. */
export interface RunNote {
  /** The event that it waits for. */
  readonly waitingFor?: string | undefined
  /** It waits for its `exclusive` keys. */
  readonly queued?: true | undefined
  readonly rollingBack?: true | undefined
  /** The step that it failed at, or that it keeps retrying after its pivot. */
  readonly failedAt?: string | undefined
  /** The start of the error's message. */
  readonly error?: string | undefined
  /** The coming attempt of a step that it keeps retrying. */
  readonly attempt?: number | undefined
}

/** One run, as `list` gives it. */
export interface RunSummary extends RunNote {
  readonly id: string
  readonly flow: string
  readonly version?: string | undefined
  readonly status: RunStatus
  readonly createdAt: Date
  /** When its status or its note last changed. */
  readonly updatedAt: Date
}

export const isFinal = (status: RunStatus): boolean => status === "committed" || status === "rolledBack"

export const noteOfFailure = (failedAt: string, error: unknown): RunNote => ({
  failedAt,
  error: withoutPasswords(messageOf(error)).slice(0, MAX_MESSAGE),
})

export const summaryOf = ({ id, flow, version, status, createdAt, updatedAt, note }: RunRecord): RunSummary => ({
  id,
  flow,
  ...(version !== "" && { version }),
  status,
  createdAt: new Date(createdAt),
  updatedAt: new Date(updatedAt),
  ...(JSON.parse(note) as RunNote),
})
