import { encodeGiven, tooLateToCancel, unknownRun } from "../engine/desk.js"
import { EngineValue } from "../engine/engine.js"
import type { Registered } from "../engine/registry.js"
import type { RunRecord } from "../engine/store.js"
import { mayWaitFor } from "../plan/waits.js"
import { Closed, InvalidInput } from "../runtime/errors.js"
import type { Handle } from "../runtime/handle.js"
import { currentTraceparent } from "../runtime/telemetry/spans.js"
import { jsonResponse, Problem } from "./problem.js"
import { keyOf, readBody, segmentsOf, waitOf } from "./reading.js"
import { bodyOf, hasOutcome } from "./run-body.js"
import type { Settings } from "./settings.js"
import type { RunBody } from "./types.js"
import { Waits } from "./waits.js"

const ROUTES = "POST /flows/:name, GET /runs/:id, POST /runs/:id/events/:name and POST /runs/:id/cancel"

/** The run that a request is about, as it was last seen. */
type Subject = Pick<RunRecord, "id" | "flow" | "status"> & { readonly handle?: Handle }

interface Route {
  readonly methods: readonly string[]
  act(): Promise<Subject>
}

/** The engine would store a run for a bad input, and roll it back. That would use up the caller's key. */
async function refusalOfInput({ flow, program }: Registered, input: unknown): Promise<InvalidInput | undefined> {
  encodeGiven(`The input of flow "${flow}"`, input)
  const parsed = await program.entry.read(input)
  return parsed instanceof InvalidInput ? parsed : undefined
}

/** What each route does, for a request that has passed the guards. */
export class Routes {
  readonly #waits: Waits

  constructor(
    private readonly engine: EngineValue,
    private readonly settings: Settings,
  ) {
    this.#waits = new Waits(() => this.#insides.desk, settings.signal)
  }

  /** Throws `Closed`. */
  get #insides(): ReturnType<typeof EngineValue.insidesOf> {
    return EngineValue.insidesOf(this.engine)
  }

  async answer(request: Request): Promise<Response> {
    const route = this.#routeOf(request)
    if (route === undefined) throw new Problem(404, `There is no such route. The routes are ${ROUTES}.`)
    if (!route.methods.includes(request.method)) {
      const allow = route.methods.join(", ")
      throw new Problem(405, `This route takes ${allow}.`, { headers: { allow } })
    }
    const run = await route.act()
    const body = await this.#bodyOf(run, request)
    if (request.method !== "POST" || hasOutcome(body.status)) return jsonResponse(200, body)
    return jsonResponse(202, body, { location: `${this.settings.basePath}/runs/${encodeURIComponent(run.id)}` })
  }

  #routeOf(request: Request): Route | undefined {
    const segments = segmentsOf(request, this.settings.basePath)
    const [kind, name, verb, event] = segments
    const post = (act: Route["act"]): Route => ({ methods: ["POST"], act })
    if (name === undefined || segments.includes("") || segments.length > 4) return undefined
    if (kind === "flows" && verb === undefined) return post(() => this.#start(request, name))
    if (kind !== "runs") return undefined
    if (verb === undefined) return { methods: ["GET", "HEAD"], act: () => this.#find(name) }
    if (verb === "cancel" && event === undefined) return post(() => this.#cancel(name))
    return verb === "events" && event !== undefined ? post(() => this.#send(request, name, event)) : undefined
  }

  async #bodyOf({ id, flow, status, handle }: Subject, request: Request): Promise<RunBody> {
    const millis = hasOutcome(status) ? 0 : Math.min(waitOf(request), this.settings.maxWait)
    try {
      const awaited = millis > 0 ? (handle ?? (await this.engine.get(id))) : undefined
      if (awaited !== undefined) await this.#waits.until(awaited, millis, request.signal)
      return await bodyOf(await this.#insides.desk.read(id), this.settings.context)
    } catch (error) {
      // What was asked for is stored. A 503 would invite the caller to ask for it twice.
      if (error instanceof Closed && request.method === "POST" && !hasOutcome(status)) return { id, flow, status }
      throw error
    }
  }

  #isExposed(flow: string): boolean {
    return this.settings.flows?.has(flow) ?? true
  }

  async #find(id: string): Promise<RunRecord> {
    const run = await this.#insides.desk.find(id)
    if (run === undefined || !this.#isExposed(run.flow)) throw unknownRun(id)
    return run
  }

  async #start(request: Request, name: string): Promise<Subject> {
    const flow = this.#isExposed(name) ? this.#insides.registry.newest(name) : undefined
    if (flow === undefined) throw new Problem(404, `There is no flow ${JSON.stringify(name)}.`)
    const id = keyOf(request)
    const input = await readBody(request, this.settings.bodyLimit)
    const refusal = await refusalOfInput(flow, input)
    // A repeat gets its run, even if the schema has changed its mind since.
    if (refusal !== undefined && (id === undefined || !(await this.#insides.desk.find(id)))) throw refusal
    const traceparent = currentTraceparent() ?? request.headers.get("traceparent") ?? undefined
    const handle = await this.#insides.start(flow, input, { id }, traceparent).catch((error: unknown) => {
      if (!(error instanceof InvalidInput)) throw error
      throw (
        refusal ?? new Problem(409, "This Idempotency-Key has started a run of another flow, or with another input.")
      )
    })
    return { id: handle.id, flow: name, status: "running", handle }
  }

  async #send(request: Request, id: string, name: string): Promise<Subject> {
    const run = await this.#find(id)
    const flow = this.#insides.registry.find(run)
    if (flow !== undefined && !mayWaitFor(name, flow.steps)) {
      throw new Problem(404, `Flow "${run.flow}" never waits for the event ${JSON.stringify(name)}.`)
    }
    const key = keyOf(request)
    const payload = await readBody(request, this.settings.bodyLimit)
    await this.engine.send(id, { name, parse: undefined }, payload, { id: key })
    return run
  }

  async #cancel(id: string): Promise<Subject> {
    const run = await this.#find(id)
    if (await this.engine.cancel(id)) return run
    throw tooLateToCancel(id)
  }
}
