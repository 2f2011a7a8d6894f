import { fileURLToPath } from "node:url"
import { type Store, StoreRefused } from "../engine/store.js"
import { schemeOf } from "./url.js"

/** The store at a PostgreSQL URL, a MongoDB URL or the path of a SQLite file. */
export async function storeAt(pathOrUrl: string): Promise<Store> {
  const scheme = schemeOf(pathOrUrl)
  switch (scheme) {
    case undefined:
    case "file":
      return (await import("./sqlite/index.js")).sqlite(scheme === "file" ? pathOf(pathOrUrl) : pathOrUrl)
    case "postgres":
    case "postgresql":
      return (await import("./postgres/index.js")).postgres(pathOrUrl)
    case "mongodb":
    case "mongodb+srv":
      return (await import("./mongodb/index.js")).mongodb(pathOrUrl)
    default:
      throw new StoreRefused(
        `No store has the scheme "${scheme}:". Give a postgres:// URL, a mongodb:// URL or the path of a SQLite file.`,
      )
  }
}

function pathOf(url: string): string {
  try {
    return fileURLToPath(url)
  } catch {
    throw new StoreRefused("The store's file: URL is malformed. Give the path of the SQLite file.")
  }
}
