import type { AnyBulkWriteOperation, UpdateFilter } from "mongodb"
import type { Write } from "../../engine/store.js"
import { dueTime } from "../rows.js"
import { deleteWithBodies, dropFiles, insertWithBodies } from "./bodies.js"
import { ABSENT, type Collections, idsOf, isGone, pagesOf, PRESENT, type RunDocument } from "./collections.js"
import { erase } from "./pruning.js"

/**
 * With no transaction, inserting the page is what counts. The rest follows from it, and is done again by a repeat. If
 * the engine dies in between, it still owns the run, so the next owner works the state out from the log.
 */
export async function write(
  store: Collections,
  engine: string,
  writes: readonly Write[],
): Promise<string[] | undefined> {
  if (await isGone(store, engine)) return undefined
  const births = writes.filter(({ page }) => page === 0)
  const additions = writes.filter(({ page }) => page > 0)
  const refused = new Set(
    (await Promise.all([insertRuns(store, engine, births), insertPages(store, engine, additions)])).flat(),
  )
  const stored = writes.filter(({ run }) => !refused.has(run))
  // Mail goes after the state, or a reader would see a wait that it has ended, and before the release, or it would wake
  // the run.
  const previews = stored.flatMap(({ run, page, state, taken }) =>
    state !== undefined && taken?.length ? [updateOf(engine, run, page, { $set: state })] : [],
  )
  if (previews.length > 0) await store.runs.bulkWrite(previews, { ordered: false })
  const taken = stored.flatMap(({ run, taken }) => (taken?.length ? [{ run, id: { $in: taken } }] : []))
  await deleteWithBodies(store, store.mail, taken)
  const later = stored.filter(({ page }) => page > 0)
  const changes = later.flatMap((write) => changeOf(engine, write))
  if (changes.length > 0) await store.runs.bulkWrite(changes, { ordered: false })
  await dropReplaced(
    store,
    later.filter(({ replaces }) => replaces),
  )
  return [...refused]
}

function releaseOf(wakeAt: number): { wakeAt?: number } {
  return dueTime(wakeAt) === undefined ? {} : { wakeAt }
}

async function insertRuns(store: Collections, owner: string, births: readonly Write[]): Promise<string[]> {
  const documents = births.map(({ run, text, origin, state, wakeAt }) => ({
    _id: run,
    ...origin!,
    ...state!,
    statePage: 0,
    ...(wakeAt === undefined ? { owner } : releaseOf(wakeAt)),
    text,
  }))
  const existing = idsOf(await insertWithBodies(store, store.runs, documents))
  if (existing.length === 0) return []
  // A run that is half pruned no longer exists, and must not block its id.
  const remains = await store.runs.find({ _id: { $in: existing }, pruned: PRESENT }).toArray()
  await erase(store, remains)
  const freed = new Set(idsOf(remains))
  const again = births.filter(({ run }) => freed.has(run))
  return [...existing.filter((run) => !freed.has(run)), ...(await insertRuns(store, owner, again))]
}

async function insertPages(store: Collections, by: string, additions: readonly Write[]): Promise<string[]> {
  const documents = additions.map(({ run, page, text, replaces }) => ({
    _id: { run, page },
    at: store.serverTime,
    by,
    text,
    ...(replaces && { replaces }),
  }))
  const existing = idsOf(await insertWithBodies(store, store.pages, documents))
  if (existing.length === 0) return []
  const foreign = store.pages.find({ _id: { $in: existing }, by: { $ne: by } }, { projection: { _id: 1 } })
  return idsOf(await foreign.toArray()).map(({ run }) => run)
}

function changeOf(owner: string, { run, page, state, wakeAt }: Write): AnyBulkWriteOperation<RunDocument>[] {
  if (state === undefined) return []
  const $set = { ...state, statePage: page }
  const update =
    wakeAt === undefined ? { $set } : { $set: { ...$set, ...releaseOf(wakeAt) }, $unset: { owner: true } as const }
  return [updateOf(owner, run, page, update)]
}

function updateOf(
  owner: string,
  run: string,
  page: number,
  update: UpdateFilter<RunDocument>,
): AnyBulkWriteOperation<RunDocument> {
  return { updateOne: { filter: { _id: run, owner, reaping: ABSENT, statePage: { $lt: page } }, update, hint: "_id_" } }
}

async function dropReplaced(store: Collections, writes: readonly Write[]): Promise<void> {
  if (writes.length === 0) return
  // A bar stays, since the engine that it shuts out may wake at any time.
  await deleteWithBodies(
    store,
    store.pages,
    writes.map(({ run, page }) => ({ ...pagesOf(run, page), bars: ABSENT })),
  )
  const runs = { _id: { $in: writes.map(({ run }) => run) } }
  const large = await store.runs.find({ ...runs, file: PRESENT }).toArray()
  await store.runs.updateMany(runs, { $unset: { text: true, file: true } })
  await dropFiles(store, large)
}
