import { randomUUID } from "node:crypto"
import type { AnyBulkWriteOperation } from "mongodb"
import type { CommandRecord, RecordChange } from "../../engine/store.js"
import { bodyOf, dropFiles, insertWithBodies, textOf } from "./bodies.js"
import { type Body, type Collections, idsOf, PRESENT, type RecordDocument } from "./collections.js"

const NO_TEXT = { projection: { text: 0 } }

/** The server's time, or nothing if the engine is gone. */
async function timeFor({ engines }: Collections, engine: string): Promise<number | undefined> {
  const found = await engines.findOne<{ now: Date }>({ _id: engine }, { projection: { now: "$$NOW" } })
  return found?.now.getTime()
}

/** Ask after reading the records, since an owner may have joined a moment ago. */
const livingEngines = ({ engines }: Collections): Promise<string[]> => engines.distinct("_id")

const freeAmong = (records: readonly RecordDocument[], living: readonly string[]): RecordDocument[] =>
  records.filter(({ owner }) => owner === undefined || !living.includes(owner))

export async function take(
  store: Collections,
  owner: string,
  wanted: readonly CommandRecord[],
): Promise<Map<string, string> | undefined> {
  const { records } = store
  const now = await timeFor(store, owner)
  if (now === undefined) return undefined
  const claim = randomUUID()
  const documents = wanted.map(({ key, text }) => ({ _id: key, owner, claim, createdAt: now, changedAt: now, text }))
  const existing = idsOf(await insertWithBodies(store, records, documents))
  const taken = new Map(wanted.map(({ key, text }) => [key, text]))
  if (existing.length === 0) return taken

  const seen = await records.find({ _id: { $in: existing } }, NO_TEXT).toArray()
  const living = await livingEngines(store)
  if (!living.includes(owner)) return undefined
  // Each new owner changes the claim, so of those who saw the same one, only the first matches.
  const changes = freeAmong(seen, living).map((record) => ({
    updateOne: { filter: { _id: record._id, claim: record.claim }, update: { $set: { owner, claim } } },
  }))
  if (changes.length > 0) await records.bulkWrite(changes, { ordered: false })
  for (const key of existing) taken.delete(key)
  for (const record of await records.find({ _id: { $in: existing }, owner }).toArray()) {
    taken.set(record._id, await textOf(store, record))
  }
  return taken
}

export async function save(
  store: Collections,
  owner: string,
  changes: readonly RecordChange[],
): Promise<true | undefined> {
  const rewritten = changes.filter(({ text }) => text !== undefined).map(({ key }) => key)
  const [changedAt, large] = await Promise.all([
    timeFor(store, owner),
    store.records.find({ _id: { $in: rewritten }, owner, file: PRESENT }).toArray(),
  ])
  if (changedAt === undefined) return undefined
  const bodies: (Body & { _id: string })[] = large
  const updates: AnyBulkWriteOperation<RecordDocument>[] = []
  for (const { key: _id, text, release } of changes) {
    if (text === undefined && !release) continue
    const body = text === undefined ? undefined : await bodyOf(store, text)
    bodies.push({ _id, ...body })
    const $unset = {
      ...(release && { owner: true as const }),
      ...(body && { [body.file === undefined ? "file" : "text"]: true as const }),
    }
    updates.push({
      updateOne: { filter: { _id, owner }, update: { $unset, ...(body && { $set: { ...body, changedAt } }) } },
    })
  }
  if (updates.length > 0) await store.records.bulkWrite(updates, { ordered: false })
  await dropUnused(store, bodies)
  return true
}

export async function forget(store: Collections, before: number, limit: number): Promise<number> {
  if (limit === 0) return 0
  const isOld = { createdAt: { $lt: before }, changedAt: { $lt: before } }
  const filter = { ...isOld, owner: { $nin: await livingEngines(store) } }
  const seen = await store.records.find(filter, { ...NO_TEXT, limit, hint: "made" }).toArray()
  const old = freeAmong(seen, await livingEngines(store))
  if (old.length === 0) return 0
  const deletions = old.map(({ _id, claim, changedAt }) => ({ deleteOne: { filter: { _id, claim, changedAt } } }))
  const { deletedCount } = await store.records.bulkWrite(deletions, { ordered: false })
  await dropUnused(store, old)
  return deletedCount
}

/** Drops those of these files that their records do not refer to now. */
async function dropUnused(store: Collections, bodies: readonly (Body & { _id: string })[]): Promise<void> {
  const large = bodies.filter(({ file }) => file !== undefined)
  if (large.length === 0) return
  const used = new Set((await store.records.distinct("file", { _id: { $in: idsOf(large) } })).map(String))
  await dropFiles(
    store,
    large.filter(({ file }) => !used.has(String(file))),
  )
}
