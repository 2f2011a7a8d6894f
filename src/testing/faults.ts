import type { Situation } from "../runtime/host.js"
import type { ErrorClass } from "../runtime/model.js"
import type { Phase } from "../types/events.js"
import type { FaultKind } from "./types.js"

interface Point {
  readonly step: string
  /** How many times the run has been here, this time included. */
  readonly nth: number
}

interface CallSite extends Point {
  readonly phase: Phase
  readonly situation: Situation
}

interface WaitSite extends Point {
  readonly phase: "wait"
  readonly event: string
  /** Whether no wait for this event came before. */
  readonly first: boolean
}

/** A moment at which the run only waits for time to pass. */
interface PauseSite extends Point {
  readonly phase: "pause"
  /** Whether the pivot has yet to start. */
  readonly cancellable: boolean
}

/** A place where a fault can strike. It keeps its meaning when the input or other faults change. */
export type Site = CallSite | WaitSite | PauseSite

const KIND_OF = {
  fails: "fail",
  keepsFailing: "fail",
  losesReply: "lostReply",
  repliesLate: "timeout",
  actsLate: "timeout",
  undoFails: "undoFail",
  cancelled: "cancel",
  comesEarly: "event",
  comesLate: "event",
  neverComes: "event",
  startsLast: "reorder",
  endsLast: "reorder",
  crashesBefore: "crash",
  crashesAfter: "crash",
  crashesInPause: "crash",
} as const satisfies Record<string, FaultKind>

export interface Fault {
  readonly site: Site
  readonly how: keyof typeof KIND_OF
  /** The declared error to fail with. */
  readonly error?: ErrorClass
}

export const kindOf = (fault: Fault): FaultKind => KIND_OF[fault.how]

// A step that may try for ever has to succeed in the end.
const MAX_FAILURES = 50

export function strikes({ site, how }: Fault, here: Site): boolean {
  if (site.phase !== here.phase || site.step !== here.step) return false
  return how === "keepsFailing" ? here.nth <= MAX_FAILURES : site.nth === here.nth
}

function faultsOfRun(site: CallSite): Fault[] {
  const { action, pivot, timed, parallel } = site.situation
  const faults: Fault[] = [
    { site, how: "fails" },
    ...action.errors.map((error): Fault => ({ site, how: "fails", error })),
  ]
  // A remote pivot is asked until it answers (rule 33).
  if (action.command === undefined || pivot !== "at") faults.push({ site, how: "losesReply" })
  // From the pivot on, no flow can survive a step that fails on every attempt with an error that it does not know.
  if (site.nth === 2 && pivot === "before") faults.push({ site, how: "keepsFailing" })
  if (site.nth === 2 && pivot !== "after") {
    faults.push(...action.errors.map((error): Fault => ({ site, how: "keepsFailing", error })))
  }
  if (timed) faults.push({ site, how: "repliesLate" }, { site, how: "actsLate" })
  if (pivot === "before") faults.push({ site, how: "cancelled" })
  if (parallel) faults.push({ site, how: "startsLast" }, { site, how: "endsLast" })
  return [...faults, ...crashesAt(site)]
}

const crashesAt = (site: CallSite): Fault[] => [
  { site, how: "crashesBefore" },
  { site, how: "crashesAfter" },
]

export function faultsAt(site: Site): Fault[] {
  if (site.phase === "pause") {
    const crash: Fault = { site, how: "crashesInPause" }
    return site.cancellable ? [{ site, how: "cancelled" }, crash] : [crash]
  }
  if (site.phase === "wait") {
    const faults: Fault[] = [
      { site, how: "neverComes" },
      { site, how: "comesLate" },
    ]
    return site.first ? [...faults, { site, how: "comesEarly" }] : faults
  }
  if (site.phase === "run") return faultsOfRun(site)
  return site.nth === 1 ? [{ site, how: "undoFails" }, ...crashesAt(site)] : []
}

export const mayHaveActed = ({ how }: Fault): boolean =>
  how === "losesReply" || how === "repliesLate" || how === "actsLate" || how === "crashesAfter"

/** Whether both can be in one trial. A service that did the work does not then say, by a declared error, that it did not. */
export function goTogether(a: Fault, b: Fault): boolean {
  if (a.how === "cancelled" && b.how === "cancelled") return false
  if (a.site.step !== b.site.step || a.site.phase !== b.site.phase) return true
  if (a.site.nth === b.site.nth) return false
  return !(mayHaveActed(a) && b.error !== undefined) && !(mayHaveActed(b) && a.error !== undefined)
}

export function wordsFor({ site, how, error }: Fault): string {
  const step = `"${site.step}"${site.nth > 1 && how !== "keepsFailing" ? ` (time ${site.nth})` : ""}`
  const failure = error === undefined ? "fails" : `fails with ${error.name}`
  const call = site.phase === "run" ? step : `the ${site.phase} of ${step}`
  const words: Record<Fault["how"], string> = {
    fails: `${step} ${failure} before it has any effect`,
    keepsFailing: `${step} ${failure} on every attempt, before it has any effect`,
    losesReply: `${step} has its effect, but its reply is lost`,
    repliesLate: `${step} has its effect, but replies after its time-out`,
    actsLate: `${step} has its effect only after its time-out`,
    undoFails: `the ${site.phase} of ${step} fails once`,
    cancelled: `the run is cancelled ${site.phase === "pause" ? `in pause ${site.nth}` : `while ${step} is in flight`}`,
    comesEarly: `the event for ${step} comes before the run waits for it`,
    comesLate: `the event for ${step} comes at the last moment`,
    neverComes: `the event for ${step} never comes`,
    startsLast: `${step} starts after the steps beside it have finished`,
    endsLast: `${step} has its effect, but finishes after the steps beside it`,
    crashesBefore: `the process crashes before ${call} has any effect`,
    crashesAfter: `${call} has its effect, but the process crashes before that is stored`,
    crashesInPause: `the process crashes in pause ${site.nth}`,
  }
  return words[how]
}
