import { deleteWithBodies } from "./bodies.js"
import { ABSENT, type Collections, FINISHED, idsOf, pagesOf, PRESENT, type RunDocument } from "./collections.js"

/** Marks runs first, so that no reader sees one with half its log, and a later call can finish the job. */
export async function prune(store: Collections, before: number, limit: number): Promise<number> {
  if (limit === 0) return 0
  const old = { ...FINISHED, updatedAt: { $lt: before }, owner: ABSENT, wakeAt: ABSENT }
  const ids = idsOf(await store.runs.find(old, { limit, hint: "finished", projection: { _id: 1 } }).toArray())
  if (ids.length === 0) return 0
  const chosen = { _id: { $in: ids } }
  const mark = { $currentDate: { pruned: { $type: "timestamp" } } } as const
  await store.runs.updateMany({ ...old, ...chosen, pruned: ABSENT }, mark, { hint: "_id_" })
  return erase(store, await store.runs.find({ ...chosen, pruned: PRESENT }, { projection: { pruned: 1 } }).toArray())
}

/** Deletes marked runs. It spares what is newer than the mark, since the id may be in use again by now. */
export async function erase(store: Collections, runs: readonly RunDocument[]): Promise<number> {
  const marks = runs.map(({ _id, pruned }) => ({ _id, pruned: pruned! }))
  await Promise.all([
    deleteWithBodies(
      store,
      store.pages,
      marks.map(({ _id, pruned }) => ({ ...pagesOf(_id), at: { $lt: pruned } })),
    ),
    deleteWithBodies(
      store,
      store.mail,
      marks.map(({ _id, pruned }) => ({ run: _id, at: { $lt: pruned } })),
    ),
  ])
  return deleteWithBodies(store, store.runs, marks)
}
