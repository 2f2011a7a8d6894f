import timers from "node:timers"
import { vi } from "vitest"

export const sleep = (ms) => new Promise((resolve) => (ms === Infinity ? undefined : setTimeout(resolve, ms)))

/** Virtual milliseconds since the test began. */
export const now = () => Date.now()

export const pendingTimers = () => vi.getTimerCount()

const immediates = () => process.getActiveResourcesInfo().filter((kind) => kind === "Immediate").length

const realWork = new Set<Promise<unknown>>()

/** Holds virtual time still until the promise settles. */
export function inRealTime(promise) {
  const work = promise.then(ignore, ignore).then(() => realWork.delete(work))
  realWork.add(work)
  return promise
}

const ignore = () => {}

// Effect yields through setImmediate, so time may move only when none is queued any more.
async function untilIdle() {
  do {
    await Promise.all(realWork)
    await new Promise((resolve) => setImmediate(resolve))
  } while (immediates() > 0 || realWork.size > 0)
}

/** Runs `body` on a clock that starts at 0 and jumps to the next timer whenever nothing else is left to do. */
export async function inVirtualTime(body) {
  const { setTimeout, clearTimeout } = timers
  const promised = timers.promises.setTimeout
  vi.useFakeTimers({ now: 0, toFake: ["setTimeout", "clearTimeout", "Date", "performance", "hrtime"] })
  // Database drivers keep real time.
  Object.assign(timers, { setTimeout, clearTimeout })
  timers.promises.setTimeout = promised
  if (process.env.TXGEN_TEST_STORE === "postgres") {
    const fake = globalThis.setTimeout
    const isDriver = () => /node_modules.pg/.test(new Error().stack.split("\n")[3])
    globalThis.setTimeout = Object.assign((...args) => (isDriver() ? setTimeout : fake)(...args), fake)
  }
  try {
    const state = { settled: false }
    const result = (async () => body())()
    const settle = () => (state.settled = true)
    result.then(settle, settle)
    for (await untilIdle(); !state.settled; await untilIdle()) {
      if (pendingTimers() === 0) throw new Error(`Hangs at ${now()} ms: nothing is running and no timer is set`)
      vi.advanceTimersToNextTimer()
    }
    return await result
  } finally {
    vi.useRealTimers()
  }
}
