import { setTimeout as sleep } from "node:timers/promises"
import { ifSet } from "../builder/arguments.js"
import { InvalidInput, RunEnded, UnknownRun } from "../runtime/errors.js"
import { checkSend, endedError } from "../runtime/handle.js"
import type { AwaitedEvent, EventCode } from "../runtime/mailbox.js"
import { isValues, kindOf } from "../runtime/model.js"
import { readPayload } from "../runtime/payload.js"
import { batched } from "./batched.js"
import { decode, encode, encodeError } from "./codec.js"
import { barsCancelling, endingOf, entriesOf, type Entry, type Hint, lineOf, type Message } from "./entries.js"
import { checkId, problemWithId } from "./ids.js"
import type { Link } from "./link.js"
import { Options } from "./options.js"
import { refusalOfRemedy } from "./remedies.js"
import type { EngineRecord, FlowRef, Mail, RunRecord, RunStatus, StoredRun } from "./store.js"
import { isFinal, type RunSummary, summaryOf } from "./summary.js"
import { Turns } from "./turns.js"
import { uptime } from "./uptime.js"

export const STATUSES: readonly RunStatus[] = ["running", "waiting", "retrying", "stuck", "committed", "rolledBack"]

const DEFAULT_LIMIT = 100
const MAX_LIMIT = 10_000
const READS_AT_ONCE = 100
const PRUNED_AT_ONCE = 1_000
/** For how long a sender waits to hear whether an engine takes or refuses its message. */
const PATIENCE = 5_000
const MAX_PAUSE = 250

/** The engine in this process, if there is one. */
export interface Neighbour {
  /** The engines that are alive. */
  engines(): Promise<readonly EngineRecord[]>
  /** A wait that the run's flow is known to have. */
  awaited(run: FlowRef, event: string): AwaitedEvent | undefined
  /** A run has mail. Resolves once it is read, if the run is at hand. */
  mailed(run: string): Promise<void>
}

/** `queued`: the message is stored, and no engine has looked at it yet. */
export type Receipt = "taken" | "queued"

export const hasFlow = (engines: readonly EngineRecord[], run: FlowRef): boolean =>
  engines.some(({ flows }) => flows.some(({ flow, version }) => flow === run.flow && version === run.version))

export const unknownRun = (id: string): UnknownRun => new UnknownRun(`There is no run ${JSON.stringify(id)}.`)

export const tooLateToCancel = (id: string): RunEnded =>
  new RunEnded(`It is too late to cancel run "${id}": it has ended, is rolling back or has reached its pivot.`)

const hasEvent = (entries: readonly Entry[], id: string | undefined): boolean =>
  id !== undefined && entries.some((entry) => entry.type === "event" && entry.id === id)

/** Throws `InvalidInput`. */
export function encodeGiven(subject: string, value: unknown): string {
  try {
    return encode(value)
  } catch (error) {
    throw new InvalidInput(`${subject} cannot be stored: ${(error as Error).message}.`)
  }
}

/** What any process can do to any run, with the store alone. Only a run's owner writes its log, so the rest is mail. */
export class Desk {
  readonly #reading: (id: string) => Promise<Map<string, StoredRun>>
  readonly #fetching: (id: string) => Promise<Map<string, Mail[]>>
  /** The sends to each run that are not stored yet. They keep their order. */
  readonly sending = new Turns()

