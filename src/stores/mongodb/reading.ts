import type { Filter } from "mongodb"
import type { Mail, RunQuery, RunRecord, StoredRun } from "../../engine/store.js"
import { lastIdWith, recordOf, statusesOf } from "../rows.js"
import { textOf } from "./bodies.js"
import {
  ABSENT,
  type Body,
  type Collections,
  idsOf,
  type PageDocument,
  pagesOf,
  type RunDocument,
} from "./collections.js"

/** Shows nothing that a change of primary could take back. */
const SETTLED = { readConcern: { level: "majority" } } as const

const recordIn = (run: RunDocument): RunRecord => recordOf({ ...run, id: run._id })

export async function mailOf(store: Collections, runs: readonly string[]): Promise<(Mail & { run: string })[]> {
  const found = await store.mail.find({ run: { $in: runs } }, SETTLED).toArray()
  const mail: (Mail & { run: string })[] = []
  for (const letter of found.toSorted((a, b) => a.at.compare(b.at))) {
    mail.push({ run: letter.run, id: letter.id, text: await textOf(store, letter) })
  }
  return mail
}

export async function read(store: Collections, ids: readonly string[]): Promise<StoredRun[]> {
  // Pages last: whatever took a mail or changed a run has stored its page before.
  const mail = await mailOf(store, ids)
  const runs = await store.runs.find({ _id: { $in: ids }, pruned: ABSENT }, SETTLED).toArray()
  if (runs.length === 0) return []
  const pages = await store.pages.find({ $or: runs.map(({ _id }) => pagesOf(_id)) }, SETTLED).toArray()

  const found = new Map(runs.map((run) => [run._id, { run, pages: [] as PageDocument[], mail: [] as Mail[] }]))
  for (const page of pages.toSorted((a, b) => a._id.page - b._id.page)) found.get(page._id.run)!.pages.push(page)
  for (const { run, ...letter } of mail) found.get(run)?.mail.push(letter)
  for (const id of await prunedSince(store, runs)) found.delete(id)

  const stored: StoredRun[] = []
  for (const { run, pages, mail } of found.values()) {
    const start = pages.findLastIndex(({ replaces }) => replaces)
    const bodies: Body[] = start < 0 ? [run, ...pages] : pages.slice(start)
    const texts: string[] = []
    for (const body of bodies) texts.push(await textOf(store, body))
    stored.push({ ...recordIn(run), nextPage: (pages.at(-1)?._id.page ?? 0) + 1, pages: texts, mail })
  }
  return stored
}

/** The runs whose pages may have been deleted while they were read. */
async function prunedSince(store: Collections, runs: readonly RunDocument[]): Promise<string[]> {
  const ended = idsOf(runs.filter(({ status }) => status === "committed" || status === "rolledBack"))
  if (ended.length === 0) return []
  const kept = new Set(await store.runs.distinct("_id", { _id: { $in: ended }, pruned: ABSENT }))
  return ended.filter((id) => !kept.has(id))
}

async function idsWith(runs: Collections["runs"], prefix: string, limit: number): Promise<string[]> {
  const filter: Filter<RunDocument> = { _id: { $gte: prefix, $lte: lastIdWith(prefix) }, pruned: ABSENT }
  return idsOf(await runs.find(filter, { hint: "_id_", limit, sort: { _id: 1 }, projection: { _id: 1 } }).toArray())
}

export async function list({ runs }: Collections, query: RunQuery): Promise<RunRecord[]> {
  const { prefix, flow, statuses, owner, since, after, limit } = query
  // To MongoDB, a limit of 0 is none.
  if (limit === 0) return []
  const ids = query.ids ?? (prefix === undefined ? undefined : await idsWith(runs, prefix, limit))
  const filter: Filter<RunDocument> = {
    status: { $in: statusesOf(statuses) },
    createdAt: { $gte: since ?? -Infinity, $lte: after?.createdAt ?? Infinity },
    pruned: ABSENT,
    ...(ids !== undefined && { _id: { $in: ids } }),
    ...(flow !== undefined && { flow }),
    ...(owner !== undefined && { owner }),
    ...(after !== undefined && { $nor: [{ createdAt: after.createdAt, _id: { $gte: after.id } }] }),
  }
  const listed = flow === undefined ? "listed" : "listed_by_flow"
  const hint = ids === undefined ? (owner === undefined ? listed : "owned") : "_id_"
  const cursor = runs.find(filter, { hint, limit, sort: { createdAt: -1, _id: -1 }, projection: { text: 0 } })
  return (await cursor.toArray()).map(recordIn)
}
