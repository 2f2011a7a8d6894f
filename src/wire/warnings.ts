/** Tells whoever runs the process of trouble that txgen waits out. */
export type Warn = (message: string, cause: unknown) => void

/** For trouble that is met at every try: passes a warning on, and drops those of the next `seconds`. */
export function throttled(warn: Warn, seconds = 30): Warn {
  let warnedAt = -Infinity
  return (message, cause) => {
    if (process.uptime() - warnedAt < seconds) return
    warnedAt = process.uptime()
    warn(message, cause)
  }
}
