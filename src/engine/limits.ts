/** Characters in one encoded input, result or payload. */
export const MAX_PAYLOAD = 4 * 2 ** 20

/** Levels of objects in one of them. Far more would overflow the stack, and not at the same depth each time. */
export const MAX_NESTING = 500

/** Characters in the id of a run or a send, and in the name or version of a flow. */
export const MAX_ID = 256

/** A run whose log passes either of these starts no further step. It can still roll back. */
export const MAX_LOG_ENTRIES = 500_000
export const MAX_LOG_SIZE = 64 * 2 ** 20

/** Crashes in a row in one call, after which the run is stuck (rule 25). */
export const MAX_CRASHES = 5
