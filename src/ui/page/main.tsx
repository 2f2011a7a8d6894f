import { render, type VNode } from "preact"
import { useRef } from "preact/hooks"
import { ListView } from "./list.js"
import { linkTo, usePlace } from "./place.js"
import { RunView } from "./run.js"

function App(): VNode {
  const place = usePlace()
  const list = useRef("#")
  if (place.run) return <RunView key={place.run} place={place} back={list.current} />
  list.current = linkTo(place)
  return <ListView place={place} />
}

render(<App />, document.getElementById("app")!)
