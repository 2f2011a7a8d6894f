import { vi } from "vitest"

export const sleep = (ms) => new Promise((resolve) => (ms === Infinity ? undefined : setTimeout(resolve, ms)))

/** Virtual milliseconds since the test began. */
export const now = () => Date.now()

export const pendingTimers = () => vi.getTimerCount()

const immediates = () => process.getActiveResourcesInfo().filter((kind) => kind === "Immediate").length

// Effect yields through setImmediate, so time may move only when none is queued any more.
async function untilIdle() {
  do await new Promise((resolve) => setImmediate(resolve))
  while (immediates() > 0)
}

/** Runs `body` on a clock that starts at 0 and jumps to the next timer whenever nothing else is left to do. */
export async function inVirtualTime(body) {
  vi.useFakeTimers({ now: 0, toFake: ["setTimeout", "clearTimeout", "Date", "performance", "hrtime"] })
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
