import type { Place } from "../../plan/ids.js"
import { ask, type Topic } from "../ask.js"
import type { Failure } from "../failure.js"
import type { Frame } from "../frame.js"
import { type Body, kindOf, type Op, type Values } from "../model.js"
import { trampoline, walk } from "../walk.js"

export type SpecCode =
  | { readonly kind: "test"; readonly topic: Topic; readonly test: (context: Values) => unknown }
  | { readonly kind: "not"; readonly spec: SpecCode }
  | { readonly kind: "allOf" | "anyOf"; readonly specs: readonly SpecCode[] }

export function decide(spec: SpecCode, frame: Frame, place: Place, done: (holds: boolean | Failure) => void): void {
  if (spec.kind === "test") {
    const { test } = spec
    return ask(
      frame,
      place,
      spec.topic,
      () => test(frame.context),
      (answer) => done(Boolean(answer)),
      done,
    )
  }
  if (spec.kind === "not") {
    return decide(spec.spec, frame, place, (holds) => done(typeof holds === "boolean" ? !holds : holds))
  }
  const undecided = spec.kind === "allOf"
  let index = 0
  const next = trampoline<boolean | Failure>((holds) => {
    if (holds !== undecided || index === spec.specs.length) done(holds)
    else decide(spec.specs[index++]!, frame, place, next)
  })
  next(undecided)
}

export function optionalOp(place: Place, spec: SpecCode, body: Body, otherwise: Body): Op {
  return {
    place,
    start(frame, next) {
      decide(spec, frame, place, (holds) =>
        typeof holds === "boolean" ? walk(holds ? body : otherwise, frame, next) : next(holds),
      )
    },
  }
}

export function matchOp(place: Place, key: string, cases: ReadonlyMap<string, Body>): Op {
  return {
    place,
    start(frame, next) {
      const value = frame.context[key]
      const label = Object(value) === value ? undefined : String(value)
      const body = label === undefined ? undefined : cases.get(label)
      if (body !== undefined) return walk(body, frame, next)
      const found = label === undefined ? kindOf(value) : JSON.stringify(label)
      const message = `match("${key}") has no case for ${found}. Its cases are: ${[...cases.keys()].join(", ")}.`
      next(frame.fail(place, new TypeError(message), false))
    },
  }
}
