// Real processes on real stores. TXGEN_CHAOS_LONG=1 runs the long version; TXGEN_CHAOS_SEED and TXGEN_CHAOS_KILLS vary it.
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { describe, type TestContext, test, vi } from "vitest"
import { storeAt } from "../../src/stores/address.js"
import { type StoreKind, storeKinds } from "../support/stores.js"
import { bundled } from "./crew.js"
import { Fleet, LEASE, type Replica } from "./fleet.js"
import { long, type Order } from "./orders.js"
import { lossyProxy } from "./proxy.js"
import { Disk, privateServers } from "./servers.js"

const KILLS = Number(process.env.TXGEN_CHAOS_KILLS ?? (long ? 200 : 4))
const ROUNDS = long ? 5 : 1

const program = bundled(join(import.meta.dirname, "replica.ts"))

function fleetAt(url: string, { onTestFinished }: TestContext) {
  const fleet = new Fleet(program, url)
  onTestFinished(() => fleet.close())
  return fleet
}

async function freshUrl(kind: StoreKind, { onTestFinished }: TestContext) {
  const { url, drop } = await kind.fresh()
  onTestFinished(drop, 60_000)
  return url!
}

async function privateServer(kind: StoreKind, disk: Disk, { onTestFinished }: TestContext) {
  const server = await privateServers[kind.name]!(disk.path)
  onTestFinished(() => server.down("SIGKILL"))
  await server.up()
  return server
}

function diskFor({ onTestFinished }: TestContext) {
  const disk = new Disk()
  onTestFinished(() => disk.remove())
  return disk
}

async function pairUnderLoad(fleet: Fleet) {
  const pair = await Promise.all([fleet.add(), fleet.add()])
  fleet.load()
  await fleet.calls(50)
  return pair
}

/** How many calls were made again, forward and in rollback. */
function repeats({ ledger }: Fleet) {
  const calls = ledger.of("call")
  const count = (isForward: boolean) => {
    const names = calls.filter(({ phase }) => (phase === "run") === isForward).map(({ phase, key }) => phase + key)
    return names.length - new Set(names).size
  }
  return { forward: count(true), back: count(false) }
}

async function expectSound(fleet: Fleet, { expect, annotate }: TestContext, except?: Order) {
  expect((await fleet.settle(except)).slice(0, 5)).toEqual([])
  const stuck = new Set(fleet.ledger.of("ended").flatMap(({ run, status }) => (status === "stuck" ? [run] : []))).size
  const storeFailures = fleet.ledger.of("storeFailed").length
  await annotate(JSON.stringify({ runs: fleet.orders.length, repeats: repeats(fleet), stuck, storeFailures }))
}

/** Freezes a replica while it owns runs, until others have ended those. Gives the engine that it was. */
async function freezePastLease(fleet: Fleet, sleeper: Replica, kind: StoreKind) {
  for (;;) {
    await fleet.calls(10 + fleet.dice.below(20), sleeper)
    sleeper.signal("SIGSTOP")
    sleeper.isOnDuty = false
    const from = fleet.ledger.lines.length
    const owners = new Map(fleet.ledger.of("stored").map((page) => [page.run, page]))
    const { endings } = fleet
    // These never wait, so they change hands only when a lease has run out.
    const ids = fleet.orders
      .filter(({ id, flow }) => ["plain", "pivot", "concurrent", "generator"].includes(flow) && !endings.has(id))
      .map(({ id }) => id)
    const owned = ids.flatMap((id) => owners.get(id) ?? []).filter(({ pid }) => pid === sleeper.pid)
    // Frozen in a write, it blocks a SQLite file for everyone until it wakes.
    const isBlocking = () => kind.name === "sqlite" && fleet.ledger.of("storeFailed", from).length > 2
    const haveEnded = ({ endings } = fleet) => owned.every(({ run }) => endings.has(run))
    await fleet.until("the frozen replica's runs to end", () => haveEnded() || isBlocking())
    const takenOver = owned.findLast(({ run }) =>
      fleet.ledger.of("call", from).some((call) => call.run === run && call.pid !== sleeper.pid),
    )
    const isPast = haveEnded() && takenOver !== undefined
    if (isPast) await setTimeout(2 * LEASE)
    const wokenAt = Date.now()
    sleeper.signal("SIGCONT")
    sleeper.isOnDuty = true
    if (isPast) return { engine: takenOver.engine, wokenAt }
  }
}

