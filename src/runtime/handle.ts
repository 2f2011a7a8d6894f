import type { RunOptions } from "../types/events.js"
import type { Outcome, Waiting } from "../types/outcome.js"
import { InvalidInput, RunEnded } from "./errors.js"
import type { EventCode } from "./mailbox.js"
import type { Values } from "./model.js"
import { readPayload } from "./payload.js"
import { IN_MEMORY, type Program, Run } from "./run.js"
import type { Parsed } from "./schema.js"
import { detached, ignore } from "./values.js"

export interface Handle {
  readonly id: string
  readonly outcome: Promise<Outcome<Values>>
  untilPaused(): Promise<Outcome<Values> | Waiting<Values>>
  send(event: EventCode, payload?: unknown, options?: { readonly id?: string | undefined }): Promise<void>
  cancel(): Promise<boolean>
}

export function checkSend(event: EventCode | undefined, id: unknown): void {
  if (typeof event?.name !== "string") throw new InvalidInput("send() takes an event made by event().")
  if (id !== undefined && typeof id !== "string") throw new InvalidInput("The `id` of a send must be a string.")
}

export const endedError = (run: string, event: string): RunEnded =>
  new RunEnded(`Run "${run}" has ended, so it cannot take "${event}".`)

/** Accepts or refuses one event (rule 15). */
export function accept(
  run: Run,
  event: EventCode,
  payload: unknown,
  id: string | undefined,
): Promise<void> | undefined {
  const { name } = event
  const awaited = run.awaited(name)
  const post = (parsed: Parsed): void => {
    if (run.mailbox.hasSeen(id)) return
    if (run.outcome !== undefined) throw endedError(run.id, name)
    if (parsed instanceof InvalidInput) throw parsed
    run.mailbox.post(name, awaited === undefined ? { payload, unread: true } : { payload: parsed.value }, id)
  }
  const parsed = readPayload(awaited, event, payload)
  if (parsed instanceof Promise) return parsed.then(post)
  post(parsed)
  return undefined
}

export function startWithHandle(program: Program, input: unknown, options: RunOptions | undefined): Handle {
  let watchers: (() => void)[] = []
  const notify = (): void => {
    const waiting = watchers
    watchers = []
    for (const wake of waiting) wake()
  }
  let run!: Run
  const outcome = new Promise<Outcome<Values>>((resolve) => {
    run = new Run(program, IN_MEMORY, (ended) => {
      resolve(ended)
      notify()
    })
  })
  run.mailbox.onWait = notify
  run.expectCancel()
  run.start(input, options)

  // Sends queue behind one whose schema is async, so that events keep their order.
  let sending: Promise<void> | undefined

  return {
    id: run.id,
    outcome,

    async untilPaused() {
      if (sending !== undefined) await sending
      for (;;) {
        if (run.outcome !== undefined) return outcome
        const { waiting } = run
        if (waiting !== undefined) return waiting
        await new Promise<void>((wake) => watchers.push(wake))
      }
    },

    async send(event, given, { id } = {}) {
      checkSend(event, id)
      const payload = detached(given)
      const sent = sending?.then(() => accept(run, event, payload, id)) ?? accept(run, event, payload, id)
      if (sent === undefined) return
      const settled: Promise<void> = sent.catch(ignore).then(() => {
        if (sending === settled) sending = undefined
      })
      sending = settled
      await sent
    },

    cancel: () => Promise.resolve(run.cancel()),
  }
}
