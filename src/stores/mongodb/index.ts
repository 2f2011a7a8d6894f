import type { Db, MongoClient } from "mongodb"
import { type Store, type StoreConnection, StoreRefused } from "../../engine/store.js"
import { CALL_MILLIS, LONG_CALL_MILLIS, within } from "../deadlines.js"
import { loadDriver, needsSetup } from "../opening.js"
import { checkedUrl, malformedUrl } from "../url.js"
import { type Driver, collectionsOf, setUp } from "./collections.js"
import { connectionTo } from "./connection.js"

/** A `Db` of the package `mongodb`. */
export interface MongoDatabase {
  readonly databaseName: string
  /** Only names a collection, and calls no server. */
  collection(name: string): unknown
}

const EXAMPLE = "mongodb://user:password@host:27017/database"

/**
 * A store in the `txgen_` collections of a MongoDB database, on a standalone server or a replica set. A URL that names
 * no database means `txgen`. A `Db` of yours is left open when the engine closes. Needs the package `mongodb`. Opening
 * it rejects with `StoreRefused` if that is missing, the address is malformed or the store has a newer format, and
 * rejects too if the server cannot be reached. A later outage pauses runs, and fails none.
 */
export function mongodb(urlOrDb: string | MongoDatabase): Store {
  return { lanes: 2, open: ({ create }) => open(urlOrDb, create) }
}

async function open(given: string | MongoDatabase, create: boolean): Promise<StoreConnection> {
  const driver = await loadDriver("mongodb", import("mongodb"))
  const { db, client } = reach(driver, given)
  try {
    await client?.connect()
    const collections = await within(CALL_MILLIS, "MongoDB", collectionsOf(driver, db))
    const storeId = async (): Promise<string | undefined> => {
      const format = await within(CALL_MILLIS, "MongoDB", collections.format.findOne({ _id: "format" }))
      return needsSetup(format?.version, create, `the MongoDB database "${db.databaseName}"`) ? undefined : format!.id
    }
    let id = await storeId()
    if (id === undefined) {
      await within(LONG_CALL_MILLIS, "MongoDB", setUp(collections))
      // Another process may have won, with its own id or a newer format.
      id = await storeId()
    }
    return connectionTo(id!, collections, async () => client?.close())
  } catch (error) {
    await client?.close()
    throw error
  }
}

function reach(driver: Driver, given: string | MongoDatabase): { db: Db; client?: MongoClient } {
  if (typeof given !== "string") {
    // The user's copy of the driver may not be this one, so instanceof would not do.
    // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment
    if (typeof given?.collection === "function") return { db: given as Db }
    throw new StoreRefused(`A MongoDB store needs a Db of the package mongodb, or a URL like ${EXAMPLE}.`)
  }
  const url = checkedUrl(given, ["mongodb", "mongodb+srv"])
  // With a second @, the driver takes the end of the password for the host.
  if (url === undefined || /^[^?]*@[^?]*@/.test(url)) throw malformedUrl(EXAMPLE)
  try {
    // With no time-out, the driver would keep a dead connection in its pool for good.
    const client = new driver.MongoClient(
      url,
      /[?&]socketTimeoutMS=/i.test(url) ? {} : { socketTimeoutMS: LONG_CALL_MILLIS },
    )
    return { client, db: client.db(/\/\/[^/?]*\/[^?]/.test(url) ? undefined : "txgen") }
  } catch {
    throw malformedUrl(EXAMPLE)
  }
}
