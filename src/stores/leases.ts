/** How long `renew` waits. It gives up on a dead connection while there is time left to try a new one. */
export const leaseCallMillis = (lease: number): number => Math.round(Math.min(Math.max(lease / 3, 2000), 30_000))
