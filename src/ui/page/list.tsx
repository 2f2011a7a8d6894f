import type { VNode } from "preact"
import { useEffect, useRef } from "preact/hooks"
import type { RunStatus } from "../../engine/store.js"
import type { Listing, Row } from "../types.js"
import { useLive } from "./api.js"
import { Badge, Icon, LOOKS } from "./badge.js"
import { Frame } from "./frame.js"
import { linkTo, type Place, shiftTo } from "./place.js"
import { ageOf, numeral, visible, visibleLine } from "./words.js"

const STATUSES: readonly RunStatus[] = ["stuck", "retrying", "running", "waiting", "committed", "rolledBack"]

function Statuses({ place, counts }: { readonly place: Place; readonly counts: Listing["counts"] | undefined }): VNode {
  function countOf(status: RunStatus): VNode | false {
    const count = status === "stuck" || status === "retrying" ? (counts?.[status] ?? 0) : 0
    return count > 0 && <span class="count">{count === counts!.most ? `${count - 1}+` : count}</span>
  }
  return (
    <nav class="tabs" aria-label="Status">
      {[undefined, ...STATUSES].map((status) => (
        <a
          href={linkTo({ ...place, status, after: undefined })}
          class={status && LOOKS[status].tone}
          aria-current={status === place.status ? "true" : undefined}
        >
          {status && <Icon name={LOOKS[status].icon} />}
          {status ? LOOKS[status].label : "All"} {status && countOf(status)}
        </a>
      ))}
    </nav>
  )
}

function Filters({ place, flows }: { readonly place: Place; readonly flows: readonly string[] }): VNode {
  const search = useRef<HTMLInputElement>(null)
  useEffect(() => {
    function focusSearch(event: KeyboardEvent): void {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return
      event.preventDefault()
      search.current!.select()
    }
    addEventListener("keydown", focusSearch)
    return () => removeEventListener("keydown", focusSearch)
  }, [])
  const typedInto = (key: keyof Place) => (event: Event) =>
    shiftTo({ ...place, [key]: (event.target as HTMLInputElement).value, after: undefined })
  return (
    <div class="filters" role="search">
      <div class="search">
        <input
          ref={search}
          type="search"
          aria-label="Search by id"
          placeholder="Search by id"
          spellcheck={false}
          value={place.search ?? ""}
          onInput={typedInto("search")}
        />
        <kbd aria-hidden="true">/</kbd>
      </div>
      <input
        aria-label="Flow"
        placeholder="Any flow"
        list="flows"
        spellcheck={false}
        value={place.flow ?? ""}
        onInput={typedInto("flow")}
      />
      <datalist id="flows">
        {flows.map((flow) => (
          <option key={flow} value={flow} />
        ))}
      </datalist>
    </div>
  )
}

const RowView = ({ run }: { readonly run: Row }): VNode => (
  <tr class={run.status === "stuck" || run.status === "retrying" ? `urgent ${LOOKS[run.status].tone}` : undefined}>
    <td>
      <Badge of={run.status} />
    </td>
    <td class="id">
      <a href={linkTo({ run: run.id })}>{visible(run.id)}</a>
    </td>
    <td>{visible(run.title)}</td>
    <td class="note">{visibleLine(run.notes.join(" · "))}</td>
    <td class="age">
      <time dateTime={run.createdAt}>{ageOf(run.createdAt)}</time>
    </td>
  </tr>
)

function Runs({ place, listing }: { readonly place: Place; readonly listing: Listing }): VNode {
  const { rows, next, searchedOnly } = listing
  return (
    <>
      {searchedOnly !== undefined && (
        <p class="hint">
          Only the first {numeral(searchedOnly)} ids that start this way were searched. Type more of the id.
        </p>
      )}
      {rows.length > 0 ? (
        <table>
          <thead>
            <tr>
              {["Status", "Run", "Flow", "Note", "Started"].map((name) => (
                <th scope="col">{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((run) => (
              <RowView key={run.id} run={run} />
            ))}
          </tbody>
        </table>
      ) : (
        <p class="empty">
          {linkTo(place) === "#" ? "The store has no runs yet." : "No run matches. "}
          {(place.status || place.flow) && (
            <a href={linkTo({ search: place.search })}>Look in all statuses and flows</a>
          )}
        </p>
      )}
      {(place.after || next) && (
        <nav class="pager" aria-label="Pages" onClick={() => scrollTo(0, 0)}>
          {place.after && (
            <a class="button" href={linkTo({ ...place, after: undefined })}>
              First page
            </a>
          )}
          {next && (
            <a class="button" href={linkTo({ ...place, after: next })}>
              Next page
            </a>
          )}
        </nav>
      )}
    </>
  )
}

export function ListView({ place }: { readonly place: Place }): VNode {
  const live = useLive<Listing>("runs", { ...place, search: place.search?.trim() })
  const { data } = live
  return (
    <Frame title="Runs" live={live}>
      <div class="heading">
        <h1>Runs</h1>
        {data && (
          <p class="quiet">
            {data.engines === 0
              ? "No engine is live"
              : data.engines === 1
                ? "1 live engine"
                : `${data.engines} live engines`}
          </p>
        )}
        <Filters place={place} flows={data?.flows ?? []} />
      </div>
      <div class="card">
        <Statuses place={place} counts={data?.counts} />
        {data && <Runs place={place} listing={data} />}
      </div>
    </Frame>
  )
}
