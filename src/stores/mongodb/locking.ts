import { randomUUID } from "node:crypto"
import { setTimeout } from "node:timers/promises"
import type { KeyClaim } from "../../engine/store.js"
import { type Heads, holders, keysOf, nextInLine } from "../queues.js"
import { type Collections, idsOf, insertNew, isGone } from "./collections.js"

/** How long an entry may stay without a ticket before its engine is taken to have stalled. */
const PATIENCE_MILLIS = 2000

/**
 * As in Lamport's bakery, a run shows itself, draws one ticket for all its keys, and waits for those who are still
 * drawing. After that no smaller ticket can appear.
 */
export async function lock(
  store: Collections,
  engine: string,
  claims: readonly KeyClaim[],
): Promise<string[] | undefined> {
  if (!(await enqueue(store, engine, claims))) return undefined
  const keys = keysOf(claims)
  await awaitTickets(store, keys)
  const holding = holders(claims, await headsOf(store, keys))
  // Waits for the journal. A ticket that a crash took back would be drawn again further back, and wake nobody.
  if (holding.length < claims.length) await store.format.updateOne({ _id: "format" }, { $inc: { tickets: 1 } })
  return holding
}

/** A run that is still drawing needs no wake-up, since it looks at the queues afterwards. */
export async function unlock(
  store: Collections,
  engine: string,
  claims: readonly KeyClaim[],
): Promise<string[] | undefined> {
  if (await isGone(store, engine)) return undefined
  await store.locks.deleteMany({ _id: { $in: claims.map(({ run }) => run) } })
  return nextInLine(await headsOf(store, keysOf(claims)))
}

/** Gives `false` if the engine is gone. */
async function enqueue(store: Collections, engine: string, claims: readonly KeyClaim[]): Promise<boolean> {
  const { locks, format } = store
  for (;;) {
    const found = await locks.find({ _id: { $in: claims.map(({ run }) => run) } }).toArray()
    // Checked between showing and drawing, so that an engine which wakes after its end leaves no ticket behind.
    if (await isGone(store, engine)) return false
    const entries = new Map(found.map((entry) => [entry._id, entry]))
    const absent = claims.filter(({ run }) => !entries.has(run))
    const notOwned = { _id: { $in: absent.map(({ run }) => run) }, owner: { $ne: engine } }
    const givenUp = new Set(absent.length === 0 ? [] : await store.runs.distinct("_id", notOwned))
    const missing = absent.filter(({ run }) => !givenUp.has(run))
    if (missing.length > 0) {
      const entry = randomUUID()
      await insertNew(
        locks,
        missing.map(({ run, keys }) => ({ _id: run, keys, ticket: 0, entry })),
      )
      continue
    }
    const drawing = claims.flatMap(({ run }) => entries.get(run) ?? []).filter(({ ticket }) => ticket === 0)
    if (drawing.length === 0) return true
    const before = await format.findOneAndUpdate({ _id: "format" }, { $inc: { tickets: drawing.length } })
    const { matchedCount } = await locks.bulkWrite(
      drawing.map(({ _id, entry }, place) => ({
        updateOne: { filter: { _id, entry, ticket: 0 }, update: { $set: { ticket: before!.tickets + 1 + place } } },
      })),
    )
    if (matchedCount === drawing.length) return true
  }
}

async function awaitTickets({ locks }: Collections, keys: readonly string[]): Promise<void> {
  let drawing = await locks.find({ keys: { $in: keys }, ticket: 0 }).toArray()
  const deadline = performance.now() + PATIENCE_MILLIS
  while (drawing.length > 0) {
    const same = { _id: { $in: idsOf(drawing) }, entry: { $in: drawing.map(({ entry }) => entry) }, ticket: 0 }
    // An entry with no ticket holds nothing, and an engine that was only slow makes it again.
    if (performance.now() > deadline) await locks.deleteMany(same)
    else await setTimeout(2)
    drawing = await locks.find(same).toArray()
  }
}

/** Starts from the format's one document, to look up the heads of all keys in one round trip. */
async function headsOf({ format, locks }: Collections, keys: readonly string[]): Promise<Heads> {
  const first = [{ $match: { ticket: { $gt: 0 } } }, { $sort: { ticket: 1 } }, { $limit: 1 }, { $project: { _id: 1 } }]
  const heads = await format
    .aggregate<{ key: string; head: { _id: string } }>([
      { $project: { key: { $literal: keys } } },
      { $unwind: "$key" },
      { $lookup: { from: locks.collectionName, localField: "key", foreignField: "keys", pipeline: first, as: "head" } },
      { $unwind: "$head" },
    ])
    .toArray()
  return new Map(heads.map(({ key, head }) => [key, head._id]))
}
