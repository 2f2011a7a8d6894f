import { amountOf, type StepFacts } from "../plan/nodes.js"
import { declare, nameOfClass } from "../runtime/declared.js"
import type { ActionCode, Callable, CommandRef, ErrorClass, Values } from "../runtime/model.js"
import { RUN_DEFAULTS, UNDO_DEFAULTS, UNDO_TIMEOUT } from "../runtime/policy.js"
import { Arguments, ifSet, withoutUnset } from "./arguments.js"
import { readPolicy } from "./policies.js"
import { readUses } from "./services.js"

export const ACTION_OPTIONS = ["run", "undo", "cleanup", "errors", "retry", "undoRetry", "timeout", "uses", "service"]

export function readErrors(args: Arguments, given: unknown): ErrorClass[] {
  return args.list("errors", given ?? []).map((entry, index) => {
    if (typeof entry !== "function" || entry.prototype === undefined)
      args.expected(`errors[${index}]`, "an error class", entry)
    declare(entry as ErrorClass)
    return entry as ErrorClass
  })
}

/** What sets a remote action apart (rule 33). */
export interface Remoteness {
  readonly command: CommandRef
  readonly asPivot?: ActionValue
  readonly undoTimeout?: number
}

export class ActionValue {
  /** What `.pivot()` runs in its place. */
  readonly asPivot: ActionValue
  readonly code: ActionCode
  readonly facts: StepFacts
  /** This action's `run` as it serves for another's `undo` or `cleanup`, whose retries have other defaults. */
  readonly #lent: Callable

  constructor(
    readonly name: string,
    args: Arguments,
    options: Values,
    remote?: Remoteness,
  ) {
    const run: Callable = {
      name,
      fn: args.function("run", options.run),
      uses: readUses(args, options.uses),
      retry: ifSet(options.retry, (policy) => readPolicy(args, "retry", policy, RUN_DEFAULTS)),
      timeout: ifSet(options.timeout, (timeout) => args.duration("timeout", timeout)),
    }
    this.#lent = { ...run, retry: ifSet(options.retry, (policy) => readPolicy(args, "retry", policy, UNDO_DEFAULTS)) }
    const undoRetry = ifSet(options.undoRetry, (policy) => readPolicy(args, "undoRetry", policy, UNDO_DEFAULTS))

    const reversal = (phase: "undo" | "cleanup"): Callable | undefined =>
      ifSet(options[phase], (given) => {
        if (!(given instanceof ActionValue) && typeof given !== "function")
          args.expected(phase, "a function or an action", given)
        const own =
          given instanceof ActionValue ? given.#lent : { ...run, fn: given as Callable["fn"], retry: undefined }
        return {
          ...own,
          retry: undoRetry ?? own.retry ?? UNDO_DEFAULTS,
          timeout: remote?.undoTimeout ?? own.timeout ?? run.timeout ?? UNDO_TIMEOUT,
        }
      })
    const label = (phase: "undo" | "cleanup"): string | undefined =>
      ifSet(options[phase], (given) => (given instanceof ActionValue ? given.name : phase))

    const errors = readErrors(args, options.errors)
    this.asPivot = remote?.asPivot ?? this
    this.code = { command: remote?.command, run, undo: reversal("undo"), cleanup: reversal("cleanup"), errors }
    this.facts = withoutUnset({
      kind: "step",
      name,
      pivot: false,
      errors: errors.map(nameOfClass),
      service: ifSet(options.service, (service) => args.name("service", service)),
      undo: label("undo"),
      cleanup: label("cleanup"),
      attempts: ifSet(run.retry?.attempts, amountOf),
      timeout: ifSet(run.timeout, amountOf),
    })
  }
}

export function action(name: unknown, options: unknown): ActionValue {
  const checked = new Arguments("action()").name("name", name)
  const args = new Arguments(`Action "${checked}"`)
  return new ActionValue(checked, args, args.options("options", options, ACTION_OPTIONS))
}
