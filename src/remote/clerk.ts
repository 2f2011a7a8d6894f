import { decode, encode, storablePart, tryEncode } from "../engine/codec.js"
import { MAX_CRASHES, MAX_PAYLOAD } from "../engine/limits.js"
import { InvalidInput } from "../runtime/errors.js"
import { messageOf } from "../runtime/explain.js"
import { admitsDoubt, causesOf, judge } from "../runtime/failure.js"
import type { Result } from "../runtime/host.js"
import { merge } from "../runtime/merge.js"
import { isValues, kindOf, type Values } from "../runtime/model.js"
import { fieldsOf } from "../runtime/values.js"
import type { Phase } from "../types/events.js"
import { type Answer, replyTo, type Request, writeMessage } from "../wire/messages.js"
import { call, type Premises } from "./calling.js"
import type { HandlerValue } from "./command.js"
import { refusal, wireErrorOf } from "./errors.js"
import { picked } from "./picking.js"
import { afterCrash, type Held, type KeyRecord, type Take, wasCalled } from "./record.js"

type Failed = Extract<Answer, { readonly status: "failed" }>

const DONE: Answer = { status: "done" }

const failed = (error: Failed["error"], inDoubt: boolean): Failed => ({
  status: "failed",
  error,
  inDoubt: inDoubt || undefined,
})

const fault = (message: string): Failed["error"] => ({ name: "Error", message })

const noHandler = ({ command }: Request): string => `This worker has no handler for the command "${command}".`

const diedTooOften = ({ type, command }: Request): Failed["error"] =>
  fault(`The ${type} of "${command}" was cut short ${MAX_CRASHES} times, by a crash or a transaction that failed.`)

function saysInDoubt(thrown: unknown): boolean {
  try {
    return causesOf(thrown).some(admitsDoubt)
  } catch {
    return true
  }
}

/** Rolls a handler's transaction back. */
class Abandoned {
  constructor(readonly result: Result) {}
}

/** Answers one request from the record of its key, and calls the handler only if that has no answer (rules 32 and 33). */
export class Clerk {
  /** The reply that was written to see whether an output can be sent. It may be large, so it is not written again. */
  #written: { readonly answer: Answer; readonly body: string } | undefined = undefined

  constructor(
    private readonly request: Request,
    private readonly handler: HandlerValue | undefined,
    private readonly premises: Premises,
  ) {}

  /** Gives the body of the reply. Rejects if the record cannot be had or stored, and the request must come again. */
  async reply(take: Take): Promise<string> {
    const answer = await (this.request.type === "run" ? this.#run(take) : this.#undo(take))
    return answer === this.#written?.answer ? this.#written.body : writeMessage(replyTo(this.request, answer))
  }

  async #parse(input: unknown): Promise<Values | InvalidInput> {
    const { handler, request } = this
    if (handler === undefined) return new InvalidInput(noHandler(request))
    const subject = `Invalid input for command "${request.command}"`
    try {
      const parsed = (await handler.command.input?.(input ?? {}, subject)) ?? { value: input ?? {} }
      if (parsed instanceof InvalidInput) return parsed
      return isValues(parsed.value)
        ? fieldsOf(parsed.value)
        : new InvalidInput(`${subject}: expected an object, got ${kindOf(parsed.value)}`)
    } catch (error) {
      return new InvalidInput(`${subject}: ${messageOf(error)}`)
    }
  }

