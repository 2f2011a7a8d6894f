import type { VNode } from "preact"
import type { Block, Box, Shape } from "../types.js"
import { Badge, LOOKS } from "./badge.js"
import { linkTo, type Place } from "./place.js"
import { numeral, visible } from "./words.js"

interface Props<Of> {
  readonly of: Of
  readonly place: Place
}

function BoxView({ of: { id, label, note, pivot, state, turns }, place }: Props<Box>): VNode {
  const isChosen = place.step === id
  return (
    <a
      class={`box ${state === "idle" ? "idle" : ""} ${LOOKS[state].tone} ${pivot ? "pivot" : ""}`}
      href={linkTo({ run: place.run, step: isChosen ? undefined : id })}
      aria-current={isChosen ? "true" : undefined}
    >
      <span class="name">{visible(label)}</span> <Badge of={state} />
      {pivot && <small class="point">Pivot: the point of no return</small>}
      {note && <small>{visible(note)}</small>}
      {turns && (
        <small>
          Turns: {turns.map(([one, count]) => `${numeral(count)} ${LOOKS[one].label.toLowerCase()}`).join(", ")}
        </small>
      )}
    </a>
  )
}

const BlockView = ({ of: { shape, title, lanes, isReached, hasFailed }, place }: Props<Block>): VNode => (
  <div class={`block ${isReached ? "" : "idle"}`}>
    <p class="title">
      {visible(title)} {hasFailed && <Badge of="failed" />}
    </p>
    <div class="lanes">
      {lanes.map(({ label, shapes }) => (
        <div class={shapes.length === 0 ? "lane bare" : "lane"}>
          {shape !== "scope" && shape !== "turns" && <p class="label">{visible(label)}</p>}
          {shapes.length === 0 ? <p class="gap">no steps</p> : <Diagram of={shapes} place={place} />}
        </div>
      ))}
    </div>
  </div>
)

/** A plan is a tree, so nested lists draw it with no layout of our own, and a screen reader can walk it. */
export const Diagram = ({ of, place }: Props<readonly Shape[]>): VNode => (
  <ol class="chain">
    {of.map((shape) => (
      <li>
        {shape.type === "box" ? (
          <BoxView of={shape} place={place} />
        ) : shape.type === "block" ? (
          <BlockView of={shape} place={place} />
        ) : (
          <p class="gap">
            {numeral(shape.count)} more {shape.state && <Badge of={shape.state} />}
          </p>
        )}
      </li>
    ))}
  </ol>
)
