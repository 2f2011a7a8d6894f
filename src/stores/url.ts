import { StoreRefused } from "../engine/store.js"

/** Has no cause and does not quote the URL, since either could show a password. */
export const malformedUrl = (example: string): StoreRefused =>
  new StoreRefused(
    `The store's URL is malformed or has a bad option. Write it like ${example}, ` +
      `with any of @ : / ? # % in the password percent-encoded.`,
  )

/** In lower case. One letter is a Windows drive. */
export const schemeOf = (address: string): string | undefined =>
  /^([a-z][a-z\d+.-]+):/i.exec(address.trim())?.[1]?.toLowerCase()

/** Gives the URL with its scheme in lower case, or nothing if it is not safe to hand to a driver. */
export function checkedUrl(url: string, schemes: readonly string[]): string | undefined {
  const scheme = schemeOf(url)
  if (scheme === undefined || !schemes.includes(scheme)) return undefined
  const rest = url.trim().slice(scheme.length)
  const afterHost = /^:\/\/[^/?#]*(.*)$/.exec(rest)?.[1]
  // A late @ means that part of a password would pass for a host or a database, which errors name.
  if (afterHost === undefined || /^[^?]*@|[?&][^=&]*@|#/.test(afterHost)) return undefined
  return scheme + rest
}
