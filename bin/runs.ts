import { millisOf } from "../codegen/read/durations.js"
import { Refusal } from "../codegen/results.js"
import { shellWord } from "../codegen/write/shell.js"
import { Desk, type Receipt } from "../src/engine/desk.js"
import { inspect, rowOf } from "../src/engine/inspect.js"
import type { Link } from "../src/engine/link.js"
import { cancelRun } from "../src/engine/operator.js"
import type { Plan } from "../src/plan/nodes.js"
import { mayWaitFor } from "../src/plan/waits.js"
import { InvalidInput, RunEnded, UnknownRun } from "../src/runtime/errors.js"
import { complain, counted, FOUND_A_PROBLEM, oneLine, say, sayJson } from "./output.js"
import { listText, runText } from "./run-text.js"
import { withStore } from "./store.js"

type Options = Partial<
  Record<
    "store" | "flow" | "status" | "since" | "limit" | "after" | "payload" | "id" | "as" | "output" | "before",
    string
  >
> & { readonly json?: boolean }

const DATE = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?$/

function timeOf(option: string, text: string): number {
  const day = DATE.exec(text)?.[1]
  // `Date` would take 30 February for a day in March.
  const isDate = day !== undefined && new Date(day).toJSON()?.startsWith(day)
  const age = millisOf(text) ?? NaN
  const time = isDate ? Date.parse(text) : age >= 0 ? Date.now() - age : NaN
  if (Number.isFinite(time)) return time
  throw new Refusal(`${option} must be a date such as 2027-01-31 or an age such as "30 days", not "${oneLine(text)}".`)
}

function parsed(what: string, json: string | undefined): unknown {
  try {
    return json === undefined ? undefined : JSON.parse(json)
  } catch {
    // The parser's message would quote it, and it may be secret.
    throw new Refusal(`${what} is not JSON. Quote it for the shell, as in '{"by":"ana"}'.`)
  }
}

function asRefusal(error: unknown): never {
  if (!(error instanceof InvalidInput || error instanceof UnknownRun)) throw error
  throw new Refusal(oneLine(error.message.replace(/^\w+\(\): /, "")))
}

export async function list({ store, json, flow, status, after, ...options }: Options): Promise<void> {
  const limit = /^\d+$/.test(options.limit!) ? Number(options.limit) : options.limit
  const since = options.since === undefined ? undefined : timeOf("--since", options.since)
  const query = { flow, status: status?.split(",").map((one) => one.trim()), since, limit, after }
  const rows = await withStore(store, async (link) => {
    const runs = await new Desk(link).list(query).catch(asRefusal)
    const engines = await link.engines()
    return runs.map((run) => rowOf(run, engines))
  })
  if (json) return sayJson(rows)
  say(listText(rows))
  if (rows.length === limit) say(`\nFor older runs, add --after ${oneLine(shellWord(rows.at(-1)!.id))}`)
}

export async function show({ store, json }: Options, id: string): Promise<void> {
  const view = await withStore(store, async (link) =>
    inspect(await new Desk(link).read(id).catch(asRefusal), await link.engines()),
  )
  if (json) sayJson(view)
  else say(runText(view, store))
}

/** Does something to a run, and says what came of it. */
async function act(
  { store, json }: Options,
  id: string,
  what: string,
  deed: (desk: Desk, link: Link) => Promise<Receipt>,
): Promise<void> {
  const answer = await withStore(store, (link) => deed(new Desk(link), link)).catch((error: unknown) =>
    error instanceof InvalidInput || error instanceof RunEnded || error instanceof UnknownRun
      ? error
      : Promise.reject(error),
  )
  if (answer instanceof Error) {
    process.exitCode = FOUND_A_PROBLEM
    if (json) sayJson({ id, result: "refused", reason: answer.message })
    else complain("error", oneLine(answer.message))
  } else if (json) sayJson({ id, result: answer })
  else if (answer === "taken") say(oneLine(`Run "${id}" took ${what}.`))
  else say(oneLine(`Queued ${what} for run "${id}". It is stored, and no engine has read it yet.`))
}

/** Whether the flow that a run began with never waits for this event. Code that was deployed since still may. */
async function isUnawaited(desk: Desk, link: Link, id: string, event: string): Promise<boolean> {
  const run = await desk.find(id)
  const plan = run && (await link.persist((store) => store.plan(run.plan)))
  return plan !== undefined && !mayWaitFor(event, (JSON.parse(plan) as Plan).steps)
}

export function send(options: Options, id: string, event: string, json?: string): Promise<void> {
  if (json !== undefined && options.payload !== undefined) throw new Refusal("Give the payload once.")
  if (event === "") throw new Refusal("The event's name is empty.")
  const payload = parsed("The payload", json ?? options.payload)
  return act(options, id, `"${event}"`, async (desk, link) => {
    const isStray = await isUnawaited(desk, link, id, event)
    const receipt = await desk.send(id, { name: event, parse: undefined }, payload, options.id)
    if (isStray) complain("warning", oneLine(`The flow that this run began with never waits for "${event}".`))
    return receipt
  })
}

export const cancel = (options: Options, id: string): Promise<void> =>
  act(options, id, "the cancellation", (desk) => cancelRun(desk, id))

export const retry = (options: Options, id: string): Promise<void> =>
  act(options, id, "the retry", (desk) => desk.retry(id))

export function resolve(options: Options, id: string, step: string): Promise<void> {
  const output = parsed("--output", options.output)
  if (output !== undefined && options.as !== "done") throw new Refusal("--output goes only with --as done.")
  return act(options, id, `"${step}" as ${options.as}`, (desk) => desk.resolve(id, step, { as: options.as, output }))
}

export async function prune({ store, json, ...options }: Options): Promise<void> {
  const before = timeOf("--before", options.before!)
  const pruned = await withStore(store, (link) => new Desk(link).prune({ before }).catch(asRefusal))
  if (json) sayJson({ pruned })
  else say(`Pruned ${counted(pruned, "run")}.`)
}
