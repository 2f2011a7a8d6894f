import * as Context from "effect/Context"
import { Arguments } from "../builder/arguments.js"
import type { SqlClient } from "../engine/store.js"
import { Turns } from "../engine/turns.js"
import { Spans } from "../runtime/telemetry/spans.js"
import type { Courier } from "../wire/caller.js"
import { type Answer, type Request, writeMessage } from "../wire/messages.js"
import { Clerk } from "./clerk.js"
import { allHandlers, checkServices, readHandlers } from "./handlers.js"
import type { Held, KeyRecord } from "./record.js"

const NEVER_LOST = new AbortController().signal

export function inProcess(given: unknown, extras?: unknown): Courier {
  const args: Arguments = new Arguments("inProcess()")
  const services = readHandlers(args, given)
  const { context = Context.empty(), db } = args.options("options", extras, ["context", "db"])
  if (!Context.isContext(context)) return args.expected("context", "an Effect context", context)
  const handlers = allHandlers(services)
  checkServices(args, handlers, "context", context)
  if (db === undefined && handlers.some(({ transactional }) => transactional))
    args.refuse("a `transactional` handler needs `db`")
  const records = new Map<string, KeyRecord>()
  const turns = new Turns()

  async function take(key: string, blank: KeyRecord): Promise<Held> {
    if (!records.has(key)) records.set(key, blank)
    const save = async (record?: KeyRecord): Promise<void> => {
      if (record !== undefined) records.set(key, record)
    }
    return {
      record: records.get(key)!,
      save,
      release: save,
      transact: async (work) => save(await work(db as SqlClient)),
    }
  }

  return {
    async ask({ service }, asked, { signal }) {
      // Through JSON both ways, as over a broker.
      const request = JSON.parse(writeMessage({ ...asked, replyTo: "inProcess" })) as Request
      signal.throwIfAborted()
      const key = `${service} ${request.key}`
      // A step that has no span, as in a trial, gets none here either.
      const spans = request.traceparent === undefined ? undefined : Spans.of(context)
      const clerk = new Clerk(request, services.get(service)?.get(request.command), {
        context,
        signal: NEVER_LOST,
        spans,
      })
      const reply = await new Promise<string>((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason))
        turns.take(key, () => clerk.reply((blank) => take(key, blank))).then(resolve, reject)
      })
      return JSON.parse(reply) as Answer
    },
  }
}
