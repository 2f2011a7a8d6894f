/** How long a call to a server may take. */
export const CALL_MILLIS = 30_000

/** For a call that cannot know how much it has to move. */
export const LONG_CALL_MILLIS = 120_000

/** Allows for a link as slow as a megabyte a second. */
export const transferMillis = (bytes: number): number => CALL_MILLIS + Math.ceil(bytes / 1000)

/** Gives up on a dead connection while there is time left to renew the lease on a new one. */
export const renewalMillis = (lease: number): number => Math.round(Math.min(Math.max(lease / 3, 2000), CALL_MILLIS))

/** Rejects if the call is late. The call itself goes on, which the Store interface allows. */
export async function within<Result>(millis: number, server: string, call: Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout | undefined
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`${server} did not answer in ${millis} ms.`)), millis).unref()
  })
  try {
    return await Promise.race([call, late])
  } finally {
    clearTimeout(timer)
  }
}
