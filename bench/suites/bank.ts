import { accountCount, audit, startBank } from "../bank/bank.js"
import { connectionCount, type Latency, saturate, steady, steadyRate } from "../bank/load.js"
import { interleave, mean, quantile, ratioOf, summarize } from "../harness/measure.js"
import { options } from "../harness/options.js"
import { speedAgainst, table, versions, within } from "../harness/report.js"

const modes = ["unprotected", "one-lock", "per-account", "optimistic", "two-processes"]
const contenders = ["txgen", "by hand"] as const
const targets = { mean: 1.2, rate: 0.8 }

const seconds = options.seconds ?? (options.quick ? 0.3 : 10)
const { slice, warmUp, bursts, burst } = options.quick
  ? { slice: 100, warmUp: 100, bursts: 2, burst: 50 }
  : { slice: 500, warmUp: 2000, bursts: 13, burst: 250 }

interface Result {
  readonly latencies: Latency[]
  readonly rates: number[]
}

async function measure(mode: string): Promise<Result[]> {
  const banks = await Promise.all(contenders.map((contender) => startBank(contender, mode)))
  for (const bank of banks) await saturate(bank, warmUp)

  // Nobody should run the mode that overpays, so it is not worth a long wait.
  const duration = 1000 * (mode === "unprotected" ? Math.min(seconds, 10) : seconds)
  const rounds = Math.ceil(duration / slice)
  const slices = await interleave(
    banks.map((bank) => () => steady(bank, duration / rounds)),
    rounds,
  )
  const rates = await interleave(
    banks.map((bank) => () => saturate(bank, burst)),
    bursts,
  )

  if (mode !== "unprotected") await Promise.all(banks.map(audit))
  await Promise.all(banks.map((bank) => bank.stop()))
  return banks.map((_, index) => ({ latencies: slices[index]?.flat() ?? [], rates: rates[index] ?? [] }))
}

function meanOf({ latencies }: Result, from: keyof Latency): number {
  return mean(latencies.map((latency) => latency[from]))
}

function figures(result: Result): string[] {
  const sorted = result.latencies.map(({ fromDue }) => fromDue).toSorted((a, b) => a - b)
  const times = [meanOf(result, "fromDue"), quantile(sorted, 0.99), quantile(sorted, 1), meanOf(result, "fromSent")]
  return [`${sorted.length}`, ...times.map((time) => time.toFixed(2)), summarize(result.rates).median.toFixed(0)]
}

function ratios(ours: Result, baseline: Result): string[] {
  const means = (["fromDue", "fromSent"] as const).map((from) => meanOf(ours, from) / meanOf(baseline, from))
  return [
    ...means.map((ratio) => within(ratio, targets.mean)),
    speedAgainst(ratioOf(ours.rates, baseline.rates), targets.rate),
  ]
}

const figureRows: string[][] = []
const ratioRows: string[][] = []
for (const mode of modes) {
  const [ours, baseline] = (await measure(mode)) as [Result, Result]
  figureRows.push([mode, contenders[0], ...figures(ours)], [mode, contenders[1], ...figures(baseline)])
  ratioRows.push([mode, ...ratios(ours, baseline)])
}

const meanTarget = `at most ${targets.mean}`
console.log(`${versions(["txgen", "effect", "libsql"])}

The bank example beside the same server with hand-written locks and retries, loaded over loopback by another process.
Each request withdraws from one of ${accountCount} accounts at random, and succeeds. The two take turns.
Steady: ${steadyRate} requests a second in an open loop, for ${seconds} s each (unprotected: at most 10 s), in slices of ${slice} ms.
Times are milliseconds from when a request was due. "From sending" leaves out the lateness of the load's own timer.
Saturated: ${connectionCount} connections in a closed loop; the median of ${bursts} rounds of ${burst} ms, with the middle half in brackets.

${table(["Mode", "server", "requests", "mean", "p99", "maximum", "mean from sending", "saturated, a second"], figureRows)}

${table(["txgen over by hand", `mean, ${meanTarget}`, `from sending, ${meanTarget}`, `saturated, at least ${targets.rate}`], ratioRows)}`)
