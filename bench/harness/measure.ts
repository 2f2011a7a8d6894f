/** Takes one sample of something. */
export type Sampler = () => Promise<number>

/** Does a job that many times, one after another. */
export type Batch = (count: number) => Promise<void>

/** The middle of some samples, and the range that holds the middle half of them. */
export interface Summary {
  readonly median: number
  readonly low: number
  readonly high: number
}

export function mean(samples: readonly number[]): number {
  return samples.reduce((sum, sample) => sum + sample, 0) / samples.length
}

export function quantile(sorted: readonly number[], fraction: number): number {
  return sorted[Math.round(fraction * (sorted.length - 1))] ?? NaN
}

export function summarize(samples: readonly number[]): Summary {
  const sorted = samples.toSorted((a, b) => a - b)
  return { median: quantile(sorted, 0.5), low: quantile(sorted, 0.25), high: quantile(sorted, 0.75) }
}

/** Divides within each round, so that a machine whose speed drifts cancels out. */
export function ratioOf(samples: readonly number[], baseline: readonly number[]): Summary {
  return summarize(samples.map((sample, round) => sample / (baseline[round] ?? NaN)))
}

/**
 * Samples each in turn, round after round, so that a slow spell of the machine falls on all alike. The order is
 * shuffled, so that none always inherits the same neighbour's garbage. Gives each one's samples in round order.
 */
export async function interleave<Sample>(
  samplers: readonly (() => Promise<Sample>)[],
  rounds: number,
): Promise<Sample[][]> {
  const series = samplers.map((take) => ({ take, samples: [] as Sample[] }))
  for (let round = 0; round < rounds; round++) {
    const waiting = [...series]
    while (waiting.length > 0) {
      const [next] = waiting.splice(Math.floor(Math.random() * waiting.length), 1)
      next?.samples.push(await next.take())
    }
  }
  return series.map(({ samples }) => samples)
}

/** Keeps `width` jobs in flight for a while, and gives how many ended, in all and each second. */
export async function perSecond(
  job: () => Promise<void>,
  width: number,
  milliseconds: number,
): Promise<{ count: number; rate: number }> {
  let count = 0
  const start = performance.now()
  const lane = async (): Promise<void> => {
    do {
      await job()
      count++
    } while (performance.now() - start < milliseconds)
  }
  await Promise.all(Array.from({ length: width }, lane))
  return { count, rate: (count * 1000) / (performance.now() - start) }
}

/** Counts user and system time on all threads, so the garbage collector's too. */
async function cpuMicroseconds(batch: Batch, count: number): Promise<number> {
  const before = process.cpuUsage()
  await batch(count)
  const { user, system } = process.cpuUsage(before)
  return user + system
}

/** Warms a job up, and gives a sampler of its CPU microseconds whose samples each take about `milliseconds`. */
export async function cpuSampler(batch: Batch, milliseconds: number): Promise<Sampler> {
  const budget = milliseconds * 1000
  let count = 1
  for (let total = 0; total < 10 * budget;) {
    const spent = await cpuMicroseconds(batch, count)
    total += spent
    count = Math.ceil(count * Math.min(4, budget / spent))
  }
  return async () => {
    // Not timed: it refills the caches, and lets the collector finish with the previous job's garbage.
    await batch(Math.ceil(count / 4))
    return (await cpuMicroseconds(batch, count)) / count
  }
}
