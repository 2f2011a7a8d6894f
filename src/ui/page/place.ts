import { useLayoutEffect, useState } from "preact/hooks"
import { queryOf } from "./api.js"

/** All that a link to the page holds. With `run` it shows that run, and otherwise the list. */
export type Place = {
  readonly [Key in "run" | "step" | "from" | "status" | "flow" | "search" | "after"]?: string | undefined
}

const here = (): Place => Object.fromEntries(new URLSearchParams(location.hash.slice(1)))

export const linkTo = (place: Place): string => `#${queryOf(place)}`

/** Moves without a further entry in the history, as for each letter of a search. */
export function shiftTo(place: Place): void {
  history.replaceState(null, "", linkTo(place))
  dispatchEvent(new Event("hashchange"))
}

export function usePlace(): Place {
  const [place, setPlace] = useState(here)
  useLayoutEffect(() => addEventListener("hashchange", () => setPlace(here())), [])
  return place
}
