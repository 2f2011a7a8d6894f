import { EventEmitter, once } from "node:events"
import type { AddressInfo } from "node:net"
import { serve } from "@hono/node-server"
import type { Notice } from "./hooks.js"

export interface NoticeBoard {
  readonly url: string
  /** The text of the next notice about a run. */
  next(id: string): Promise<string>
  close(): void
}

/** Stands for a chat's webhook. */
export async function openNoticeBoard(): Promise<NoticeBoard> {
  const notices = new EventEmitter()
  async function receive(request: Request): Promise<Response> {
    const { id, text } = (await request.json()) as Notice
    notices.emit(id, text)
    return new Response(null, { status: 204 })
  }
  const server = serve({ fetch: receive, hostname: "127.0.0.1", port: 0 })
  await once(server, "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    next: async (id) => (await once(notices, id, { signal: AbortSignal.timeout(60_000) }))[0],
    close: () => void server.close(),
  }
}
