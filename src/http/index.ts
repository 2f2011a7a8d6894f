import { EngineValue } from "../engine/engine.js"
import { closed } from "../engine/link.js"
import type { Engine } from "../engine/types.js"
import { InvalidInput } from "../runtime/errors.js"
import { tellSafely } from "../runtime/values.js"
import { allowedOrigin, checkHost, checkOrigin, checkToken, preflightResponse, shareWith } from "./guards.js"
import { Problem, problemOf, problemResponse } from "./problem.js"
import { Routes } from "./routes.js"
import { readSettings } from "./settings.js"
import type { FetchHandler, HandlerOptions } from "./types.js"

export type * from "./types.js"

/**
 * Starts, shows, sends to and cancels an engine's runs over HTTP. Throws `InvalidInput` for a wrong option,
 * `InvalidFlow` for a flow value that the engine lacks, and `Closed` if the engine is closed.
 */
export function createHandler(engine: Engine, options?: HandlerOptions): FetchHandler {
  if (!(engine instanceof EngineValue)) {
    throw new InvalidInput("createHandler() takes the engine that `await createEngine(...)` gives.")
  }
  const settings = readSettings(EngineValue.insidesOf(engine).registry, options)
  const routes = new Routes(engine, settings)

  async function answer(request: Request, isShared: boolean): Promise<Response> {
    checkHost(request, settings)
    checkOrigin(request, settings)
    // A browser sends no token with a preflight.
    if (isShared && request.method === "OPTIONS") return preflightResponse()
    checkToken(request, settings)
    if (settings.signal?.aborted) throw closed()
    return routes.answer(request)
  }

  function refuse(error: unknown): Response {
    const problem = problemOf(error)
    if (problem === undefined) tellSafely(settings.onError, error)
    return problemResponse(problem ?? new Problem(500, "The request failed, and the server's log says why."))
  }

  return async (request) => {
    const origin = allowedOrigin(request, settings)
    const response = await answer(request, origin !== undefined).catch(refuse)
    if (origin !== undefined) shareWith(origin, response)
    return request.method === "HEAD" ? new Response(null, response) : response
  }
}
