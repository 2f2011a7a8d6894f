import type { RunRecord, RunStatus } from "../engine/store.js"

const statuses: Record<RunStatus, true> = {
  running: true,
  waiting: true,
  retrying: true,
  stuck: true,
  committed: true,
  rolledBack: true,
}

/** Indexes for listing begin with the status, so a list of all runs asks for each one. */
export const statusesOf = (wanted: readonly RunStatus[] | undefined): RunStatus[] =>
  (Object.keys(statuses) as RunStatus[]).filter((status) => wanted?.includes(status) ?? true)

/** No id that starts with `prefix` sorts after this, since an id has at most 256 UTF-16 units. */
export const lastIdWith = (prefix: string): string => prefix + "\u{10FFFF}".repeat(128)

export type RunRow = Omit<RunRecord, "owner" | "shard"> & {
  readonly owner?: string | null | undefined
  readonly shard?: number | null | undefined
}

/** The SQL that selects a `RunRow` from the table `r`. */
export const RUN_COLUMNS = `r.id, r.flow, r.version, r.plan, r.created_at AS "createdAt",
  r.status, r.note, r.updated_at AS "updatedAt", r.owner`

/** The SQL condition for a run that may be pruned. An index and its query must agree on it. */
export const FINISHED = "status IN ('committed', 'rolledBack') AND owner IS NULL AND wake_at IS NULL"

export function recordOf(row: RunRow): RunRecord {
  const { id, flow, version, plan, createdAt, status, note, updatedAt, owner, shard } = row
  const record = { id, flow, version, plan, createdAt, status, note, updatedAt, owner: owner ?? undefined }
  return shard ? { ...record, shard } : record
}

/** When a run is due. A run that only mail can wake has no time, and so no entry in the index of times. */
export const dueTime = (wakeAt: number | undefined): number | undefined => (wakeAt === Infinity ? undefined : wakeAt)
