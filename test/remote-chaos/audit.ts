import { type Call, type Ended, type Note, type Order, type Service, SERVICES } from "./orders.js"

export interface Books {
  notes: readonly Note[]
  /** The rows of the bank's table. */
  entries: readonly { run: string; amount: number }[]
  /** As the orchestrator's store has them. */
  statuses: Record<string, string>
}

/** The keys whose work stands, in a service that deduplicates and does nothing to refuse a run after its undo. */
function standing(calls: Call[]) {
  const keys = new Set<string>()
  for (const { phase, key } of calls) {
    if (phase === "run") keys.add(key)
    else if (phase !== "refused") keys.delete(key)
  }
  return [...keys]
}

function* faultsOf(order: Order, { notes, entries, statuses }: Books) {
  const status = statuses[order.id]
  if (status !== "committed" && status !== "rolledBack") return yield `it is ${status ?? "lost"}`
  const own = notes.filter((note) => "run" in note && note.run === order.id)
  const endings = own.filter((note): note is Ended => note.type === "ended" && note.status !== "stuck")
  if (endings.length === 0 || endings.some((ending) => ending.status !== status)) yield `onEnd disagrees with ${status}`

  const isCommitted = status === "committed"
  const causes = [order.failAt && "Refused", order.flow === "hasty" && "TimedOut"]
  const wasResolved = own.some((note) => note.type === "ended" && note.status === "stuck")
  if (isCommitted && order.failAt) yield "it committed though it was refused"
  if (!isCommitted && !wasResolved && endings.some(({ error }) => !error || !causes.includes(error)))
    yield "it rolled back for no good cause"

  const callsTo = (service: Service) =>
    own.filter((note): note is Call => note.type === "call" && note.service === service)
  for (const service of SERVICES) {
    const calls = callsTo(service)
    if (new Set(calls.map(({ key }) => key)).size > 1) yield `${service} saw two keys`
    if (isCommitted && endings.some(({ receipts }) => receipts?.[service] !== calls[0]?.key))
      yield `its context lacks the output of ${service}`
    if (isCommitted && calls.some(({ phase }) => phase !== "run")) yield `${service} was undone in a commit`
    if (service !== "bank" && standing(calls).length !== Number(isCommitted)) yield `${service} does not balance`
  }
  const amounts = entries.flatMap(({ run, amount }) => (run === order.id ? [amount] : [])).toSorted((a, b) => b - a)
  if (!(isCommitted ? ["1"] : ["", "1,-1"]).includes(amounts.join())) yield `bank has [${amounts.join()}]`
}

/** All that is wrong, with the trail of each run. */
export function audit(orders: readonly Order[], books: Books) {
  return orders.flatMap((order) =>
    [...faultsOf(order, books)].map((fault) => ({
      fault,
      order,
      trail: books.notes.filter((note) => "run" in note && note.run === order.id),
    })),
  )
}

/** Rules 1, 22 and 33: a pivot that is refused after a worker died in it may have happened, unless it is transactional. */
export const mustBeStuck = ({ flow, failAt }: Order, { run, unresolved = [] }: Ended, notes: readonly Note[]) =>
  notes.some((note) => note.type === "doubt" && note.run === run) &&
  flow === "stockPivot" &&
  failAt === "stock" &&
  unresolved.length === 1 &&
  unresolved[0]!.step === "stock" &&
  unresolved[0]!.reason === "inDoubt"
