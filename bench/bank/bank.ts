import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { createInterface } from "node:readline"

export const accountCount = 100
const openingCents = 1e12
const withdrawalCents = 5000

/** A server in a process of its own, with a new database and enough money for any load. */
export interface Bank {
  readonly url: URL
  /** How many withdrawals it has confirmed. */
  paid: number
  stop(): Promise<void>
}

export async function startBank(contender: "txgen" | "by hand", mode: string): Promise<Bank> {
  const args = [join(import.meta.dirname, "server/bench/bank/server/main.js"), contender, mode, `${openingCents}`]
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] })
  const closed = once(child, "close")
  const kill = (): boolean => child.kill()
  process.once("exit", kill)
  const stop = async (): Promise<void> => {
    process.off("exit", kill)
    kill()
    await closed
  }
  for await (const line of createInterface(child.stdout)) {
    child.stdout.resume()
    return { url: new URL(line), paid: 0, stop }
  }
  throw new Error(`The ${mode} server (${contender}) did not start`)
}

/** Speed counts only if every confirmed withdrawal left its account. */
export async function audit({ url, paid }: Bank): Promise<void> {
  let taken = 0
  for (let account = 1; account <= accountCount; account++) {
    const response = await fetch(new URL(`/accounts/${account}`, url))
    taken += openingCents - ((await response.json()) as { balance: number }).balance
  }
  if (taken !== paid * withdrawalCents) throw new Error(`${paid} withdrawals were paid, but ${taken} cents were taken`)
}
