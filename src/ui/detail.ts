import { createHash } from "node:crypto"
import { outlineOf } from "../diagram/outline.js"
import { leavesOf } from "../diagram/scene.js"
import { type Desk, hasFlow } from "../engine/desk.js"
import { barsCancelling, entriesOf } from "../engine/entries.js"
import { inspect } from "../engine/inspect.js"
import type { Link } from "../engine/link.js"
import { Problem } from "../http/problem.js"
import type { Plan } from "../plan/nodes.js"
import { diagramOf } from "./diagram.js"
import { excerptOf, shortened } from "./excerpt.js"
import { progressOf } from "./progress.js"
import { wordedRow } from "./row.js"
import { spansOf, timelineOf } from "./timeline.js"
import type { Detail } from "./types.js"

const MAX_LISTED = 20

/** Gives nothing if the run is as it was at the stamp `seen`. Rejects with `UnknownRun`. */
export async function detailOf(
  link: Link,
  desk: Desk,
  params: URLSearchParams,
): Promise<Omit<Detail, "store"> | undefined> {
  const from = params.get("from") ?? undefined
  if (from !== undefined && !/^\d+$/.test(from)) throw new Problem(400, "`from` must be a whole number.")
  const [run, engines] = await Promise.all([desk.read(params.get("run") ?? ""), link.engines()])
  const facts = [run.createdAt, run.nextPage, run.status, run.note, run.mail.map(({ id }) => id), hasFlow(engines, run)]
  const stamp = createHash("sha256").update(JSON.stringify(facts)).digest("base64url")
  if (stamp === params.get("seen")) return undefined

  const plan = await link.persist((store) => store.plan(run.plan))
  const outline = plan === undefined ? [] : outlineOf(JSON.parse(plan) as Plan)
  const entries = entriesOf(run.pages)
  const view = inspect(run, engines, entries)
  const { outcome, unresolved, mail } = view
  const spans = spansOf(entries)
  const last = view.timeline.at(-1)
  const events = leavesOf(outline).flatMap((leaf) =>
    leaf.type === "mark" && leaf.node?.kind === "wait" ? leaf.node.event : [],
  )
  return {
    ...wordedRow(run, engines),
    stamp,
    input: excerptOf(view.input),
    result: excerptOf(outcome?.status === "committed" ? outcome.context : outcome?.error),
    unresolved: unresolved
      .slice(0, MAX_LISTED)
      .map(({ step, reason, message, resolvable }) => ({ step, reason, message: shortened(message), resolvable })),
    unresolvedCount: unresolved.length,
    mail: mail.slice(0, MAX_LISTED),
    refused: last?.type === "refused" ? shortened(last.detail!) : undefined,
    canCancel:
      outcome === undefined &&
      !entries.some(barsCancelling) &&
      ![...entries, ...mail].some(({ type }) => type === "cancelled"),
    events: [...new Set(view.waitingFor ? [view.waitingFor, ...events] : events)],
    diagram: diagramOf(outline, progressOf(outline, view, entries, spans)),
    timeline: timelineOf(spans, params.get("step") ?? undefined, from === undefined ? undefined : Number(from)),
  }
}
