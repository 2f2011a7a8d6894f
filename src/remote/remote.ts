import { ActionValue } from "../builder/action.js"
import { Arguments } from "../builder/arguments.js"
import { REMOTE_TIMEOUT } from "../plan/rules.js"
import { traceparentOfStep } from "../runtime/attempt.js"
import { InvalidInput } from "../runtime/errors.js"
import { messageOf } from "../runtime/explain.js"
import { Judged } from "../runtime/failure.js"
import { isValues, kindOf, type Values } from "../runtime/model.js"
import { UNDO_TIMEOUT } from "../runtime/policy.js"
import type { UndoInfo } from "../types/action.js"
import { type Courier, Remote } from "../wire/caller.js"
import { type Answer, type Request, Unfit } from "../wire/messages.js"
import { CommandValue } from "./command.js"
import { errorFrom } from "./errors.js"
import { picked } from "./picking.js"

type Step = UndoInfo & { readonly courier: Courier }

/** Nothing was sent. */
const notSent = (message: string): Judged =>
  new Judged(new InvalidInput(message), { declared: true, inDoubt: false, final: true })

/** It happened, and only an undo can set that right. */
const unusable = (error: unknown): Judged =>
  new Judged(error, { declared: error instanceof InvalidInput, inDoubt: true })

function failureOf({ service, errors }: CommandValue, answer: Extract<Answer, { status: "failed" }>): Judged {
  const { error, declared } = errorFrom(service, answer.error, errors)
  return new Judged(error, {
    declared,
    inDoubt: answer.inDoubt === true,
    leftover: answer.cleanup === true || undefined,
  })
}

async function outputOf({ name, output }: CommandValue, given: unknown): Promise<unknown> {
  const subject = `Invalid output of command "${name}"`
  const parsed = output === undefined ? { value: given ?? undefined } : await output(given ?? {}, subject)
  if (parsed instanceof InvalidInput) throw parsed
  if (parsed.value === undefined || isValues(parsed.value)) return parsed.value
  throw new InvalidInput(`${subject}: expected an object, got ${kindOf(parsed.value)}`)
}

async function run(command: CommandValue, context: Values, step: Step, againAfter: number): Promise<unknown> {
  const { courier, runId, key, attempt, signal } = step
  const cannotSend = (error: unknown): Judged =>
    notSent(`The input of command "${command.name}" cannot be sent. ${messageOf(error)}`)
  const input = await picked(command.input, context).catch((error: unknown) => Promise.reject(cannotSend(error)))
  const traceparent = traceparentOfStep(step)
  const request = { type: "run", command: command.name, runId, key, attempt, traceparent, input } as const
  const answer = await courier.ask(command, request, { signal, againAfter }).catch((error: unknown) => {
    throw error instanceof Unfit ? cannotSend(error) : error
  })
  if (answer.status === "failed") throw failureOf(command, answer)
  return outputOf(command, answer.output).catch((error: unknown) => Promise.reject(unusable(error)))
}

/** It names only the key. The worker's record has the input and output, as the handler knew them. */
async function undo(command: CommandValue, step: Step): Promise<void> {
  const { courier, runId, key, attempt, signal } = step
  const traceparent = traceparentOfStep(step)
  const request: Omit<Request, "replyTo"> = { type: "undo", command: command.name, runId, key, attempt, traceparent }
  const answer = await courier.ask(command, request, { signal, againAfter: Infinity })
  if (answer.status === "failed") throw failureOf(command, answer).error
}

export function remote(command: unknown, given?: unknown): ActionValue {
  if (!(command instanceof CommandValue))
    return new Arguments("remote()").expected("command", "made by command()", command)
  const { name, service, errors } = command
  const args = new Arguments(`remote("${name}")`)
  const options = args.options("options", given, ["timeout", "retry", "undoRetry"])
  const timeout = args.duration("timeout", options.timeout ?? REMOTE_TIMEOUT, 1)
  const shared = { service, errors, uses: { courier: Remote }, retry: options.retry }
  // Rule 33: a pivot is never undone, and is asked until it answers.
  const asPivot = new ActionValue(
    name,
    args,
    { ...shared, run: (context: Values, step: Step) => run(command, context, step, timeout) },
    { command },
  )
  const reverse = (_: Values, step: Step): Promise<void> => undo(command, step)
  const definition = {
    ...shared,
    run: (context: Values, step: Step) => run(command, context, step, Infinity),
    undo: reverse,
    cleanup: reverse,
    undoRetry: options.undoRetry,
    timeout,
  }
  return new ActionValue(name, args, definition, { command, asPivot, undoTimeout: UNDO_TIMEOUT })
}
