import { ifSet } from "../builder/arguments.js"
import { Options } from "../engine/options.js"
import type { Registry } from "../engine/registry.js"
import { messageOf } from "../runtime/explain.js"
import { withoutPasswords } from "../runtime/passwords.js"
import type { HandlerOptions } from "./types.js"

const OPTIONS = "token basePath flows origins hosts bodyLimit maxWait context signal onError".split(" ")
export const DEFAULT_BODY_LIMIT = 2 ** 20
const DEFAULT_MAX_WAIT = 60_000
const LONGEST_WAIT = 86_400_000

export interface Settings extends Pick<HandlerOptions, "context" | "signal" | "onError" | "origins" | "hosts"> {
  readonly token: string | undefined
  /** As a URL spells it, with no slash at the end. */
  readonly basePath: string
  readonly flows: ReadonlySet<string> | undefined
  readonly bodyLimit: number
  readonly maxWait: number
}

/** Whether a header can carry it. */
export const isToken = (token: unknown): token is string => typeof token === "string" && /^[!-~]+$/.test(token)

const logError = (error: unknown): void =>
  console.error(`txgen could not answer a request: ${withoutPasswords(messageOf(error))}`)

export function readSettings(registry: Registry, given: unknown): Settings {
  const args: Options = new Options("createHandler()")
  const options = args.options("options", given, OPTIONS)
  const { token, signal, basePath = "" } = options
  if ("token" in options && !isToken(token)) {
    args.refuse("`token` must be a string of ASCII characters with no space. To ask for none, leave it out")
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) args.expected("signal", "an AbortSignal", signal)
  if (typeof basePath !== "string" || !/^(\/[^/?#\\]+)*\/?$/.test(basePath)) {
    args.expected("basePath", 'a path such as "/api/sagas"', basePath)
  }

  function nameOf(flow: unknown): string {
    if (typeof flow !== "string") return registry.of(flow).flow
    return registry.newest(flow)?.flow ?? args.refuse(`\`flows\` has "${flow}", which the engine lacks`)
  }

  function originOf(origin: unknown): string {
    const url = URL.parse(String(origin))
    if (url !== null && url.href === `${url.origin}/`) return url.origin
    return args.refuse('each of `origins` must be a scheme and a host, such as "https://shop.example"')
  }

  return {
    token: token as string | undefined,
    basePath: new URL(basePath, "http://localhost").pathname.replace(/\/$/, ""),
    flows: ifSet(options.flows, (flows) => new Set(args.list("flows", flows).map(nameOf))),
    origins: ifSet(options.origins, (origins) => args.list("origins", origins).map(originOf)),
    hosts: ifSet(options.hosts, (hosts) =>
      args.list("hosts", hosts).map((host) => args.name("hosts", host).toLowerCase()),
    ),
    bodyLimit: args.count("bodyLimit", options.bodyLimit ?? DEFAULT_BODY_LIMIT, 1),
    maxWait: Math.min(args.duration("maxWait", options.maxWait ?? DEFAULT_MAX_WAIT), LONGEST_WAIT),
    context: ifSet(options.context, (pick) => args.function("context", pick)),
    signal,
    onError: args.function("onError", options.onError ?? logError),
  }
}
