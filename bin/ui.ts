import { basename } from "node:path"
import { Refusal } from "../codegen/results.js"
import { isToken } from "../src/http/settings.js"
import { messageOf } from "../src/runtime/explain.js"
import { createDashboard } from "../src/ui/handler.js"
import { hostIn, type Http, isLoopback, listen } from "./listener.js"
import { complain, Failed, oneLine, say } from "./output.js"
import { untilSignalled } from "./signals.js"
import { withStore } from "./store.js"

export interface UiOptions {
  readonly store?: string
  readonly port: string
  readonly host: string
}

/** The token is no option, since a process's arguments are there for any user to read. */
function httpOf(options: UiOptions, token: string | undefined): Http {
  const host = hostIn(options.host)
  const port = /^\d+$/.test(options.port) ? Number(options.port) : Infinity
  if (host === undefined) throw new Refusal(`--host must be a name or an IP address, not "${oneLine(options.host)}".`)
  if (port > 65_535) throw new Refusal(`--port must be a number from 0 to 65535, not "${oneLine(options.port)}".`)
  if (token !== undefined && !isToken(token))
    throw new Refusal("TXGEN_UI_TOKEN must be ASCII characters with no space.")
  if (token === undefined && !isLoopback(host)) {
    throw new Refusal(`Other machines can reach ${host}, so set TXGEN_UI_TOKEN to a long random text.`)
  }
  return { host, port, token }
}

/** Tells one store from another, without a URL's user, password or options. */
function nameOf(address: string): string {
  if (!address.includes("://")) return basename(address)
  const url = URL.parse(address)
  return url === null ? address.split(":")[0]! : `${url.protocol}//${url.host}${url.pathname}`
}

/** Runs until a signal. Rejects with `Refusal` for a wrong option, and with `Failed` if the store or port cannot be had. */
export async function runUi(options: UiOptions): Promise<void> {
  const http = httpOf(options, process.env.TXGEN_UI_TOKEN)
  await withStore(options.store, async (link, address) => {
    const listener = await listen(http)
    listener.serve((guard) =>
      createDashboard(link, {
        guard,
        storeName: nameOf(address),
        isOutage: (error) => error instanceof Failed,
        onError: (error) => complain("error", oneLine(messageOf(error))),
      }),
    )
    const signalled = untilSignalled()
    say(`The dashboard is at ${listener.url}${http.token === undefined ? "" : ", and asks for the token"}`)
    await signalled
    await listener.drain()
  })
}
