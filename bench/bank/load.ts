import { setTimeout as sleep } from "node:timers/promises"
import type { Bank } from "./bank.js"
import { Connection } from "./connection.js"

export const steadyRate = 500
export const connectionCount = 32

/** Milliseconds until the reply, from when the request was due and from when it was really sent. */
export interface Latency {
  readonly fromDue: number
  readonly fromSent: number
}

async function withConnections<Result>(bank: Bank, load: (open: Connection[]) => Promise<Result>): Promise<Result> {
  const open = Array.from({ length: connectionCount }, () => new Connection(bank))
  try {
    // Not timed: after this, the server has accepted each of them.
    await Promise.all(open.map((connection) => connection.withdraw()))
    return await load(open)
  } finally {
    for (const connection of open) connection.close()
  }
}

/** An open loop: each request goes out when it is due, on a new connection if all are waiting for replies. */
export function steady(bank: Bank, milliseconds: number): Promise<Latency[]> {
  return withConnections(bank, async (idle) => {
    const send = async (due: number): Promise<Latency> => {
      const sent = performance.now()
      const connection = idle.shift() ?? new Connection(bank)
      await connection.withdraw()
      const now = performance.now()
      idle.push(connection)
      return { fromDue: now - due, fromSent: now - sent }
    }
    const replies: Promise<Latency>[] = []
    const start = performance.now()
    for (let offset = 0; offset < milliseconds; offset += 1000 / steadyRate) {
      const due = start + offset
      while (performance.now() < due) await sleep(due - performance.now())
      replies.push(send(due))
    }
    return Promise.all(replies)
  })
}

/** A closed loop: each connection sends again as soon as it has its reply. Gives requests a second. */
export function saturate(bank: Bank, milliseconds: number): Promise<number> {
  return withConnections(bank, async (open) => {
    const before = bank.paid
    const start = performance.now()
    await Promise.all(
      open.map(async (connection) => {
        while (performance.now() - start < milliseconds) await connection.withdraw()
      }),
    )
    return ((bank.paid - before) * 1000) / (performance.now() - start)
  })
}
