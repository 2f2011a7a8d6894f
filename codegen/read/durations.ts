export const NANOS_PER_UNIT: Readonly<Record<string, number>> = {
  nano: 1,
  micro: 1e3,
  milli: 1e6,
  second: 1e9,
  minute: 60e9,
  hour: 3600e9,
  day: 86_400e9,
  week: 604_800e9,
}

const DURATION = new RegExp(`^(\\d+)(?:\\.(\\d+))?\\s+(${Object.keys(NANOS_PER_UNIT).join("|")})s?$`)

/** An Effect duration string in milliseconds, or NaN. Effect itself takes too long to load. */
export function millisOf(text: string): number {
  if (text === "Infinity") return Infinity
  const [, whole, fraction = "", unit] = DURATION.exec(text) ?? []
  if (unit === undefined) return NaN
  // Whole nanoseconds, so that "1.1 seconds" is 1100 exactly.
  const divisor = 10n ** BigInt(fraction.length)
  const nanos = (2n * BigInt(whole + fraction) * BigInt(NANOS_PER_UNIT[unit]!) + divisor) / (2n * divisor)
  const isWhole = nanos % 1_000_000n === 0n && NANOS_PER_UNIT[unit]! >= 1e6
  return isWhole ? Number(nanos / 1_000_000n) : Number(nanos) / 1e6
}
