import { Fragment, type VNode } from "preact"
import { useState } from "preact/hooks"
import type { RunStatus } from "../../engine/store.js"
import type { Detail, Line } from "../types.js"
import { Icon, type Look, LOOKS } from "./badge.js"
import { linkTo, type Place } from "./place.js"
import { Value } from "./value.js"
import { clockOf, dayOf, lengthOf, momentOf, numeral, visible, visibleLine } from "./words.js"

const LABELS: Readonly<Record<string, string>> = {
  begun: "Started",
  pause: "Pause",
  deadline: "Time limit",
  fired: "Time ran out",
  event: "Event came",
  received: "Event taken",
  folded: "Folded",
  rollingBack: "Rolling back",
  cancelled: "Cancelled",
  retried: "Retried",
  resolved: "Resolved",
  refused: "Refused",
}

function lookOf({ type, state, phase, detail }: Line): Look {
  if (type === "ended") return LOOKS[detail as RunStatus]
  if (state === "undone" && phase === "cleanup") return { ...LOOKS.undone, label: "Cleaned up" }
  return state ? LOOKS[state] : { label: LABELS[type] ?? type, tone: type === "refused" ? "bad" : "plain", icon: "dot" }
}

const endOf = ({ at, end, state }: Line): number =>
  end ?? (state === "running" || state === "undoing" ? Math.max(at, Date.now()) : at)

interface Scale {
  readonly start: number
  readonly length: number
}

function LineView({ line, scale }: { readonly line: Line; readonly scale: Scale }): VNode {
  const [isOpen, setOpen] = useState(false)
  const { type, at, due, step, phase, attempt = 1, event, detail, state, value } = line
  const { label, tone, icon } = lookOf(line)
  const share = (millis: number): string => `${(100 * millis) / scale.length}%`
  const cells = (
    <>
      <time dateTime={new Date(at).toJSON()}>{clockOf(at)}</time>
      <span class="state">
        <Icon name={icon} />
        {label}
      </span>
      <span class="what">
        {phase === "cleanup" && <span class="quiet">cleanup of </span>}
        {type === "rollingBack" && <span class="quiet">from </span>}
        {visible(step ?? event ?? "")}
        {attempt > 1 && <span class="quiet"> attempt&nbsp;{attempt}</span>}
        {due !== undefined && <span class="quiet"> until {momentOf(due, at)}</span>}
        {detail && type !== "ended" && <small>{visibleLine(detail)}</small>}
      </span>
      <span class="track" aria-hidden="true">
        <i style={{ left: share(at - scale.start), width: share(endOf(line) - at) }} />
      </span>
      <span class="length">
        {state && (state !== "inDoubt" || line.end !== undefined) && lengthOf(endOf(line) - at)}
      </span>
    </>
  )
  const kind = type === "event" ? "Payload" : tone === "bad" || state === "inDoubt" ? "Error" : "Output"
  return (
    <li class={tone}>
      {value ? (
        <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
          <summary class="line">{cells}</summary>
          {isOpen && <Value of={value} label={kind} />}
        </details>
      ) : (
        <div class="line">{cells}</div>
      )}
    </li>
  )
}

export function Timeline({
  of: { lines, from, total, size },
  place,
}: {
  readonly of: Detail["timeline"]
  readonly place: Place
}): VNode {
  const start = Math.min(...lines.map(({ at }) => at))
  const scale = { start, length: Math.max(1, Math.max(...lines.map(endOf)) - start) }
  const pageAt = (text: string, line: number | undefined): VNode => (
    <a
      class="button"
      href={linkTo({ ...place, from: line === undefined || line + size >= total ? undefined : String(line) })}
    >
      {text}
    </a>
  )
  return (
    <>
      {place.step && (
        <p class="hint">
          Only <code>{visible(place.step)}</code>. <a href={linkTo({ run: place.run })}>Show all steps</a>
        </p>
      )}
      {total > size && (
        <nav class="pager" aria-label="Pages of the timeline">
          <span class="quiet">
            {numeral(from + 1)}–{numeral(from + lines.length)} of {numeral(total)}
          </span>
          {pageAt("First", 0)}
          {pageAt("Earlier", Math.max(0, from - size))}
          {pageAt("Later", from + size)}
          {pageAt("Latest", undefined)}
        </nav>
      )}
      {total === 0 && <p class="empty">The log has nothing for this step.</p>}
      <ol class="timeline">
        {lines.map((line, index) => (
          <Fragment key={line.index}>
            {(index === 0 || dayOf(line.at) !== dayOf(lines[index - 1]!.at)) && <li class="day">{dayOf(line.at)}</li>}
            <LineView line={line} scale={scale} />
          </Fragment>
        ))}
      </ol>
    </>
  )
}
