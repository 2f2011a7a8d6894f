import type { Arbitrary } from "fast-check"
import { Arguments, ifSet } from "../builder/arguments.js"
import { EventValue } from "../builder/event.js"
import { isValues } from "../runtime/model.js"
import type { FaultKind } from "./types.js"

const KINDS: readonly FaultKind[] = ["fail", "lostReply", "timeout", "undoFail", "cancel", "event", "reorder", "crash"]

const OPTIONS = [
  "input",
  "setup",
  "invariant",
  "events",
  "durable",
  "faults",
  "errors",
  "strict",
  "allowUnreached",
  "runs",
  "seed",
  "patience",
]

/** The options of a check, checked and with their defaults. */
export interface Settings {
  readonly input: Arbitrary<unknown> | undefined
  readonly setup: () => unknown
  readonly invariant: ((facts: unknown) => unknown) | undefined
  readonly events: ReadonlyMap<string, { readonly event: EventValue; readonly payload: Arbitrary<unknown> }>
  readonly durable: boolean
  readonly faults: ReadonlySet<FaultKind>
  readonly errors: readonly unknown[]
  readonly strict: boolean
  readonly allowUnreached: true | readonly unknown[]
  readonly runs: number | undefined
  readonly seed: number | undefined
  readonly patience: number
}

function readArbitrary(args: Arguments, option: string, value: unknown): Arbitrary<unknown> {
  const arbitrary = value as Arbitrary<unknown> | undefined
  return typeof arbitrary?.generate === "function" ? arbitrary : args.expected(option, "a fast-check arbitrary", value)
}

function readFaults(args: Arguments, value: unknown): FaultKind[] {
  if (typeof value === "boolean") return KINDS.filter(() => value)
  if (isValues(value)) return KINDS.filter((kind) => args.options("faults", value, KINDS)[kind] !== false)
  return args
    .list("faults", value)
    .map(
      (kind, index) =>
        KINDS.find((known) => known === kind) ?? args.expected(`faults[${index}]`, `one of ${KINDS.join(", ")}`, kind),
    )
}

export function readSettings(caller: string, given: unknown): Settings {
  const args = new Arguments(`${caller}()`)
  const options = args.options("options", given, OPTIONS)
  const { allowUnreached = false, faults = true } = options
  const durable = args.flag("durable", options.durable)
  const wantsCrash = Array.isArray(faults) ? faults.includes("crash") : isValues(faults) && faults.crash === true
  if (wantsCrash && !durable) args.refuse('the fault "crash" needs `durable: true`')
  const events = args.list("events", options.events ?? []).map((pair, index) => {
    const [event, payload] = args.list(`events[${index}]`, pair)
    if (!(event instanceof EventValue)) return args.expected(`events[${index}][0]`, "made by event()", event)
    return [event.name, { event, payload: readArbitrary(args, `events[${index}][1]`, payload) }] as const
  })
  return {
    input: ifSet(options.input, (input) => readArbitrary(args, "input", input)),
    setup: args.function("setup", options.setup),
    invariant: ifSet(options.invariant, (invariant) => args.function("invariant", invariant)),
    events: new Map(events),
    durable,
    faults: new Set(readFaults(args, faults ?? true).filter((kind) => durable || kind !== "crash")),
    errors: args.list("errors", options.errors ?? []),
    strict: args.flag("strict", options.strict),
    allowUnreached: allowUnreached === true || args.list("allowUnreached", allowUnreached || []),
    runs: ifSet(options.runs, (runs) => args.count("runs", runs, 1)),
    seed: ifSet(options.seed, (seed) =>
      Number.isFinite(seed) ? (seed as number) : args.expected("seed", "a number", seed),
    ),
    patience: args.duration("patience", options.patience ?? 3_000),
  }
}
