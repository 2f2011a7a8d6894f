import type { Store } from "txgen/engine"
import type { Database } from "./places.js"

export async function storeOf(database: Database, address: string): Promise<Store> {
  if (database === "sqlite") return (await import("txgen/sqlite")).sqlite(address)
  if (database === "postgres") return (await import("txgen/postgres")).postgres(address)
  return (await import("txgen/mongodb")).mongodb(address)
}
