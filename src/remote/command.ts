import { readErrors } from "../builder/action.js"
import { Arguments, ifSet } from "../builder/arguments.js"
import { readUses } from "../builder/services.js"
import { problemWithNames } from "../runtime/declared.js"
import type { Callable, ErrorClass, Values } from "../runtime/model.js"
import type { Parser } from "../runtime/schema.js"
import { isName, NAME_RULE } from "../wire/messages.js"
import type { ServiceRef } from "../wire/transport.js"

type Fn = (context: Values, step: unknown) => unknown

/** A command as JavaScript sees it. Its types are in `types.ts`. */
export class CommandValue implements ServiceRef {
  readonly service: string
  readonly queue: string
  readonly name: string
  readonly input: Parser | undefined
  readonly output: Parser | undefined
  readonly errors: readonly ErrorClass[]

  constructor(service: unknown, name: unknown, given: unknown) {
    const named = (args: Arguments, option: string, value: unknown): string =>
      isName(value) ? value : args.expected(option, NAME_RULE, value)
    this.service = named(new Arguments("command()"), "service", service)
    this.name = named(new Arguments("command()"), "name", name)
    const args = new Arguments(`Command "${this.name}"`)
    const options = args.options("options", given, ["input", "output", "errors", "queue"])
    this.queue = named(args, "queue", options.queue ?? service)
    this.input = ifSet(options.input, (schema) => args.schema("input", schema))
    this.output = ifSet(options.output, (schema) => args.schema("output", schema))
    this.errors = readErrors(args, options.errors)
    const problem = problemWithNames()
    if (problem !== undefined) args.refuse(problem)
  }

  handle(given: unknown): HandlerValue {
    return new HandlerValue(this, given)
  }
}

export class HandlerValue {
  readonly run: Fn
  readonly undo: Fn | undefined
  readonly cleanup: Fn | undefined
  readonly uses: Callable["uses"]
  readonly transactional: boolean

  constructor(
    readonly command: CommandValue,
    given: unknown,
  ) {
    const args = new Arguments(`Command "${command.name}", .handle()`)
    const options = args.options("options", given, ["run", "undo", "cleanup", "uses", "transactional"])
    this.run = args.function("run", options.run)
    this.undo = ifSet(options.undo, (undo) => args.function("undo", undo))
    this.cleanup = ifSet(options.cleanup, (cleanup) => args.function("cleanup", cleanup))
    this.uses = readUses(args, options.uses)
    this.transactional = args.flag("transactional", options.transactional)
    if (this.transactional && this.uses.some(([property]) => property === "db"))
      args.refuse("`uses.db` would hide step.db. Rename it")
  }
}