  constructor(
    private readonly link: Link,
    private readonly neighbour: Neighbour = {
      engines: () => link.engines(),
      awaited: () => undefined,
      mailed: async () => {},
    },
  ) {
    this.#fetching = batched(READS_AT_ONCE, async (ids: string[]) => {
      const byRun = new Map(ids.map((id) => [id, [] as Mail[]]))
      for (const mail of await link.persist((store) => store.mail([...byRun.keys()]))) byRun.get(mail.run)!.push(mail)
      return byRun
    })
    this.#reading = batched(READS_AT_ONCE, async (ids: string[]) => {
      const runs = await link.persist((store) => store.read([...new Set(ids)]))
      return new Map(runs.map((run) => [run.id, run]))
    })
  }

  async find(id: string): Promise<RunRecord | undefined> {
    if (typeof id !== "string") checkId(id, "run")
    if (problemWithId(id) !== undefined) return undefined
    return (await this.link.persist((store) => store.list({ ids: [id], limit: 1 })))[0]
  }

  /** Rejects with `UnknownRun`. */
  async read(id: string): Promise<StoredRun> {
    if (typeof id !== "string") checkId(id, "run")
    const run = problemWithId(id) === undefined ? (await this.#reading(id)).get(id) : undefined
    if (run === undefined) throw unknownRun(id)
    return run
  }

  async mailOf(id: string): Promise<readonly Mail[]> {
    return (await this.#fetching(id)).get(id) ?? []
  }

  async list(given?: unknown): Promise<RunSummary[]> {
    const args: Options = new Options("list()")
    const options = args.options("options", given, ["flow", "status", "since", "limit", "after"])
    const statuses = ifSet(options.status, (status) =>
      [status]
        .flat()
        .map(
          (one) =>
            STATUSES.find((known) => known === one) ?? args.expected("status", `one of ${STATUSES.join(", ")}`, one),
        ),
    )
    const limit = args.count("limit", options.limit ?? DEFAULT_LIMIT, 1)
    if (limit > MAX_LIMIT) args.refuse(`\`limit\` must be at most ${MAX_LIMIT}. Read further runs with \`after\``)
    const flow = ifSet(options.flow, (name) => args.name("flow", name))
    const since = ifSet(options.since, (time) => args.time("since", time))
    const last = ifSet(options.after, (id) => args.name("after", id))
    const after = last === undefined ? undefined : await this.find(last)
    if (last !== undefined && after === undefined) throw unknownRun(last)
    if (statuses?.length === 0 || (flow !== undefined && problemWithId(flow) !== undefined)) return []
    return (await this.link.persist((store) => store.list({ flow, statuses, since, after, limit }))).map(summaryOf)
  }

  async prune(given: unknown): Promise<number> {
    const args: Options = new Options("prune()")
    const before = args.time("before", args.options("options", given, ["before"]).before)
    return this.link.inBatches(PRUNED_AT_ONCE, (store) => store.prune(before, PRUNED_AT_ONCE))
  }

  async post(run: string, message: Message | Hint, at: number = Date.now()): Promise<string> {
    const mail = { id: crypto.randomUUID(), text: lineOf(message, at) }
    await this.link.persist((store) => store.post(run, mail))
    return mail.id
  }

  async send(run: string, event: EventCode, payload: unknown, id: string | undefined): Promise<Receipt> {
    checkSend(event, id)
    if (id !== undefined) checkId(id, "send")
    const { name } = event
    const at = Date.now()
    const message = { type: "event", name, id, value: encodeGiven(`The payload of "${name}"`, payload) } as const
    const post = async (): Promise<{ readonly mail: string; readonly isChecked: boolean } | undefined> => {
      const record = await this.find(run)
      if (record === undefined) throw unknownRun(run)
      const awaited = this.neighbour.awaited(record, name)
      const parsed = isFinal(record.status)
        ? endedError(run, name)
        : await readPayload(awaited, event, decode(message.value))
      if (!(parsed instanceof Error)) {
        encodeGiven(`The payload of "${name}"`, parsed.value)
        return { mail: await this.post(run, message, at), isChecked: awaited !== undefined }
      }
      if (id !== undefined && hasEvent(entriesOf((await this.read(run)).pages), id)) return undefined
      throw parsed
    }
    const posted = await this.sending.take(run, post)
    if (posted === undefined) return "taken"
    if (posted.isChecked) {
      await this.neighbour.mailed(run)
      // The run may have ended while the mail was on its way.
      if (!isFinal((await this.find(run))?.status ?? "committed")) return "queued"
    }
    return this.#receipt(run, posted.mail, message)
  }

  /** Reads the run, less and less often, until `decide` gives an answer. */
  async #follow<A>(id: string, decide: (run: StoredRun, entries: Entry[]) => Promise<A | undefined>): Promise<A> {
    for (let pause = 2; ; pause = Math.min(pause * 2, MAX_PAUSE)) {
      await this.neighbour.mailed(id)
      const run = await this.read(id)
      const answer = await decide(run, entriesOf(run.pages))
      if (answer !== undefined) return answer
      await sleep(pause)
    }
  }

  /** Rejects with the reason if the run's owner refuses the mail. */
  #receipt(id: string, mail: string, message: Message): Promise<Receipt> {
    const deadline = uptime() + PATIENCE
    return this.#follow(id, async (run, entries) => {
      const entry = entries.findLast((candidate) => "mail" in candidate && candidate.mail === mail)
      if (entry?.type === "refused") throw decode(entry.value)
      if (entry !== undefined || (message.type === "event" && hasEvent(entries, message.id))) return "taken"
      const ending = endingOf(entries)
      if (ending !== undefined && isFinal(ending.status)) {
        throw message.type === "event" ? endedError(id, message.name) : refusalOfRemedy(id, ending, message)
      }
      return uptime() < deadline && hasFlow(await this.neighbour.engines(), run) ? undefined : "queued"
    })
  }

  /** Says whether the run will roll back for it. */
  async cancel(id: string, reason?: unknown): Promise<boolean> {
    const wasCancelled = (entries: Entry[]): boolean => entries.some(({ type }) => type === "cancelled")
    const before = entriesOf((await this.read(id)).pages)
    if (endingOf(before) !== undefined) return false
    if (wasCancelled(before) || before.some(barsCancelling)) return wasCancelled(before)
    await this.post(id, { type: "cancelled", value: encodeError(reason) })
    return this.#follow(id, async ({ owner }, entries) => {
      if (wasCancelled(entries)) return true
      if (endingOf(entries) !== undefined || entries.some(barsCancelling)) return false
      // Whoever takes it next reads its mail before it goes on.
      if (owner === undefined) return true
      await this.neighbour.engines()
      return undefined
    })
  }

  retry(id: string): Promise<Receipt> {
    return this.#remedy(id, { type: "retried" })
  }

  async resolve(id: string, step: unknown, given: unknown): Promise<Receipt> {
    const args: Options = new Options("resolve()")
    const { as, output } = args.options("options", given, ["as", "output"])
    if (as !== "undone" && as !== "absent" && as !== "done")
      return args.expected("as", '"undone", "absent" or "done"', as)
    if (output !== undefined && as !== "done") args.refuse('`output` goes only with "done"')
    if (output !== undefined && !isValues(output)) args.refuse(`\`output\` must be an object, not ${kindOf(output)}`)
    return this.#remedy(id, {
      type: "resolved",
      step: args.name("step", step),
      as,
      value: encodeGiven("The output", output),
    })
  }

  async #remedy(id: string, remedy: Message): Promise<Receipt> {
    const refusal = refusalOfRemedy(id, endingOf(entriesOf((await this.read(id)).pages)), remedy)
    if (refusal !== undefined) throw refusal
    return this.#receipt(id, await this.post(id, remedy), remedy)
  }
}
