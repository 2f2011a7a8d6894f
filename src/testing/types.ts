import type { Arbitrary } from "fast-check"
import type { Flow, FlowEvent, Outcome, Unresolved } from "../types/index.js"

/** The kinds of fault that a check injects. `crash` needs `durable`. */
export type FaultKind = "fail" | "lostReply" | "timeout" | "undoFail" | "cancel" | "event" | "reorder" | "crash"

/** What one trial runs against. */
export interface World<In, Out = unknown, E = unknown, Snapshot = unknown> {
  /** The flow, with fresh fakes provided. */
  readonly flow: Flow<In, Out, E>
  /** What a rolled-back run must leave as it was. It is cloned, and must be plain data. */
  readonly snapshot?: () => Snapshot | PromiseLike<Snapshot>
  /** Called after the trial, however that ended. */
  readonly teardown?: () => unknown
}

/** What `invariant` sees of a run that committed or rolled back. */
export interface TrialFacts<In, Out, E, Snapshot> {
  readonly input: In
  readonly outcome: Outcome<Out, E>
  readonly before: Snapshot
  readonly after: Snapshot
}

/** Pairs of an event that the flow waits for and the payloads to try for it. */
export type EventPayloads<Sent extends readonly unknown[]> = {
  readonly [K in keyof Sent]: readonly [event: FlowEvent<unknown, Sent[K]>, payload: Arbitrary<NoInfer<Sent[K]>>]
}

/** What to run a flow with, and what must hold afterwards. Where it does not, the check fails with `CheckFailed`. */
export interface CheckOptions<In, Out, E, Snapshot, Sent extends readonly unknown[] = readonly never[]> {
  /** May be left out if the flow's `input` is an Effect Schema, or a schema that has a JSON Schema. */
  readonly input?: Arbitrary<In>
  /** Called for each trial. */
  readonly setup: () => World<In, Out, E, Snapshot> | PromiseLike<World<In, Out, E, Snapshot>>
  /** Your own rules. The check fails if it throws or gives `false`. */
  readonly invariant?: (facts: NoInfer<TrialFacts<In, Out, E, Awaited<Snapshot>>>) => unknown
  /** The payloads for each event that the flow waits for. */
  readonly events?: EventPayloads<Sent>
  /** Run the flow as an engine does, and add a crash and a restart at every point. */
  readonly durable?: boolean
  /** The kinds to inject, or those to turn off, as in `{ cancel: false }`. All by default. */
  readonly faults?: readonly FaultKind[] | Readonly<Partial<Record<FaultKind, boolean>>> | boolean
  /** Instances to inject for declared error classes whose constructors need arguments. */
  readonly errors?: readonly unknown[]
  /** Also fail when an injected fault leaves a run stuck that the flow could have rolled back or finished. */
  readonly strict?: boolean
  /** Pass even if no trial reached some steps: all of them, or those with these ids or names. */
  readonly allowUnreached?: boolean | readonly string[]
  /** How many inputs to try. By default 100, or fewer if they take more than a second and a half. */
  readonly runs?: number
  /** Replays a check, together with `runs`. Random by default. */
  readonly seed?: number
  /** The real milliseconds for which a fake may be silent before it counts as hung; 3,000 by default. */
  readonly patience?: number
}

/** Trials that an injected fault alone left stuck at one step. */
export interface StuckReport {
  /** The step's id in the plan. */
  readonly step: string
  readonly reason: Unresolved["reason"]
  readonly trials: number
  readonly fix: string
}

/** The steps, or the undos, that trials reached and missed, by their ids in the plan. */
export interface Coverage {
  readonly covered: string[]
  readonly missed: string[]
}

/** What a check that passed has tried. */
export interface CheckReport {
  readonly seed: number
  readonly inputs: number
  readonly trials: number
  readonly outcomes: Readonly<Record<Outcome["status"], number>>
  readonly steps: Coverage
  readonly undos: Coverage
  readonly stuck: StuckReport[]
}
