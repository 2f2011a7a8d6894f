import { once } from "node:events"
import { createServer } from "node:http"
import { type AddressInfo, isIPv4, isIPv6 } from "node:net"
import { getRequestListener } from "@hono/node-server"
import type { FetchHandler, HandlerOptions } from "../src/http/index.js"
import { Failed } from "./output.js"

/** For how many milliseconds a drain waits for a client that is slow to send or to read. */
const GRACE = 5_000

export interface Http {
  readonly host: string
  readonly port: number
  readonly token: string | undefined
}

export interface Listener {
  readonly url: string
  /** Until this is called, requests wait. */
  serve(handlerFor: (options: Pick<HandlerOptions, "hosts" | "token" | "signal">) => FetchHandler): void
  /** Takes no more connections, and answers the requests in hand. */
  drain(): Promise<void>
}

/** A name or an IP address in lower case, or nothing if the text is neither. */
export const hostIn = (text: string): string | undefined =>
  /^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*)$/i.test(text) ? text.toLowerCase() : undefined

export const isLoopback = (host: string): boolean =>
  host === "localhost" || host === "::1" || (isIPv4(host) && host.startsWith("127."))

/** Rejects with `Failed` if the port cannot be had. */
export async function listen({ host, port, token }: Http): Promise<Listener> {
  const name = isIPv6(host) ? `[${host}]` : host
  const stopping = new AbortController()
  const { signal } = stopping
  // A page that has pointed its own name at this machine lacks the token, and a proxy may send any name.
  const guard = token === undefined ? { hosts: [name, "localhost", "127.0.0.1", "[::1]"] } : { token }
  let serve!: Listener["serve"]
  const handler = new Promise<FetchHandler>((resolve) => {
    serve = (handlerFor) => resolve(handlerFor({ ...guard, signal }))
  })

  async function answer(request: Request): Promise<Response> {
    const response = await (await handler)(request)
    if (signal.aborted) response.headers.set("connection", "close")
    return response
  }

  const onRequest = getRequestListener(answer, { overrideGlobalObjects: false })
  const server = createServer((incoming, outgoing) => void onRequest(incoming, outgoing))
  await once(server.listen(port, host), "listening").catch(({ code }: NodeJS.ErrnoException) => {
    throw new Failed(`Cannot listen on ${name}:${port}: ${code === "EADDRINUSE" ? "the port is in use" : code}.`)
  })
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}`,
    serve,
    async drain() {
      stopping.abort()
      const timer = setTimeout(() => server.closeAllConnections(), GRACE)
      await once(server.close(), "close")
      clearTimeout(timer)
    },
  }
}
