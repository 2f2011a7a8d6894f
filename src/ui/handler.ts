import { Desk, type Receipt } from "../engine/desk.js"
import { inspect } from "../engine/inspect.js"
import type { Link } from "../engine/link.js"
import { cancelRun } from "../engine/operator.js"
import { checkHost, checkOrigin, checkToken, type Guard } from "../http/guards.js"
import { jsonResponse, Problem, problemOf, problemResponse } from "../http/problem.js"
import { keyOf, readBody } from "../http/reading.js"
import { DEFAULT_BODY_LIMIT } from "../http/settings.js"
import type { FetchHandler } from "../http/types.js"
import { isValues, type Values } from "../runtime/model.js"
import { withoutPasswords } from "../runtime/passwords.js"
import { detailOf } from "./detail.js"
import { documentResponse } from "./document.js"
import { listingOf } from "./listing.js"

export interface DashboardOptions {
  readonly guard: Guard
  /** What the page calls the store. */
  readonly storeName: string
  /** Whether an error of the link says that the store is out of reach. The page then shows its message. */
  isOutage(error: unknown): boolean
  /** Told of the error behind each 500. */
  onError(error: unknown): void
}

type Route = (params: URLSearchParams, request: Request) => Promise<Response>

/** Serves the page and what it asks for. A run's id goes in the query, since a path cannot hold "." or "..". */
export function createDashboard(link: Link, options: DashboardOptions): FetchHandler {
  const { guard, storeName: store } = options
  const desk = new Desk(link)

  const deed =
    (act: (id: string, body: Values, request: Request) => Promise<Receipt>): Route =>
    async (params, request) => {
      const body = await readBody(request, DEFAULT_BODY_LIMIT)
      // A form of another site cannot send JSON, which is a second bar behind the check of the origin.
      if (!isValues(body)) throw new Problem(400, "The body must be a JSON object.")
      return jsonResponse(200, { result: await act(params.get("run") ?? "", body, request) })
    }

  const routes: Record<string, Route> = {
    "GET /api/runs": async (params) => jsonResponse(200, { ...(await listingOf(link, params)), store }),
    "GET /api/run": async (params) => {
      const detail = await detailOf(link, desk, params)
      return detail
        ? jsonResponse(200, { ...detail, store })
        : new Response(null, { status: 204, headers: { "cache-control": "no-store" } })
    },
    "GET /api/export": async (params) =>
      jsonResponse(200, inspect(await desk.read(params.get("run") ?? ""), await link.engines())),
    "POST /api/send": deed((id, { event, payload }, request) => {
      if (typeof event !== "string" || event === "") throw new Problem(422, "The event needs a name.")
      return desk.send(id, { name: event, parse: undefined }, payload, keyOf(request))
    }),
    "POST /api/cancel": deed((id) => cancelRun(desk, id)),
    "POST /api/retry": deed((id) => desk.retry(id)),
    "POST /api/resolve": deed((id, { step, as, output }) => desk.resolve(id, step, { as, output })),
  }

  async function answer(request: Request): Promise<Response> {
    checkHost(request, guard)
    checkOrigin(request, guard)
    const { pathname, searchParams } = new URL(request.url)
    const name = `${request.method === "HEAD" ? "GET" : request.method} ${pathname}`
    // The page is what asks for the token.
    if (name === "GET /") return documentResponse()
    checkToken(request, guard)
    const route = routes[name]
    if (route === undefined) throw new Problem(404, "There is no such route.")
    return route(searchParams, request)
  }

  function refuse(error: unknown): Response {
    const problem = options.isOutage(error)
      ? new Problem(503, withoutPasswords((error as Error).message))
      : problemOf(error)
    if (problem === undefined) options.onError(error)
    return problemResponse(problem ?? new Problem(500, "The request failed, and the output of `txgen ui` says why."))
  }

  return async (request) => {
    const response = await answer(request).catch(refuse)
    response.headers.set("cross-origin-resource-policy", "same-origin")
    return response
  }
}
