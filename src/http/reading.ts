import { problemWithId } from "../engine/ids.js"
import { Problem } from "./problem.js"

const JSON_TYPE = /^application\/(?:[\w.-]+\+)?json\s*(?:;|$)/i
const OTHER_CHARSET = /;\s*charset=(?!"?(?:utf-?8|us-ascii)\b)/i

const utf8 = new TextDecoder("utf-8", { fatal: true })

function checkType(headers: Headers): void {
  const type = headers.get("content-type") ?? ""
  if (!JSON_TYPE.test(type) || OTHER_CHARSET.test(type)) {
    throw new Problem(415, "Send the body as `Content-Type: application/json`, in UTF-8.")
  }
  if ((headers.get("content-encoding") ?? "identity") !== "identity") {
    throw new Problem(415, "Send the body without compression.", { headers: { "accept-encoding": "identity" } })
  }
}

async function readBytes({ headers, body }: Request, limit: number): Promise<Buffer> {
  const tooLarge = (): Problem => new Problem(413, `The body may have at most ${limit} bytes.`)
  if (Number(headers.get("content-length")) > limit) throw tooLarge()
  const chunks: Uint8Array[] = []
  let size = 0
  // The stream is never cancelled: that would close the connection before the refusal is sent.
  const reader: ReadableStreamDefaultReader<Uint8Array> | undefined = body?.getReader()
  for (;;) {
    const next = await reader?.read().catch(() => Promise.reject(new Problem(400, "The body was cut short.")))
    if (next === undefined || next.done) return Buffer.concat(chunks)
    if (size === 0 && next.value.length > 0) checkType(headers)
    if ((size += next.value.length) > limit) throw tooLarge()
    chunks.push(next.value)
  }
}

/** `undefined` if there is no body. */
export async function readBody(request: Request, limit: number): Promise<unknown> {
  const bytes = await readBytes(request, limit)
  try {
    return bytes.length === 0 ? undefined : JSON.parse(utf8.decode(bytes))
  } catch {
    // The parser's message would quote the body.
    throw new Problem(400, "The body is not JSON in UTF-8.")
  }
}

/** The header's draft standard puts the key in quotes, and most clients do not. */
export function keyOf({ headers }: Request): string | undefined {
  const given = headers.get("idempotency-key")
  if (given === null) return undefined
  const key = /^"([^"\\]*)"$/.exec(given)?.[1] ?? given
  // A header has no agreed encoding beyond ASCII, and a URL cannot name "." or "..".
  const problem = problemWithId(key) ?? (/[^ -~]|^\.\.?$/.test(key) ? 'must be ASCII, and not "." or ".."' : undefined)
  if (problem !== undefined) throw new Problem(400, `Idempotency-Key ${problem}.`)
  return key
}

/** In milliseconds. RFC 7240 has a server ignore a preference that it cannot read. */
export function waitOf({ headers }: Request): number {
  const seconds = /(?:^|,)\s*wait\s*=\s*"?(\d+(?:\.\d+)?)"?\s*(?:[,;]|$)/i.exec(headers.get("prefer") ?? "")?.[1]
  return Number(seconds ?? 0) * 1000
}

/** The decoded segments after `basePath`, or none if the path lies elsewhere. */
export function segmentsOf({ url }: Request, basePath: string): string[] {
  const { pathname } = new URL(url)
  if (!pathname.startsWith(`${basePath}/`)) return []
  try {
    return pathname
      .slice(basePath.length + 1)
      .split("/")
      .map(decodeURIComponent)
  } catch {
    throw new Problem(400, "The path has a malformed percent-encoding.")
  }
}
