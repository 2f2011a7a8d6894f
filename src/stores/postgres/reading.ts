import type { Mail, RunQuery, RunRecord, StoredRun } from "../../engine/store.js"
import { LONG_CALL_MILLIS } from "../deadlines.js"
import { lastIdWith, recordOf, RUN_COLUMNS, type RunRow, statusesOf } from "../rows.js"
import type { Server } from "./server.js"

/** A run with one of its pages, or with a mail. */
type Part = RunRow & { readonly mail: string | null; readonly position: number; readonly text: string }

/** The planner overrates these queries, and would spend longer compiling or scanning than they take. */
const BY_INDEX = "SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;"

const COLUMNS = `${RUN_COLUMNS}, r.shard`

const arrayOf = ({ literal }: Server, texts: readonly string[]): string =>
  `ARRAY[${texts.map((text) => literal(text)).join()}]::text[]`

export async function read(server: Server, ids: readonly string[]): Promise<StoredRun[]> {
  const { schema } = server
  const parts = await server.script<Part>(
    `${BY_INDEX}
     SELECT ${COLUMNS}, part.* FROM ${schema}.txgen_runs r, LATERAL (
       SELECT NULL AS mail, page::float8 AS position, text FROM ${schema}.txgen_pages
       WHERE run = r.number AND page >= r.first_page
       UNION ALL SELECT id, arrival, text FROM ${schema}.txgen_mail WHERE run = r.id OFFSET 0
     ) part WHERE r.id = ANY (${arrayOf(server, ids)})`,
    LONG_CALL_MILLIS,
  )
  const found = new Map<string, RunRecord & { nextPage: number; pages: string[]; mail: Mail[] }>()
  for (const part of parts.toSorted((a, b) => a.position - b.position)) {
    const run = found.get(part.id) ?? { ...recordOf(part), nextPage: 0, pages: [], mail: [] }
    found.set(part.id, run)
    if (part.mail === null) {
      run.pages.push(part.text)
      run.nextPage = part.position + 1
    } else run.mail.push({ id: part.mail, text: part.text })
  }
  return [...found.values()]
}

export function mail(server: Server, runs: readonly string[]): Promise<(Mail & { run: string })[]> {
  return server.script(
    `${BY_INDEX} SELECT run, id, text FROM ${server.schema}.txgen_mail WHERE run = ANY (${arrayOf(server, runs)}) ORDER BY arrival`,
  )
}

export async function list(server: Server, query: RunQuery): Promise<RunRecord[]> {
  // PostgreSQL may walk every run to find none of an empty array.
  if (query.ids?.length === 0) return []
  return (await server.script<RunRow>(BY_INDEX + listSql(server, query))).map(recordOf)
}

function listSql(server: Server, { ids, prefix, flow, statuses, owner, since, after, limit }: RunQuery): string {
  const { literal } = server
  const runs = `${server.schema}.txgen_runs`
  const number = (value: number): string => `${literal(String(value))}::float8`
  const wanted = arrayOf(server, statusesOf(statuses))
  const inRange = `created_at >= ${number(since ?? -Infinity)}
    AND (created_at, id) < (${number(after?.createdAt ?? Infinity)}, ${literal(after?.id ?? "")})`
  const newest = `ORDER BY created_at DESC, id DESC LIMIT ${number(limit)}`
  const is = (column: string, value: string | undefined): string =>
    value === undefined ? "true" : `${column} = ${literal(value)}`

  if (ids !== undefined || prefix !== undefined || owner !== undefined) {
    const few =
      ids !== undefined
        ? `id = ANY (${arrayOf(server, ids)})`
        : prefix !== undefined
          ? `id BETWEEN ${literal(prefix)} AND ${literal(lastIdWith(prefix))} ORDER BY id LIMIT ${number(limit)}`
          : is("owner", owner)
    return `SELECT ${COLUMNS} FROM (SELECT * FROM ${runs} WHERE ${few} OFFSET 0) r
      WHERE status = ANY (${wanted}) AND ${is("flow", flow)} AND ${is("owner", owner)} AND ${inRange} ${newest}`
  }
  // Hops from flow to flow within each status, and merges the newest of each, so that one index serves every filter.
  const kinds =
    flow === undefined
      ? `SELECT s, (SELECT min(flow) FROM ${runs} WHERE status = s) FROM unnest(${wanted}) s
         UNION ALL SELECT k.status, (SELECT min(flow) FROM ${runs} WHERE status = k.status AND flow > k.flow)
         FROM kinds k WHERE k.flow IS NOT NULL`
      : `SELECT s, ${literal(flow)}::text FROM unnest(${wanted}) s`
  return `WITH RECURSIVE kinds (status, flow) AS (${kinds})
    SELECT ${COLUMNS} FROM kinds k, LATERAL (
      SELECT * FROM ${runs} WHERE status = k.status AND flow = k.flow AND ${inRange} ${newest}
    ) r ${newest}`
}
