import { dirname, resolve } from "node:path"
import type { EngineOptions } from "../../src/engine/index.js"
import { Registry } from "../../src/engine/registry.js"
import { type Store, StoreRefused } from "../../src/engine/store.js"
import { isToken } from "../../src/http/settings.js"
import { InvalidFlow } from "../../src/runtime/errors.js"
import { storeAt } from "../../src/stores/address.js"
import { sqlite } from "../../src/stores/sqlite/index.js"
import { checkedUrl, schemeOf } from "../../src/stores/url.js"
import { transportAt } from "../../src/transports/address.js"
import type { AnyFlow } from "../../src/types/flow.js"
import { type Transport, TransportRefused } from "../../src/wire/transport.js"
import { Field } from "./field.js"
import { type Additions, readFlowsModule } from "./flows-module.js"
import { hostIn, type Http, isLoopback } from "../listener.js"
import { Source } from "./source.js"
import { flowOf, readTransactions, type Transaction } from "./transactions.js"

export interface Config {
  readonly engine: EngineOptions & { readonly flows: readonly AnyFlow[] }
  readonly http: Http | undefined
}

const KEYS = ["transport", "store", "http", "flows", "services", "transactions"] as const

const malformed = (of: string): string =>
  `The ${of}'s URL is malformed. Check its host and port, and percent-encode any of @ : / ? # % in its password.`

function readHttp(field: Field): Http {
  const fields = field.fields(["port", "host", "token"], ["port"])
  const given = fields.host?.as("a host's name or IP address, with no port", hostIn)
  const host = given ?? "127.0.0.1"
  if (!isLoopback(host) && fields.token === undefined) {
    fields.host!.mistake("other machines can reach this host, so 'http' needs a 'token'")
  }
  return {
    host,
    port: fields.port?.count(0, 65_535) ?? 0,
    token: fields.token?.as("ASCII characters with no space", (text) => (isToken(text) ? text : undefined)),
  }
}

async function storeIn(folder: string, address: string): Promise<Store> {
  const scheme = schemeOf(address)
  // As written first: joining it to the folder would hide the signs of a mistyped URL.
  const store = await storeAt(address)
  if (scheme === undefined) return sqlite(resolve(folder, address))
  if (scheme !== "file" && !checkedUrl(address, [scheme])) throw new StoreRefused(malformed("store"))
  return store
}

/** A transport reads its URL only when it connects, by when the store has been made. */
async function checkedTransportAt(url: string): Promise<Transport> {
  const transport = await transportAt(url)
  const scheme = schemeOf(url)!
  const urls = scheme === "kafka" ? url.replace(/,\s*/g, ",kafka://").split(",") : [url]
  if (urls.every((one) => checkedUrl(one, [scheme]) && URL.parse(one)?.hostname)) return transport
  throw new TransportRefused(malformed("transport"))
}

/** Nothing connects yet. */
async function readAddress<A>(
  field: Field | undefined,
  make: (address: string) => A | Promise<A>,
): Promise<A | undefined> {
  const address = field?.text()
  try {
    return address === undefined ? undefined : await make(address)
  } catch (error) {
    if (!(error instanceof StoreRefused || error instanceof TransportRefused)) throw error
    return field!.mistake(error.message)
  }
}

/** Notes what an engine would refuse, and says whether a flow has a remote step. */
function checkFlows(field: Field, { flows }: Additions, transactions: readonly Transaction[]): boolean {
  try {
    const registry = new Registry(flows)
    for (const { name } of transactions) {
      if (registry.newest(name) !== undefined)
        field.mistake(`'${name}' is both a transaction and a flow of this module`)
    }
    return registry.all.some(({ commands }) => commands.length > 0)
  } catch (error) {
    if (!(error instanceof InvalidFlow)) throw error
    field.mistake(error.message)
    return false
  }
}

/** Reads the file and loads its `flows` module. Throws `Mistakes`. */
export async function readConfig(file: string): Promise<Config> {
  const source = await Source.read(file)
  const folder = dirname(resolve(file))
  const root = new Field(source, "the file", source.root, source.root)
  const fields = root.fields(KEYS, ["store"])
  const hasKnownKeys = source.mistakeCount === 0
  const http = fields.http && readHttp(fields.http)
  const transactions = readTransactions(fields.transactions, fields.services)
  const store = await readAddress(fields.store, (address) => storeIn(folder, address))
  const transport = await readAddress(fields.transport, checkedTransportAt)
  const path = fields.flows?.text()
  const additions = path === undefined ? undefined : await readFlowsModule(fields.flows!, resolve(folder, path))
  const hasRemoteStep = additions !== undefined && checkFlows(fields.flows!, additions, transactions)
  // A misspelt key has its own message.
  if (hasKnownKeys && fields.transport === undefined) {
    if (transactions.length > 0)
      fields.transactions!.mistake("transactions need a 'transport', such as amqp://localhost")
    else if (hasRemoteStep) fields.flows!.mistake("a flow here has a remote step, which needs a 'transport'")
  }
  source.check()
  const flows = [...transactions.map(flowOf), ...(additions?.flows ?? [])]
  if (flows.length === 0) source.fail(source.root, "there is nothing to run; add 'transactions' or 'flows'")
  return { engine: { ...additions, flows, store: store!, transport }, http }
}
