import { type AnyFlow, type Policy, tx } from "../../src/index.js"
import { command, remote } from "../../src/remote/index.js"
import { isName, NAME_RULE } from "../../src/wire/messages.js"
import type { Field } from "./field.js"

const MAX_STAGES = 100
const MAX_ATTEMPTS = 1_000_000

/** What a service or a transaction says of its calls. */
interface Calls {
  readonly timeout: number | undefined
  readonly retry: Policy | undefined
}

interface Service extends Calls {
  readonly name: string
  readonly queue: string
}

export interface Transaction extends Calls {
  readonly name: string
  readonly stages: readonly Service[]
}

function readRetry(field: Field): Policy {
  const { attempts, delay, backoff, maxDelay, jitter } = field.fields(
    ["attempts", "delay", "backoff", "maxDelay", "jitter"],
    ["attempts"],
  )
  return {
    attempts: attempts?.count(1, MAX_ATTEMPTS) ?? 1,
    delay: delay?.duration(0),
    backoff: backoff?.as("a factor above 0", (text) => (+text > 0 && +text < Infinity ? +text : undefined)),
    maxDelay: maxDelay?.duration(0),
    jitter: jitter?.as("true or false", (text) => (/^(true|false)$/.test(text) ? text === "true" : undefined)),
  }
}

const readCalls = ({ timeout, retry }: Partial<Record<keyof Calls, Field>>): Calls => ({
  timeout: timeout?.duration(1),
  retry: retry && readRetry(retry),
})

function named(kind: string, section: Field | undefined): [string, Field][] {
  const entries = [...(section?.entries() ?? [])]
  for (const [name, field] of entries) if (!isName(name)) field.mistake(`the name of a ${kind} must be ${NAME_RULE}`)
  return entries
}

function readServices(section: Field | undefined): Map<string, Service> {
  const services = new Map<string, Service>()
  const owners = new Map<string, Field>()
  for (const [name, field] of named("service", section)) {
    const fields = field.fields(["queue", "description", "timeout", "retry"])
    const queue = fields.queue?.name() ?? name
    const owner = owners.get(queue)
    if (owner === undefined) owners.set(queue, field)
    else
      (fields.queue ?? field).mistake(`${field.label} has the same queue as ${owner.label}, and would get its commands`)
    services.set(name, { name, queue, ...readCalls(fields) })
  }
  return services
}

function readStages(field: Field, services: ReadonlyMap<string, Service>): Service[] {
  const stages = field.list("a stage")
  if (stages?.length === 0 || (stages?.length ?? 0) > MAX_STAGES)
    field.expected(`a list of 1 to ${MAX_STAGES} services`)
  return (stages ?? []).flatMap((stage) => {
    const name = stage.name()
    if (name === undefined) return []
    const { written } = stage
    if (services.has(name)) return services.get(name)!
    stage.mistake(
      `stage '${written}' is no service${stage.suggestion(name, services.keys()) ?? "; add it to 'services'"}`,
    )
    return []
  })
}

export function readTransactions(section: Field | undefined, serviceSection: Field | undefined): Transaction[] {
  const services = readServices(serviceSection)
  return named("transaction", section).map(([name, field]) => {
    const fields = field.fields(["stages", "description", "timeout", "retry"], ["stages"])
    return { name, stages: fields.stages ? readStages(fields.stages, services) : [], ...readCalls(fields) }
  })
}

/** No stage is a pivot, so whichever fails, those before it get their undo. */
export function flowOf({ name, stages, timeout, retry }: Transaction): AnyFlow {
  let flow = tx<object>(name)
  for (const service of stages) {
    const calls = { timeout: timeout ?? service.timeout, retry: retry ?? service.retry }
    const action = remote(command(service.name, name, { queue: service.queue }), calls)
    flow = flow.step(action, { name: service.name }) as unknown as typeof flow
  }
  return flow
}