const kinds = storeKinds.filter(({ name }) => name !== "memory")

describe.for(kinds)("on $name", { concurrent: true, timeout: long ? 1_800_000 : 240_000 }, (kind) => {
  const hasServer = kind.name !== "sqlite"
  const hasPrivateServer = kind.name in privateServers

  describe("runs are sound", { concurrent: false }, () => {
    test("when processes are killed at random moments", async (context) => {
      const fleet = fleetAt(await freshUrl(kind, context), context)
      const pair = await pairUnderLoad(fleet)
      let kills = 0
      const hasHitBothWays = () => Object.values(repeats(fleet)).every((count) => count > 0)
      const killAgainAndAgain = async (replica: Replica) => {
        while (kills++ < KILLS || !hasHitBothWays()) {
          await fleet.calls(1 + fleet.dice.below(80), replica)
          await setTimeout(fleet.dice.below(20))
          await replica.kill()
          // Some die while they start, and take runs over.
          if (fleet.dice.below(5) === 0) {
            const shortLived = fleet.spawn()
            await setTimeout(fleet.dice.below(500))
            await shortLived.kill()
          }
          replica = await fleet.add()
        }
      }
      await Promise.all(pair.map(killAgainAndAgain))
      await expectSound(fleet, context)
    })

    test("when two processes race to start the same ids", async (context) => {
      const fleet = fleetAt(await freshUrl(kind, context), context)
      fleet.load(await Promise.all([fleet.add(), fleet.add()]))
      const winners = () => new Set(fleet.ledger.of("stored").flatMap(({ page, pid }) => (page === 0 ? [pid] : [])))
      await fleet.until("each to win some", () => fleet.orders.length >= (long ? 1000 : 50) && winners().size === 2)
      await expectSound(fleet, context)
    })

    test("when an owner is frozen past its lease, and woken", async (context) => {
      const fleet = fleetAt(await freshUrl(kind, context), context)
      const [sleeper] = await pairUnderLoad(fleet)
      for (let round = 0; round < ROUNDS; round++) {
        const { engine, wokenAt } = await freezePastLease(fleet, sleeper, kind)
        const since = () => fleet.ledger.of("stored").filter(({ pid, at }) => pid === sleeper.pid && at >= wokenAt)
        await fleet.until("the woken replica to rejoin", () => since().length >= 20)
        context.expect(since().filter((page) => page.engine === engine)).toEqual([])
      }
      await expectSound(fleet, context)
    })

    test("when the answer to a start, a step, an end or a claim is lost", async (context) => {
      const fleet = fleetAt(await freshUrl(kind, context), context)
      let [unlucky, other] = await pairUnderLoad(fleet)
      const losses = ["start", "step", "end", "claim"]
      for (let round = 1; round <= ROUNDS; round++) {
        await unlucky.ask("lose", losses)
        // A replica that closes leaves runs to claim.
        await fleet.until("the answers to be lost", async () => {
          if (fleet.ledger.of("answerLost").length === round * losses.length) return true
          await fleet.calls(20, other)
          other.isOnDuty = false
          await other.ask("close")
          await other.kill()
          other = await fleet.add()
        })
      }
      await expectSound(fleet, context)
    })

    test.runIf(hasServer)("when connections break as the server answers", async (context) => {
      let [toLose, toPass] = [0, 0]
      const proxy = await lossyProxy(await freshUrl(kind, context), () => {
        if (toLose === 0 || toPass-- > 0) return false
        toPass = fleet.dice.below(40)
        toLose--
        return true
      })
      context.onTestFinished(proxy.close)
      const fleet = fleetAt(proxy.url, context)
      await pairUnderLoad(fleet)
      toLose = long ? 200 : 10
      await fleet.until("the answers to be lost", () => toLose === 0)
      await expectSound(fleet, context)
    })

    test.runIf(hasPrivateServer)("when the database is restarted", async (context) => {
      const server = await privateServer(kind, diskFor(context), context)
      const fleet = fleetAt(server.url, context)
      await pairUnderLoad(fleet)
      for (let round = 0; round < ROUNDS; round++) {
        for (const signal of long ? (["SIGKILL", "SIGINT"] as const) : (["SIGKILL"] as const)) {
          await server.down(signal)
          await setTimeout(fleet.dice.below(2 * LEASE))
          await server.up()
          await fleet.calls(50 + fleet.dice.below(100))
        }
      }
      await expectSound(fleet, context)
    })

    test.runIf(hasPrivateServer)("when the database is killed just after it has answered", async (context) => {
      const server = await privateServer(kind, diskFor(context), context)
      const origin = { flow: "flow", version: "", plan: "plan", createdAt: 0 }
      const state = { status: "running", note: "{}", updatedAt: 0 } as const
      const answered: string[] = []
      const open = async () => (await storeAt(server.url)).open({ create: true })
      for (let round = 0; round < ROUNDS + 1; round++) {
        const store = await open()
        await store.join({ id: "writer", flows: [] }, 600_000, new Map())
        let killed: Promise<void> | undefined
        const enough = answered.length + 200
        const write = async () => {
          while (killed === undefined) {
            const run = crypto.randomUUID()
            await store.write("writer", [{ run, page: 0, text: "", origin, state }])
            if (answered.push(run) === enough) killed = server.down("SIGKILL")
          }
        }
        const writers = Promise.allSettled(Array.from({ length: 8 }, write))
        await vi.waitUntil(() => killed !== undefined, { timeout: 60_000 })
        await killed
        await server.up()
        await writers
        await store.close()
      }
      const store = await open()
      const found = await store.list({ ids: answered, limit: answered.length }).finally(() => store.close())
      context.expect(found.length).toBe(answered.length)
    })

    // MongoDB ends itself on a full disk, which the short version has seen as a restart.
    const fillsDisk = !hasServer || (hasPrivateServer && (long || kind.name === "postgres"))
    test.runIf(fillsDisk)("when the disk is full for a while", async (context) => {
      const disk = diskFor(context)
      if (!disk.mount(kind.name.startsWith("mongodb") ? 800 : 100)) context.skip("A tmpfs cannot be mounted here")
      const server = hasServer ? await privateServer(kind, disk, context) : undefined
      const fleet = fleetAt(server?.url ?? join(disk.path, "txgen.db"), context)
      await pairUnderLoad(fleet)
      const from = fleet.ledger.lines.length
      await fleet.until("the store to fail", () => {
        disk.fill()
        return fleet.ledger.of("storeFailed", from).some(({ message }) => !/locked|busy/i.test(message))
      })
      await setTimeout(ROUNDS * LEASE)
      disk.free()
      await server?.up()
      await fleet.calls(100)
      await expectSound(fleet, context)
    })

    test("when a step kills its process, and only its own run is stuck", async (context) => {
      const fleet = fleetAt(await freshUrl(kind, context), context)
      const order = (id: string, work: number): Order => ({ id, flow: "nap", keys: [], work, pause: 0 })
      const killer = { ...order("killer", 100), killAt: "a" }
      let replica = await fleet.add()
      // Their calls take longer than the killer's, so they die with it.
      const bystanders = [order("first", 400), { ...order("second", 400), failAt: "b" }]
      const placed = Promise.all([...bystanders, killer].map((each) => fleet.place(each)))
      let isDead = false
      const watch = () => void replica.exited.then(() => (isDead = true))
      watch()
      await fleet.until("the killer to be stuck", () => {
        if (isDead) {
          isDead = false
          replica = fleet.spawn()
          watch()
        }
        return fleet.endings.has(killer.id)
      })
      await placed
      await expectSound(fleet, context, killer)
      const stuck = fleet.ledger.of("ended").filter(({ status }) => status === "stuck")
      context.expect(new Set(stuck.map(({ run }) => run))).toEqual(new Set([killer.id]))
      context.expect(stuck[0]!.unresolved).toMatchObject([{ step: "a", reason: "inDoubt" }])
      context.expect(fleet.ledger.of("call").filter(({ run }) => run === killer.id)).toHaveLength(5)
    })
  })
})
