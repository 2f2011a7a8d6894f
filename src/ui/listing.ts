import { STATUSES } from "../engine/desk.js"
import { problemWithId } from "../engine/ids.js"
import type { Link } from "../engine/link.js"
import type { RunQuery, RunRecord, RunStatus } from "../engine/store.js"
import { Problem } from "../http/problem.js"
import { wordedRow } from "./row.js"
import type { Listing } from "./types.js"

const PAGE = 50
/** Neither a count nor a search may cost more as the store grows. */
const MOST_COUNTED = 100
const MOST_SEARCHED = 500

/** The list goes through these in order, and newest first within each. */
const TIERS: readonly (readonly RunStatus[])[] = [
  ["stuck"],
  ["retrying"],
  STATUSES.filter((status) => status !== "stuck" && status !== "retrying"),
]

const tierOf = (status: RunStatus): number => TIERS.findIndex((tier) => tier.includes(status))

/** It holds the run's place and not just its id, since the run may move to another tier, or be pruned. */
const cursorOf = ({ status, createdAt, id }: RunRecord): string => `${tierOf(status)}_${createdAt}_${id}`

function placeOf(cursor: string | undefined): { readonly tier: number; readonly after: RunQuery["after"] } {
  if (cursor === undefined) return { tier: 0, after: undefined }
  const [, tier, createdAt, id] = /^(\d)_(-?\d+(?:\.\d+)?)_(.+)$/s.exec(cursor) ?? []
  if (id === undefined || problemWithId(id) !== undefined) throw new Problem(400, "`after` is not a place in the list.")
  return { tier: Number(tier), after: { createdAt: Number(createdAt), id } }
}

/** Throws a `Problem` for a status or a place that cannot be. */
export async function listingOf(link: Link, params: URLSearchParams): Promise<Omit<Listing, "store">> {
  const [status, flow, prefix, cursor] = ["status", "flow", "search", "after"].map(
    (key) => params.get(key) || undefined,
  )
  if (status !== undefined && !STATUSES.includes(status as RunStatus)) {
    throw new Problem(400, `\`status\` must be one of ${STATUSES.join(", ")}.`)
  }
  const start = placeOf(cursor)
  const list = (query: RunQuery): Promise<RunRecord[]> => link.persist((store) => store.list(query))
  const canMatch = [flow, prefix].every((text) => text === undefined || problemWithId(text) === undefined)

  const [engines, stuck, retrying, found] = await Promise.all([
    link.engines(),
    list({ statuses: ["stuck"], limit: MOST_COUNTED }),
    list({ statuses: ["retrying"], limit: MOST_COUNTED }),
    prefix === undefined || !canMatch ? undefined : list({ prefix, limit: MOST_SEARCHED }),
  ])
  const ids = found?.map(({ id }) => id)
  const runs: RunRecord[] = []
  for (let tier = start.tier; tier < TIERS.length && runs.length <= PAGE; tier++) {
    const statuses = TIERS[tier]!.filter((one) => one === (status ?? one))
    const after = tier === start.tier ? start.after : undefined
    if (canMatch && statuses.length > 0)
      runs.push(...(await list({ ids, flow, statuses, after, limit: PAGE + 1 - runs.length })))
  }
  const page = runs.slice(0, PAGE)
  // Whoever gives a whole id wants that run, however many newer ones start with it.
  const exact = found?.find(
    (run) => run.id === prefix && run.status === (status ?? run.status) && run.flow === (flow ?? run.flow),
  )
  const rows = [...(exact && cursor === undefined ? [exact] : []), ...page.filter(({ id }) => id !== exact?.id)]
  const named = [...engines.flatMap(({ flows }) => flows), ...stuck, ...retrying, ...runs]
  return {
    rows: rows.map((run) => wordedRow(run, engines)),
    next: runs.length > PAGE ? cursorOf(page.at(-1)!) : undefined,
    counts: { stuck: stuck.length, retrying: retrying.length, most: MOST_COUNTED },
    flows: [...new Set(named.map((one) => one.flow))].toSorted(),
    engines: engines.filter(({ flows }) => flows.length > 0).length,
    searchedOnly: ids?.length === MOST_SEARCHED ? MOST_SEARCHED : undefined,
  }
}
