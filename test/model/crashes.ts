import { event } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"
import { vi } from "vitest"
import { inRealTime, inVirtualTime } from "../support/clock.js"
import { nodesOf } from "./scenarios.js"
import { Services } from "./services.js"

const ID = "run"

/** A store whose log can be read as it grows, and which starts with `lines` if a process has left some. */
async function storeWith(lines, origin) {
  const memory = await memoryStore().open({ create: true })
  const log = { lines: [...lines], origin }
  if (lines.length > 0) {
    const state = { status: "running", note: "{}", updatedAt: Date.now() }
    await memory.join({ id: "dead", flows: [] }, 0, new Map())
    await memory.write("dead", [{ run: ID, page: 0, text: lines.join("\n"), origin, state }])
  }
  const write = memory.write.bind(memory)
  memory.write = (engine, writes) => {
    for (const page of writes) {
      log.origin ??= page.origin
      if (page.text !== "") log.lines.push(...page.text.split("\n"))
    }
    return write(engine, writes)
  }
  return { log, store: { lanes: 1, open: async () => memory } }
}

/** Sends on time what the log lacks. Gives the way to stop. */
function actFromOutside(scenario, engine, entries) {
  const sent = new Set(entries.map(({ type, id }) => (type === "cancelled" ? type : id)))
  const acts = nodesOf(scenario).flatMap(({ name, sentAt = [] }) =>
    sentAt.map((at, index) => ({ at, id: `${name} ${index}`, name })),
  )
  if (scenario.cancelAt) acts.push({ at: scenario.cancelAt, id: "cancelled" })
  const perform = ({ at, id, name }) =>
    (name ? engine.send(ID, event(name), { [name]: at }, { id }) : engine.cancel(ID)).catch((error) => {
      if (!["RunEnded", "Closed"].includes(error._tag)) throw error
    })
  const timers = acts
    .filter(({ id }) => !sent.has(id))
    .toSorted((a, b) => a.at - b.at)
    .map((act) => setTimeout(() => void perform(act), Math.max(act.at - Date.now(), 0)))
  return () => timers.forEach((timer) => clearTimeout(timer))
}

/** Plays a scenario on an engine, from its start or from what a crash left: `lines`, `effects` and `dues`, at `now`. */
export const playDurably = (scenario, { lines = [], origin, effects = [], dues = [], now = 0 } = {}) =>
  inVirtualTime(async () => {
    vi.setSystemTime(now)
    const { log, store } = await storeWith(lines, origin)
    const services = new Services(() => log.lines.length)
    services.effects = new Map(effects.map((effect) => [`${effect.phase} ${effect.key}`, effect]))
    services.dues = new Map(dues)
    const flow = services.flowOf(scenario)
    const engine = await createEngine({ flows: [flow], store, lease: "1 hour" })
    const handle = await (lines.length === 0 ? engine.start(flow, scenario.input, { id: ID }) : engine.get(ID))
    const parse = (line) => JSON.parse(line)
    const stop = actFromOutside(scenario, engine, lines.map(parse))
    const outcome = await handle.outcome
    stop()
    await inRealTime(engine.close())
    return { ...log, entries: log.lines.map(parse), outcome, services }
  })
