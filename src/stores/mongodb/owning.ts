import { randomUUID } from "node:crypto"
import type { Document } from "mongodb"
import type { EngineRecord, StoreConnection } from "../../engine/store.js"
import { insertWithBodies } from "./bodies.js"
import { ABSENT, type Collections, idsOf, insertNew, isGone, type PageDocument, pagesOf } from "./collections.js"

const REAPED_AT_ONCE = 500
const EXPIRED = { $lte: ["$expiresAt", "$$NOW"] }
const ONLY_ID = { projection: { _id: 1 } }

const lasting = (millis: number): Document => ({ $set: { expiresAt: { $add: ["$$NOW", millis] } } })

export async function join(
  store: Collections,
  { id, flows }: EngineRecord,
  millis: number,
  plans: ReadonlyMap<string, string>,
): Promise<void> {
  await insertWithBodies(
    store,
    store.plans,
    Array.from(plans, ([_id, text]) => ({ _id, text })),
  )
  await store.engines.updateOne({ _id: id }, [{ $set: { flows: { $literal: flows } } }, lasting(millis)], {
    upsert: true,
  })
}

export async function renew({ engines }: Collections, engine: string, millis: number): Promise<boolean> {
  const result = await engines.updateOne({ _id: engine }, [lasting(millis)])
  return result.matchedCount > 0
}

/**
 * Frees every run whose owner has no document. That also covers a reaper that died half way, and a run that an engine
 * took just after it was removed.
 */
export async function reap(store: Collections): Promise<EngineRecord[]> {
  for (;;) {
    const engines = await store.engines
      .find()
      .project<{ _id: string; flows: EngineRecord["flows"]; expired: boolean }>({ flows: 1, expired: EXPIRED })
      .toArray()
    if (engines.some(({ expired }) => expired)) {
      await store.engines.deleteMany({ $expr: EXPIRED })
      continue
    }
    const strangers = { owner: { $gte: "", $nin: idsOf(engines) } }
    const orphan = await store.runs.findOne(strangers, { hint: "owned", projection: { owner: 1 } })
    if (orphan === null) return engines.map(({ _id, flows }) => ({ id: _id, flows }))
    // It may have joined a moment ago.
    if (await isGone(store, orphan.owner!)) await freeSome(store, orphan.owner!)
  }
}

/** Frees runs of an engine that is gone, once an empty page has taken the number that it would write next. */
async function freeSome(store: Collections, owner: string): Promise<void> {
  const { runs, pages } = store
  const ids = idsOf(await runs.find({ owner }, { ...ONLY_ID, limit: REAPED_AT_ONCE }).toArray())
  // From here on the owner cannot release them, so none gets a new owner without a bar.
  await runs.updateMany({ _id: { $in: ids }, owner }, { $set: { reaping: true } })
  const lastPages = new Map<string, PageDocument | null>()
  for (const run of ids) {
    lastPages.set(run, await pages.findOne(pagesOf(run), { sort: { _id: -1 }, projection: { bars: 1 } }))
  }
  // Asked after the pages, so that a slow reaper never bars the next owner.
  const held = await runs.distinct("_id", { _id: { $in: ids }, owner, reaping: true })
  const bars = held
    .filter((run) => lastPages.get(run)?.bars !== owner)
    .map((run) => ({ _id: { run, page: (lastPages.get(run)?._id.page ?? 0) + 1 }, at: store.serverTime, bars: owner }))
  // These get another turn.
  const overtaken = new Set((await insertNew(pages, bars)).map(({ _id }) => _id.run))
  await runs.updateMany(
    { _id: { $in: held.filter((run) => !overtaken.has(run)) }, owner },
    { $set: { wakeAt: 0 }, $unset: { owner: true, reaping: true } },
  )
}

export async function claim(
  store: Collections,
  { id: owner, flows }: EngineRecord,
  now: number,
  limit: number,
): ReturnType<StoreConnection["claim"]> {
  const { runs, mail } = store
  if (await isGone(store, owner)) return undefined
  const addressed = idsOf(
    await mail.aggregate<{ _id: string }>([{ $sort: { run: 1 } }, { $group: { _id: "$run" } }]).toArray(),
  )
  const options = { projection: { owner: 1, flow: 1, version: 1 } }
  const withMail =
    addressed.length > 0 ? await runs.find({ _id: { $in: addressed }, pruned: ABSENT }, options).toArray() : []
  const mailed = idsOf(withMail.filter((run) => run.owner === owner))
  if (limit === 0 || flows.length === 0) return { claimed: [], mailed }

  const woken = idsOf(
    withMail.filter(
      (run) => run.owner === undefined && flows.some((f) => f.flow === run.flow && f.version === run.version),
    ),
  )
  const isDue = { wakeAt: { $lte: now } }
  const due = await runs
    .find(
      { $or: flows.map(({ flow, version }) => ({ flow, version, ...isDue })) },
      { ...ONLY_ID, sort: { wakeAt: 1 }, limit },
    )
    .toArray()
  const ready = [...new Set([...woken, ...idsOf(due)])].slice(0, limit)
  if (ready.length === 0) return { claimed: [], mailed }

  const claim = randomUUID()
  await runs.updateMany(
    { _id: { $in: ready }, owner: ABSENT, pruned: ABSENT, $or: [isDue, { _id: { $in: woken.slice(0, limit) } }] },
    { $set: { owner, claim }, $unset: { wakeAt: true } },
    { hint: "_id_" },
  )
  const won = new Set(await runs.distinct("_id", { _id: { $in: ready }, claim }))
  return (await isGone(store, owner)) ? undefined : { claimed: ready.filter((run) => won.has(run)), mailed }
}
