import type { ComponentChildren, VNode } from "preact"
import { useEffect, useRef } from "preact/hooks"
import { hasToken, keepToken, type Live, type Trouble } from "./api.js"
import { Icon } from "./badge.js"
import { clockOf, visible } from "./words.js"

function SignIn({ onToken }: { readonly onToken: () => void }): VNode {
  const field = useRef<HTMLInputElement>(null)
  useEffect(() => field.current!.focus(), [])
  function submit(event: Event): void {
    event.preventDefault()
    keepToken(field.current!.value.trim())
    onToken()
  }
  return (
    <form class="card sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <label>
        Token
        <input ref={field} type="password" required pattern="\s*[!-~]+\s*" autocomplete="current-password" />
      </label>
      <p class="quiet">
        It is the value of <code>TXGEN_UI_TOKEN</code> where <code>txgen ui</code> runs.
      </p>
      {hasToken() && (
        <p class="mistake" role="alert">
          That is not the token.
        </p>
      )}
      <button class="primary">Sign in</button>
    </form>
  )
}

const OUTAGES: Readonly<Record<number, string>> = {
  0: "The dashboard's server is out of reach.",
  503: "The store is out of reach.",
  504: "The server or the store is out of reach.",
}

function Notice({
  trouble: { status, message },
  at,
}: {
  readonly trouble: Trouble
  readonly at: number | undefined
}): VNode {
  const title = OUTAGES[status] ?? "This cannot be shown."
  return (
    <div class="notice" role="alert">
      <Icon name="alert" />
      <p>
        <strong>{title}</strong> <span>{visible(message).replace(/[^.?]$/, "$&.")}</span>{" "}
        {at !== undefined && `What you see is from ${clockOf(at)}. `}
        {(status === 0 || status >= 500) && "Trying again…"}
      </p>
    </div>
  )
}

interface Props {
  readonly title: string
  readonly live: Live<{ readonly store: string }>
  readonly children: ComponentChildren
}

/** What every view has round it: which store this is, and whether what it shows is current. */
export function Frame({ title, live: { data, at, trouble, refresh }, children }: Props): VNode {
  useEffect(() => void (document.title = `${title} · txgen`), [title])
  const isLocked = trouble?.status === 401
  const isAway = trouble !== undefined && trouble.status !== 404 && !isLocked
  return (
    <>
      <div class="top">
        <header>
          <a class="brand" href="#">
            <Icon name="swap" />
            txgen
          </a>
          <span class="store">{data && visible(data.store)}</span>
          {(isAway || data) && !isLocked && (
            <span class={`pulse ${isAway ? "bad" : "good"}`}>{isAway ? "Not live" : "Live"}</span>
          )}
        </header>
        {isAway && <Notice trouble={trouble} at={at} />}
      </div>
      <main class={isAway ? "stale" : undefined}>
        {isLocked ? <SignIn onToken={refresh} /> : data || trouble ? children : <p class="empty">Loading…</p>}
      </main>
    </>
  )
}
