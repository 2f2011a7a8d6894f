import { useEffect, useRef, useState } from "preact/hooks"

const POLL = 1_000
/** A slow answer is asked for less often, so that one open page cannot keep a store busy. */
const REST_PER_WORK = 4
const MAX_REST = 10_000
const PATIENCE = 15_000

/** A request came to nothing. `status` is 0 if the server cannot be reached. */
export class Trouble extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message)
  }
}

export type Params = Readonly<Record<string, string | undefined>>

export const queryOf = (params: Params): string =>
  new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => Boolean(pair[1]))).toString()

/** The token lasts as long as the tab, and is never in a URL. A cookie would also go to the host's other ports. */
export const keepToken = (token: string): void => sessionStorage.setItem("token", token)

export const hasToken = (): boolean => sessionStorage.getItem("token") !== null

interface Asking {
  /** Makes it a POST. */
  readonly body?: object
  readonly key?: string | undefined
  readonly signal?: AbortSignal
}

/** Gives nothing for an empty answer. Rejects with `Trouble`. */
export async function ask<Answer>(
  route: string,
  params: Params,
  { body, key, signal }: Asking = {},
): Promise<Answer | undefined> {
  const unanswered = ({ name }: Error): never => {
    throw name === "TimeoutError"
      ? new Trouble(504, `No answer came in ${PATIENCE / 1000} seconds.`)
      : new Trouble(0, "Is txgen ui still running?")
  }
  const response = await fetch(`api/${route}?${queryOf(params)}`, {
    method: body ? "POST" : "GET",
    headers: {
      ...(hasToken() && { authorization: `Bearer ${sessionStorage.getItem("token")}` }),
      ...(body && { "content-type": "application/json" }),
      ...(key && { "idempotency-key": key }),
    },
    body: body ? JSON.stringify(body) : null,
    signal: AbortSignal.any([AbortSignal.timeout(PATIENCE), ...(signal ? [signal] : [])]),
  }).catch(unanswered)
  if (response.status === 204) return undefined
  const answer: unknown = await response.json().catch(unanswered)
  if (!response.ok) throw new Trouble(response.status, (answer as { detail: string }).detail)
  return answer as Answer
}

export interface Live<Data> {
  /** The last answer, which stays through trouble and while new parameters are on their way. */
  readonly data?: Data | undefined
  /** When the server last vouched for it. */
  readonly at?: number
  readonly trouble?: Trouble | undefined
  readonly refresh: () => void
}

/** Asks again and again while the tab is in sight. */
export function useLive<Data extends { readonly store: string; readonly stamp?: string }>(
  route: string,
  params: Params,
): Live<Data> {
  const [state, setState] = useState<Omit<Live<Data>, "refresh">>({})
  const wake = useRef(() => {})
  const refresh = (): void => wake.current()

  useEffect(() => {
    const left = new AbortController()
    const { signal } = left
    async function follow(): Promise<void> {
      let seen: string | undefined
      while (!signal.aborted) {
        const began = performance.now()
        const woken = new Promise<void>((resolve) => (wake.current = resolve))
        const answer = await ask<Data>(route, { ...params, seen }, { signal }).catch((trouble: Trouble) => trouble)
        if (signal.aborted) return
        if (answer instanceof Trouble) setState((last) => ({ ...last, trouble: answer }))
        else {
          seen = answer?.stamp ?? seen
          setState((last) => ({ data: answer ?? last.data, at: Date.now() }))
        }
        const work = answer instanceof Trouble ? 0 : performance.now() - began
        const rest = Math.min(POLL + REST_PER_WORK * work, MAX_REST)
        const isAsleep = document.hidden || (answer instanceof Trouble && answer.status === 401)
        await (isAsleep ? woken : Promise.race([woken, new Promise((resolve) => setTimeout(resolve, rest))]))
      }
    }
    document.addEventListener("visibilitychange", refresh, { signal })
    void follow()
    return () => left.abort()
  }, [route, queryOf(params)])

  return { ...state, refresh }
}
