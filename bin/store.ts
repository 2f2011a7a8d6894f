import { Refusal } from "../codegen/results.js"
import { Link } from "../src/engine/link.js"
import { type StoreConnection, StoreRefused } from "../src/engine/store.js"
import { messageOf } from "../src/runtime/explain.js"
import { ignore } from "../src/runtime/values.js"
import { storeAt } from "../src/stores/address.js"
import { complain, Failed, FOUND_A_PROBLEM } from "./output.js"

/** For how many milliseconds a call that fails is tried again. */
const PATIENCE = 3_000
const SECONDS_TO_OPEN = 8

/** A connection that has failed on each of a host's addresses has no message of its own. */
export const reasonOf = (error: unknown): string => messageOf(error instanceof AggregateError ? error.errors[0] : error)

const unusable = (error: unknown): Failed => new Failed(`Cannot use the store: ${reasonOf(error)}`)

class ShortLink extends Link {
  override patience = PATIENCE

  override persist<A>(call: (store: StoreConnection) => Promise<A>): Promise<A> {
    return super.persist(call).catch((error: unknown) => Promise.reject(unusable(error)))
  }
}

async function open(address: string): Promise<StoreConnection> {
  const store = await storeAt(address)
  // A driver that is still trying cannot be stopped, and would keep the process alive.
  const timer = setTimeout(() => {
    complain("error", `Cannot use the store: it did not answer in ${SECONDS_TO_OPEN} seconds.`)
    process.exit(FOUND_A_PROBLEM)
  }, SECONDS_TO_OPEN * 1000)
  return store.open({ create: false }).finally(() => clearTimeout(timer))
}

/**
 * Opens the store that `--store` or TXGEN_STORE names, and closes it after `work`. It never makes one. Rejects with
 * `Refusal` for a wrong address, and with `Failed` for a store that is out of reach.
 */
export async function withStore<A>(
  given: string | undefined,
  work: (link: Link, address: string) => Promise<A>,
): Promise<A> {
  const address = given ?? process.env.TXGEN_STORE
  if (!address) throw new Refusal("Name the store with --store <path or url>, or set TXGEN_STORE.")
  const connection = await open(address).catch((error: unknown) => {
    throw error instanceof StoreRefused ? new Refusal(error.message) : unusable(error)
  })
  const link = new ShortLink(connection, ignore)
  try {
    return await work(link, address)
  } finally {
    await link.close().catch(ignore)
  }
}
