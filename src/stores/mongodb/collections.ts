import type * as Mongo from "mongodb"
import { type FlowRef, FORMAT, newStoreId, type RunOrigin, type RunState } from "../../engine/store.js"
import { codeOf } from "../opening.js"

export type Driver = typeof Mongo

/** A text, or the GridFS file that holds one too large for a document. */
export interface Body {
  text?: string
  file?: Mongo.ObjectId
}

/** Its body is page 0. */
export interface RunDocument extends RunOrigin, RunState, Body {
  _id: string
  /** The last page that changed this document. */
  statePage: number
  owner?: string
  wakeAt?: number
  /** Tells a call of `claim` which runs it won. */
  claim?: string
  /** Its owner is gone, and can no longer change it. */
  reaping?: true
  /** When `prune` began to delete it. */
  pruned?: Mongo.Timestamp
}

export interface PageDocument extends Body {
  _id: { run: string; page: number }
  at: Mongo.Timestamp
  /** The engine that wrote it. */
  by?: string
  /** The engine that this empty page shuts out. */
  bars?: string
  replaces?: true
}

export interface MailDocument extends Body {
  run: string
  id: string
  at: Mongo.Timestamp
}

export interface LockDocument {
  _id: string
  keys: readonly string[]
  /** 0 until it has drawn one. */
  ticket: number
  /** Tells this entry from an earlier or later one of the same run. */
  entry: string
}

export interface RecordDocument extends Body {
  _id: string
  owner?: string
  /** The call of `take` that last gave it an owner. */
  claim: string
  createdAt: number
  changedAt: number
}

export interface Collections {
  readonly format: Mongo.Collection<{ _id: string; version: number; id: string; tickets: number }>
  readonly engines: Mongo.Collection<{ _id: string; flows: FlowRef[]; expiresAt: Date }>
  readonly plans: Mongo.Collection<{ _id: string } & Body>
  readonly runs: Mongo.Collection<RunDocument>
  readonly pages: Mongo.Collection<PageDocument>
  readonly mail: Mongo.Collection<MailDocument>
  readonly locks: Mongo.Collection<LockDocument>
  readonly records: Mongo.Collection<RecordDocument>
  readonly files: Mongo.GridFSBucket
  /** In an insert, the server puts its own time in place of this, and never the same one twice. */
  readonly serverTime: Mongo.Timestamp
}

const DUPLICATE_KEY = 11_000

export const ABSENT = { $exists: false } as const
export const PRESENT = { $exists: true } as const

export async function collectionsOf(driver: Driver, given: Mongo.Db): Promise<Collections> {
  // Asked for a majority, a standalone server (8.3) answers before its journal is on disk, and a crash loses the write.
  const { setName, msg } = await given.command({ hello: 1 })
  const isStandalone = setName === undefined && msg !== "isdbgrid"
  // A Db of its own, since GridFS takes its settings from there, and those of the user's may be weaker.
  const db = given.client.db(given.databaseName, {
    writeConcern: { w: isStandalone ? 1 : "majority", journal: true },
    readConcern: new driver.ReadConcern("local"),
    readPreference: "primary",
    promoteLongs: true,
    promoteValues: true,
    useBigInt64: false,
  })
  return {
    format: db.collection("txgen_format"),
    engines: db.collection("txgen_engines"),
    plans: db.collection("txgen_plans"),
    runs: db.collection("txgen_runs"),
    pages: db.collection("txgen_pages"),
    mail: db.collection("txgen_mail"),
    locks: db.collection("txgen_locks"),
    records: db.collection("txgen_records"),
    files: new driver.GridFSBucket(db, { bucketName: "txgen_texts", chunkSizeBytes: 2 ** 22 }),
    serverTime: new driver.Timestamp({ t: 0, i: 0 }),
  }
}

/** The format comes last, so that a store which has one has its indexes too. */
export async function setUp({ format, runs, mail, locks, records }: Collections): Promise<void> {
  await Promise.all([
    runs.createIndexes([
      { name: "listed", key: { status: 1, createdAt: 1, _id: 1 } },
      { name: "listed_by_flow", key: { flow: 1, status: 1, createdAt: 1, _id: 1 } },
      { name: "owned", key: { owner: 1 }, sparse: true },
      { name: "due", key: { flow: 1, version: 1, wakeAt: 1 }, partialFilterExpression: { wakeAt: PRESENT } },
      { name: "finished", key: { updatedAt: 1 }, partialFilterExpression: FINISHED },
    ]),
    mail.createIndexes([{ name: "addressed", key: { run: 1, id: 1 }, unique: true }]),
    locks.createIndexes([{ name: "queued", key: { keys: 1, ticket: 1 } }]),
    records.createIndexes([{ name: "made", key: { createdAt: 1 } }]),
  ])
  await insertNew(format, [{ _id: "format", version: FORMAT, id: newStoreId(), tickets: 0 }])
}

export const FINISHED: Mongo.Filter<RunDocument> = { status: { $in: ["committed", "rolledBack"] } }

/** Inserts what it can, and gives the documents that were there already. */
export async function insertNew<Doc extends Mongo.Document>(
  collection: Mongo.Collection<Doc>,
  documents: NoInfer<Doc>[],
): Promise<Doc[]> {
  if (documents.length === 0) return []
  try {
    await collection.insertMany(documents as Mongo.OptionalUnlessRequiredId<Doc>[], { ordered: false })
    return []
  } catch (error) {
    const { writeErrors = [], result } = error as Partial<Mongo.MongoBulkWriteError>
    const failures = [writeErrors].flat()
    const areDuplicates = codeOf(error) === DUPLICATE_KEY && failures.every(({ code }) => code === DUPLICATE_KEY)
    if (!areDuplicates || failures.length === 0 || result?.getWriteConcernError()) throw error
    return failures.map(({ index }) => documents[index]!)
  }
}

/** The pages of a run, up to but not including `end`. */
export const pagesOf = (run: string, end = Infinity): Mongo.Filter<PageDocument> => ({
  _id: { $gte: { run, page: 0 }, $lt: { run, page: end } },
})

export const isGone = async ({ engines }: Collections, engine: string): Promise<boolean> =>
  (await engines.findOne({ _id: engine }, { projection: { _id: 1 } })) === null

export const idsOf = <Id>(documents: readonly { _id: Id }[]): Id[] => documents.map(({ _id }) => _id)
