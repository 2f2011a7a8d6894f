import type { ComponentChildren, VNode } from "preact"
import { useEffect, useRef, useState } from "preact/hooks"
import type { Receipt } from "../../engine/desk.js"
import type { Detail } from "../types.js"
import { Advice } from "./advice.js"
import { ask, type Trouble, useLive } from "./api.js"
import { Badge } from "./badge.js"
import { Diagram } from "./diagram.js"
import { type Deed, DeedDialog } from "./dialog.js"
import { Frame } from "./frame.js"
import type { Place } from "./place.js"
import { Timeline } from "./timeline.js"
import { Value } from "./value.js"
import { ageOf, clockOf, dayOf, visible } from "./words.js"

const MESSAGES = { send: "event", cancel: "cancellation", retry: "retry", resolve: "resolution" }

async function download(id: string): Promise<void> {
  const text = JSON.stringify(await ask("export", { run: id }), undefined, 2)
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }))
  Object.assign(document.createElement("a"), { href, download: `${id}.json` }).click()
  URL.revokeObjectURL(href)
}

const Card = ({ title, children }: { readonly title: string; readonly children: ComponentChildren }): VNode => (
  <section class="card" aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
)

function Run({
  run,
  place,
  refresh,
}: {
  readonly run: Detail
  readonly place: Place
  readonly refresh: () => void
}): VNode {
  const [deed, setDeed] = useState<Deed>()
  const [news, setNews] = useState("")
  const heading = useRef<HTMLHeadingElement>(null)
  useEffect(() => heading.current!.focus(), [])
  const began = Date.parse(run.createdAt)

  function close(receipt: Receipt | undefined): void {
    setDeed(undefined)
    if (receipt === undefined) return
    const message = MESSAGES[deed!.verb]
    setNews(receipt === "taken" ? `The run took the ${message}.` : `The ${message} is stored for an engine to read.`)
    // The button that had the focus may be about to go.
    heading.current!.focus()
    refresh()
  }

  return (
    <>
      <div class="heading">
        <div class="about">
          <div class="titled">
            <h1 ref={heading} tabIndex={-1} class="id">
              {visible(run.id)}
            </h1>
            <span role="status" aria-label="Status">
              <Badge of={run.status} />
            </span>
          </div>
          <p class="quiet">
            {visible(run.title)} · started {dayOf(began)}, {clockOf(began)} · status changed {ageOf(run.updatedAt)}
            {run.rollingBack && " · rolling back"}
          </p>
        </div>
        <div class="buttons">
          {run.status === "stuck" && (
            <button class="primary" onClick={() => setDeed({ verb: "retry" })}>
              Retry…
            </button>
          )}
          {run.status !== "committed" && run.status !== "rolledBack" && (
            <button
              class={run.waitingFor === undefined ? undefined : "primary"}
              onClick={() => setDeed({ verb: "send" })}
            >
              Send event…
            </button>
          )}
          {run.canCancel && <button onClick={() => setDeed({ verb: "cancel" })}>Cancel run…</button>}
          <button onClick={() => void download(run.id).catch(({ message }: Trouble) => setNews(message))}>
            Download
          </button>
        </div>
      </div>
      <p class="news" role="status">
        {news}
      </p>
      <Advice run={run} onDeed={setDeed} />
      <div class="columns">
        <Card title="Diagram">
          <div class="diagram">
            <Diagram of={run.diagram} place={place} />
          </div>
        </Card>
        <div class="stack">
          <Card title="Timeline">
            <Timeline of={run.timeline} place={place} />
          </Card>
          <div class="values">
            <Card title="Input">
              {run.input ? (
                <Value of={run.input} label="Input" />
              ) : (
                <p class="empty">None, or none that its schema has read.</p>
              )}
            </Card>
            {run.result && (
              <Card title={run.status === "committed" ? "Output" : "Error"}>
                <Value of={run.result} label="Result" />
              </Card>
            )}
          </div>
        </div>
      </div>
      {deed && <DeedDialog run={run} deed={deed} onClose={close} />}
    </>
  )
}

/** `back` is the link to the list as it was left. */
export function RunView({ place, back }: { readonly place: Place; readonly back: string }): VNode {
  const live = useLive<Detail>("run", place)
  const { data, trouble } = live
  return (
    <Frame title={visible(place.run!)} live={live}>
      <a class="crumb" href={back}>
        ← Runs
      </a>
      {trouble?.status === 404 ? (
        <p class="card empty" role="alert">
          {visible(trouble.message)} It may have been pruned.
        </p>
      ) : (
        data && <Run run={data} place={place} refresh={live.refresh} />
      )}
    </Frame>
  )
}
