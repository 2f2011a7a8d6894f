/** Milliseconds on a clock that neither jumps nor is faked. */
export const uptime = (): number => process.uptime() * 1000
