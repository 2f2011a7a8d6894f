import { Arguments, ifSet } from "../builder/arguments.js"

/** The options of `cluster`. */
export interface ClusterOptions<ClientOnly extends boolean = boolean> {
  /** The name or address at which the other processes reach this one. Default: `127.0.0.1`. */
  readonly host?: string | undefined
  /** Default: any free port. The others learn it from the store. */
  readonly port?: number | undefined
  /** The address to listen on, if it is not `host`, as in a container. */
  readonly listen?: string | undefined
  /** This runner's share of the runs, against the weights of the others. Default: 1. */
  readonly weight?: number | undefined
  /** Starts, signals and awaits runs, but executes none and opens no port. */
  readonly clientOnly?: ClientOnly | undefined
}

export interface Runner {
  readonly host: string
  readonly port: number
  readonly listen: string
  readonly weight: number
}

const MAX_PORT = 65_535
const MAX_WEIGHT = 100
/** Effect Cluster writes a runner's address into its SQL as it is. */
const HOST = /^[\w.:-]+$/
const ANYWHERE = /^[0.:]+$/

/** Gives nothing for a client. */
export function runnerOf(given: unknown): Runner | undefined {
  const args: Arguments = new Arguments("cluster()")
  const options = args.options("options", given, ["host", "port", "listen", "weight", "clientOnly"])
  const clientOnly = args.flag("clientOnly", options.clientOnly)
  const hostOf = (option: "host" | "listen"): string | undefined =>
    ifSet(options[option], (value) =>
      typeof value === "string" && HOST.test(value)
        ? value
        : args.refuse(`\`${option}\` must be a host name or an IP address, with no scheme or port`),
    )
  const host = hostOf("host") ?? "127.0.0.1"
  if (ANYWHERE.test(host))
    args.refuse(`\`host\` must be an address that others can reach. Give "${host}" as \`listen\``)
  if (host.split(":").length === 2) args.refuse("`host` must have no port. Give that as `port`")
  const port = args.count("port", options.port ?? 0, 0)
  if (port > MAX_PORT) args.expected("port", `at most ${MAX_PORT}`, port)
  const weight = args.count("weight", options.weight ?? 1, 1)
  if (weight > MAX_WEIGHT) args.expected("weight", `at most ${MAX_WEIGHT}`, weight)
  const listen = hostOf("listen") ?? host
  return clientOnly ? undefined : { host, port, listen, weight }
}
