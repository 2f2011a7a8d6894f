import { Arguments } from "../builder/arguments.js"
import { InvalidInput } from "../runtime/errors.js"

/** The arguments of a call to an engine or a worker that is running. A mistake there is bad input, and no bad flow. */
export class Options extends Arguments {
  override refuse(problem: string): never {
    throw new InvalidInput(`${this.call}: ${problem}.`)
  }

  time(option: string, value: unknown): number {
    const time = value instanceof Date || typeof value === "number" ? Math.ceil(+value) : NaN
    return Number.isSafeInteger(time) ? time : this.expected(option, "a Date or epoch milliseconds", value)
  }
}
