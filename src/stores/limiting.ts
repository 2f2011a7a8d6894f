export type Limited = <Result>(call: () => Promise<Result>) => Promise<Result>

/** Runs up to `most` calls at once. The others wait, in order and with no time limit. */
export function limitedTo(most: number): Limited {
  const waiting = new Set<() => void>()
  let running = 0
  return async (call) => {
    if (running < most) running++
    else await new Promise<void>((resolve) => waiting.add(resolve))
    try {
      return await call()
    } finally {
      const [next] = waiting
      if (next === undefined) running--
      else {
        waiting.delete(next)
        next()
      }
    }
  }
}
