import { STATUSES } from "../../src/engine/desk.js"
import { entriesOf } from "../../src/engine/entries.js"
import type { Link } from "../../src/engine/link.js"
import type { RunRecord, RunStatus } from "../../src/engine/store.js"
import { isFinal } from "../../src/engine/summary.js"
import type { Plan } from "../../src/plan/nodes.js"
import { type Fit, Fitter } from "./fitter.js"
import type { CheckedFlow } from "../../codegen/check/index.js"

const UNFINISHED = STATUSES.filter((status) => !isFinal(status))
const LISTED_AT_ONCE = 5_000
const READ_AT_ONCE = 200

type Problem =
  Exclude<Fit, { verdict: "fits" }> | { readonly verdict: "noVersion" | "noFlow"; readonly message: string }

/** An unfinished run that the files may not be able to resume. */
export type RunFinding = Problem & {
  readonly id: string
  readonly flow: string
  readonly version?: string | undefined
  readonly status: RunStatus
}

/** How to judge the runs of one flow, version and plan. */
type Way = Problem | { readonly fitters: readonly Fitter[]; readonly began: Plan | undefined }

function whyMissing({ flow, version }: RunRecord, flows: readonly CheckedFlow[]): Problem {
  const namesakes = flows.filter(({ plan }) => plan.name === flow)
  if (namesakes.some(({ isHeadRead }) => !isHeadRead))
    return { verdict: "unknown", message: "The version of the flow could not be read." }
  if (flows.some(({ plan, isHeadRead }) => !isHeadRead && plan.name === undefined))
    return { verdict: "unknown", message: "The name of a flow could not be read." }
  if (namesakes.length === 0) return { verdict: "noFlow", message: "The checked files have no flow of this name." }
  const lacking = version === "" ? "with no version" : `in version ${version}`
  return { verdict: "noVersion", message: `The checked files no longer have this flow ${lacking}.` }
}

/** Holds each unfinished run of a store against the flows of the checked files. It writes nothing. */
export async function checkRuns(
  link: Link,
  flows: readonly CheckedFlow[],
): Promise<{ checked: number; findings: RunFinding[] }> {
  const ways = new Map<string, Way>()
  const findings: RunFinding[] = []
  const report = ({ id, flow, version, status }: RunRecord, problem: Problem): void =>
    void findings.push({ id, flow, ...(version !== "" && { version }), status, ...problem })

  async function wayOf(run: RunRecord): Promise<Way> {
    const plans = flows
      .filter(({ plan, isHeadRead }) => isHeadRead && plan.name === run.flow)
      .map(({ plan }) => plan)
      .filter(({ version = "" }) => String(version) === run.version)
    if (plans.length === 0) return whyMissing(run, flows)
    const text = await link.persist((store) => store.plan(run.plan))
    const began = text === undefined ? undefined : (JSON.parse(text) as Plan)
    const fitters = plans.map((plan) => new Fitter(plan))
    return { began, fitters }
  }

  async function judge(ids: readonly string[]): Promise<void> {
    const runs = new Map((await link.persist((store) => store.read(ids))).map((run) => [run.id, run]))
    for (const id of ids) {
      const run = runs.get(id)
      const way = run && ways.get(run.plan)
      if (run === undefined || isFinal(run.status) || way === undefined || "verdict" in way) continue
      const entries = entriesOf(run.pages)
      const fits: Fit[] = []
      for (const fitter of way.fitters) fits.push(await fitter.judge(entries, run.plan, way.began))
      const fit = fits[0]!
      if (fits.some(({ verdict }) => verdict !== fit.verdict))
        report(run, { verdict: "unknown", message: "Several of the checked flows have this name and version." })
      else if (fit.verdict !== "fits") report(run, fit)
    }
  }

  let checked = 0
  let after: RunRecord | undefined
  do {
    const page = await link.persist((store) => store.list({ statuses: UNFINISHED, after, limit: LISTED_AT_ONCE }))
    const toRead: string[] = []
    for (const run of page) {
      // The hash of a plan covers its flow's name and version.
      if (!ways.has(run.plan)) ways.set(run.plan, await wayOf(run))
      const way = ways.get(run.plan)!
      if ("verdict" in way) report(run, way)
      // Also with the plan that it began under, since it may have gone on under another.
      else toRead.push(run.id)
    }
    for (let from = 0; from < toRead.length; from += READ_AT_ONCE) await judge(toRead.slice(from, from + READ_AT_ONCE))
    checked += page.length
    after = page[LISTED_AT_ONCE - 1]
  } while (after !== undefined)
  return { checked, findings }
}
