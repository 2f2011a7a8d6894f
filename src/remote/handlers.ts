import * as Context from "effect/Context"
import type { Arguments } from "../builder/arguments.js"
import { nameOfService } from "../runtime/services.js"
import { HandlerValue } from "./command.js"

/** Those of one service, by command. */
export type Handlers = ReadonlyMap<string, HandlerValue>

/** Gives the handlers by service. */
export function readHandlers(args: Arguments, given: unknown): ReadonlyMap<string, Handlers> {
  const services = new Map<string, Map<string, HandlerValue>>()
  for (const [index, handler] of args.list("handlers", given).entries()) {
    if (!(handler instanceof HandlerValue))
      return args.expected(`handlers[${index}]`, "made by a command's .handle()", handler)
    const { service, name, queue } = handler.command
    const handlers = services.get(service) ?? new Map<string, HandlerValue>()
    if (handlers.has(name)) args.refuse(`two handlers are for "${name}" of "${service}"`)
    if ([...handlers.values()].some(({ command }) => command.queue !== queue))
      args.refuse(`the commands of "${service}" name different queues`)
    services.set(service, handlers.set(name, handler))
  }
  return services
}

export const allHandlers = (services: ReadonlyMap<string, Handlers>): HandlerValue[] =>
  [...services.values()].flatMap((handlers) => [...handlers.values()])

/** Refuses a handler that `uses` a service which `context` lacks. `option` is where the user would give it. */
export function checkServices(
  args: Arguments,
  handlers: readonly HandlerValue[],
  option: "layer" | "context",
  context: Context.Context<never>,
): void {
  for (const { uses, command } of handlers) {
    const missing = uses.find(([, key]) => Context.getOption(context, key)._tag === "None")
    if (missing !== undefined)
      args.refuse(`"${command.name}" uses ${nameOfService(missing[1])}, which \`${option}\` does not give`)
  }
}
