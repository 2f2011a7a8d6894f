// Runners of a cluster in real processes. TXGEN_CHAOS_LONG=1 repeats each mishap.
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { test } from "vitest"
import { askPostgres } from "../support/stores.js"
import { bundled } from "./crew.js"
import { Fleet, type Replica } from "./fleet.js"
import { long } from "./orders.js"
import { Disk, privateServers } from "./servers.js"

const program = bundled(join(import.meta.dirname, "replica.ts"))

const NEVER_WAIT = new Set(["plain", "pivot", "concurrent", "generator"])

test.runIf(privateServers.postgres)(
  "runs are sound while runners join, leave, die and freeze, and PostgreSQL restarts",
  { timeout: long ? 1_800_000 : 300_000 },
  async ({ expect, annotate, onTestFinished }) => {
    const disk = new Disk()
    onTestFinished(() => disk.remove())
    const server = await privateServers.postgres!(disk.path)
    onTestFinished(() => server.down("SIGKILL"))
    await server.up()
    const fleet = new Fleet(program, server.url, true)
    onTestFinished(() => fleet.close())

    const sharedBy = (count: number) =>
      fleet.until(`${count} runners to hold equal shares`, async () => {
        const shares = await askPostgres(
          server.url,
          "SELECT count(*)::int FROM txgen.txgen_cluster_locks GROUP BY address",
        )
        return shares.length === count && shares.every((share) => share.count === 300 / count)
      })

    const pauses: Record<string, number[]> = {}
    /** Notes how long it takes until every run that was under way, or starts now, has been worked on or has ended. */
    async function resume(mishap: string) {
      const [since, from] = [Date.now(), fleet.ledger.lines.length]
      const fresh = Array.from({ length: 30 }, (_, n) => `${mishap}-${since}-${n}`)
      const placed = Promise.all(fresh.map((id) => fleet.place({ id, flow: "plain", keys: [], work: 1, pause: 0 })))
      const { endings } = fleet
      const born = new Set([...fleet.ledger.of("stored").map(({ run }) => run), ...fresh])
      const open = fleet.orders.filter(({ id, flow }) => NEVER_WAIT.has(flow) && born.has(id) && !endings.has(id))
      await fleet.until(`work to resume after ${mishap}`, () => {
        const moved = new Set(
          [...fleet.ledger.of("call", from), ...fleet.ledger.of("ended", from)].map(({ run }) => run),
        )
        return open.every(({ id }) => moved.has(id))
      })
      ;(pauses[mishap] ??= []).push(Date.now() - since)
      await placed
    }

    const runners = await Promise.all([fleet.add(), fleet.add(), fleet.add()])
    const busy = async (runner: Replica) => {
      await fleet.calls(20 + fleet.dice.below(20), runner)
      runner.isOnDuty = false
      return runner
    }
    const addOne = async () => {
      runners.push(await fleet.add())
      await resume("a join")
      await sharedBy(runners.length)
    }
    fleet.load()
    await sharedBy(3)

    for (let round = 0; round < (long ? 5 : 1); round++) {
      await addOne()

      const leaver = await busy(runners.shift()!)
      await leaver.ask("close")
      await resume("a stop")
      await leaver.kill()
      await sharedBy(3)

      await (await busy(runners.shift()!)).kill()
      await resume("a kill")
      await addOne()

      const sleeper = await busy(runners[0])
      sleeper.signal("SIGSTOP")
      await resume("a freeze")
      await sharedBy(2)
      await setTimeout(1_000)
      sleeper.signal("SIGCONT")
      sleeper.isOnDuty = true
      await resume("a waking")
      await sharedBy(3)
      await fleet.calls(20, sleeper)

      await server.down(round % 2 === 0 ? "SIGKILL" : "SIGINT")
      await setTimeout(long ? fleet.dice.below(8_000) : 0)
      await server.up()
      await resume("a restart")
      await sharedBy(3)
    }

    expect((await fleet.settle()).slice(0, 5)).toEqual([])
    await annotate(JSON.stringify({ runs: fleet.orders.length, millisecondsToResume: pauses }))
  },
)