  #starting(phase: Phase, { started }: Pick<KeyRecord, "started">): KeyRecord["started"] {
    const count = started?.phase === phase ? started.count + 1 : 1
    return { phase, count, atomic: this.handler?.transactional || undefined }
  }

  async #run(take: Take): Promise<Answer> {
    const { request, handler } = this
    const { attempt, input } = request
    const values = await this.#parse(input)
    const isRefused = values instanceof InvalidInput
    const seen = isRefused ? undefined : tryEncode(values)
    const given = seen === undefined ? { input } : { seen }
    const blank = { nonce: crypto.randomUUID(), ...(!isRefused && { ...given, started: this.#starting("run", {}) }) }
    const held = await take(blank)
    let record = held.record
    const isNew = record.nonce === blank.nonce
    if (!isNew) record = afterCrash(record)

    const isBarred = record.undo !== undefined || (record.started !== undefined && record.started.phase !== "run")
    const known =
      isBarred && record.run === undefined ? failed(refusal("This command has been undone."), false) : record.run
    if (known !== undefined && (isBarred || record.result !== undefined || attempt <= record.run!.attempt)) {
      await held.release()
      return known
    }

    const failure = (error: Failed["error"], inDoubt: boolean): KeyRecord => {
      const mayHaveHappened = inDoubt || record.inDoubt === true
      const cleanup = (handler?.cleanup !== undefined && wasCalled(record)) || undefined
      return {
        ...record,
        started: undefined,
        inDoubt: mayHaveHappened || undefined,
        run: { ...failed(error, mayHaveHappened), cleanup, attempt },
      }
    }
    if (isRefused) return this.#end(held, "run", failure(refusal(values.message), false))
    if (!isNew) {
      if ((record.started?.count ?? 0) >= MAX_CRASHES)
        return this.#end(held, "run", failure(diedTooOften(request), false))
      if (!wasCalled(record)) record = { ...record, ...given }
      await held.save((record = { ...record, started: this.#starting("run", record) }))
    }
    const { errors } = handler!.command
    return this.#perform(
      held,
      "run",
      record.seen === undefined || isNew ? values : (decode(record.seen) as Values),
      async (result) => {
        if (result.ok)
          return { ...record, started: undefined, inDoubt: undefined, ...(await this.#success(result.value)) }
        // A transaction takes its writes back, but the handler's own word may be about work outside it.
        const inDoubt =
          judge(result.error, result.typed, errors).inDoubt && (!handler!.transactional || saysInDoubt(result.error))
        return failure(wireErrorOf(result.error, errors), inDoubt)
      },
    )
  }

  /** An output that cannot be sent is answered as a doubt, so that an undo comes for it. */
  async #success(value: unknown): Promise<Pick<KeyRecord, "result" | "run">> {
    const { request } = this
    const { attempt } = request
    const given = isValues(value) ? value : undefined
    let result = encode(undefined)
    try {
      result = encode(given && fieldsOf(given))
      if (value !== undefined && value !== null && given === undefined)
        throw new TypeError(`It is ${kindOf(value)}, not an object.`)
      const sent = given && (await picked(this.handler!.command.output, given))
      const body = writeMessage(replyTo(request, { status: "done", output: sent }))
      // Read back, so that a repeat gets the same answer whatever becomes of the handler's object.
      const run = { status: "done", output: (JSON.parse(body) as Values).output, attempt } as const
      this.#written = { answer: run, body }
      return { result, run }
    } catch (error) {
      const message = `The output of command "${request.command}" cannot be sent. ${messageOf(error)}`
      return {
        result: given === undefined ? result : encode(storablePart(given, MAX_PAYLOAD, true), Infinity),
        run: { ...failed(fault(message), true), attempt },
      }
    }
  }

  async #undo(take: Take): Promise<Answer> {
    const { request, handler } = this
    const { attempt } = request
    const held = await take({ nonce: crypto.randomUUID(), undo: { ...DONE, attempt } })
    let record = afterCrash(held.record)
    if (record.undo !== undefined && (record.undo.status === "done" || attempt <= record.undo.attempt)) {
      await held.release()
      return record.undo
    }

    const ended = (answer: Answer): KeyRecord => ({ ...record, started: undefined, undo: { ...answer, attempt } })
    const refuse = (error: Failed["error"]): Promise<Answer> => this.#end(held, "undo", ended(failed(error, false)))
    if (!wasCalled(record)) return this.#end(held, "undo", ended(DONE))
    if (handler === undefined) return refuse(refusal(noHandler(request)))
    const phase = record.result === undefined ? "cleanup" : "undo"
    if (handler[phase] === undefined) {
      // Rule 7.
      if (phase === "undo" || !record.inDoubt || handler.undo === undefined) return this.#end(held, "undo", ended(DONE))
      return refuse({
        name: "InDoubt",
        message: `"${request.command}" may have happened, and its handler has no \`cleanup\`.`,
      })
    }
    if (record.started?.phase === phase && record.started.count >= MAX_CRASHES) return refuse(diedTooOften(request))
    const input = record.seen === undefined ? await this.#parse(record.input) : (decode(record.seen) as Values)
    if (input instanceof InvalidInput) return refuse(refusal(input.message))

    await held.save((record = { ...record, started: this.#starting(phase, record) }))
    const values = merge(input, record.result === undefined ? undefined : (decode(record.result) as Values | undefined))
    return this.#perform(held, phase, values, async (result) =>
      ended(result.ok ? DONE : failed(wireErrorOf(result.error, handler.command.errors), false)),
    )
  }

  async #perform(
    held: Held,
    phase: Phase,
    values: Values,
    recordOf: (result: Result) => Promise<KeyRecord>,
  ): Promise<Answer> {
    const { request, premises } = this
    const handler = this.handler!
    const to = phase === "run" ? "run" : "undo"
    if (!handler.transactional)
      return this.#end(held, to, await recordOf(await call(handler, phase, values, request, premises, undefined)))
    let record: KeyRecord | undefined
    try {
      await held.transact(async (db) => {
        const result = await call(handler, phase, values, request, premises, db)
        if (!result.ok) throw new Abandoned(result)
        return (record = await recordOf(result))
      })
    } catch (error) {
      if (!(error instanceof Abandoned)) throw error
      return this.#end(held, to, await recordOf(error.result))
    }
    return record![to]!
  }

  async #end(held: Held, to: Request["type"], record: KeyRecord): Promise<Answer> {
    await held.release(record)
    return record[to]!
  }
}
