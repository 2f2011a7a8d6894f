import type { ts } from "ts-morph"
import { REMOTE_TIMEOUT } from "../../src/plan/rules.js"
import { Arguments } from "./arguments.js"
import { readAction } from "./pieces.js"
import { Action, Fields, type List, Native, Unknown, type Value } from "./values.js"

/** What `command()` gives. */
export class Command extends Fields {
  constructor(
    readonly given: List,
    site: ts.Node,
  ) {
    const known = { service: () => given.at(0), name: () => given.at(1) }
    super(new Map(Object.entries(known)), () => new Unknown(site))
  }
}

/** The facts that `remote()` gives its action, and its pivot, which is never undone and has no time-out. */
export function readRemote(given: List, site: ts.Node): Value {
  const args = new Arguments(site)
  const command = given.at(0)
  if (!(command instanceof Command))
    return new Action(site, args.miss(command, "a command"), () => undefined, args.remarks)
  const [service, name] = [command.given.at(0), command.given.at(1)]
  const elsewhere = new Native(() => new Unknown(site))
  const errors = args.options(command.given.at(2))("errors")
  const shared = { service, errors, run: new Unknown(site, "runs in another service") }
  const timeout = args.options(given.at(1))("timeout") ?? REMOTE_TIMEOUT
  const action = readAction(site, name, given.at(1), { ...shared, undo: elsewhere, cleanup: elsewhere, timeout })
  action.asPivot = readAction(site, name, given.at(1), {
    ...shared,
    undo: undefined,
    cleanup: undefined,
    timeout: undefined,
  })
  return action
}
