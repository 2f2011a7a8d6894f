import { createHash, timingSafeEqual } from "node:crypto"
import { Problem } from "./problem.js"
import type { Settings } from "./settings.js"

/** Who may ask. With none set, only other origins are refused. */
export type Guard = Partial<Pick<Settings, "hosts" | "origins" | "token">>

const hostOf = (request: Request): string => (request.headers.get("host") ?? new URL(request.url).host).toLowerCase()

/** A page whose own name is made to point here counts as the same origin, but still sends that name. */
export function checkHost(request: Request, { hosts }: Guard): void {
  if (hosts === undefined || hosts.includes(hostOf(request).replace(/:\d*$/, ""))) return
  throw new Problem(403, "This server does not answer to the name in the Host header.")
}

/** The request's origin, if it is one of `origins`. */
export const allowedOrigin = ({ headers }: Request, { origins }: Guard): string | undefined =>
  origins?.find((origin) => origin === headers.get("origin"))

/** A browser sends one of these two headers with every POST, and a page can forge neither. */
function isFromAnotherOrigin(request: Request): boolean {
  const site = request.headers.get("sec-fetch-site")
  if (site !== null) return site !== "same-origin" && site !== "none"
  const origin = request.headers.get("origin")
  return origin !== null && URL.parse(origin)?.host !== hostOf(request)
}

/** Reads pass, since a browser keeps the answer from the page. */
export function checkOrigin(request: Request, settings: Guard): void {
  if (request.method === "GET" || request.method === "HEAD") return
  if (allowedOrigin(request, settings) !== undefined || !isFromAnotherOrigin(request)) return
  throw new Problem(403, "A page of another origin may not do this.")
}

/** Of equal length, whatever the tokens are. */
const digestOf = (token: string): Buffer => createHash("sha256").update(token).digest()

export function checkToken({ headers }: Request, { token }: Guard): void {
  if (token === undefined) return
  const given = /^Bearer +(\S+)$/i.exec(headers.get("authorization") ?? "")?.[1] ?? ""
  if (timingSafeEqual(digestOf(given), digestOf(token))) return
  throw new Problem(401, "Send the token as `Authorization: Bearer <token>`.", {
    headers: { "www-authenticate": "Bearer" },
  })
}

export const preflightResponse = (): Response =>
  new Response(null, {
    status: 204,
    headers: {
      "access-control-allow-methods": "GET, POST",
      "access-control-allow-headers": "authorization, content-type, idempotency-key, prefer",
      "access-control-max-age": "600",
    },
  })

export function shareWith(origin: string, { headers }: Response): void {
  headers.set("access-control-allow-origin", origin)
  headers.set("access-control-expose-headers", "location, retry-after")
  headers.set("vary", "origin")
}
