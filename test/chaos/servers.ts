import { type ChildProcess, execFile, execFileSync, spawn, spawnSync, type SpawnOptions } from "node:child_process"
import { once } from "node:events"
import { appendFileSync, chownSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { vi } from "vitest"
import { askMongodb, askPostgres } from "../support/stores.js"
import { freePorts } from "../support/transports.js"

/** A folder that can be made a small disk of its own. */
export class Disk {
  readonly path = mkdtempSync(join(tmpdir(), "txgen-chaos-disk-"))
  readonly #filler = join(this.path, "filler")
  #isMounted = false

  /** Gives whether that is permitted. */
  mount(megabytes: number) {
    const { status } = spawnSync("mount", ["-t", "tmpfs", "-o", `size=${megabytes}m`, "tmpfs", this.path])
    return (this.#isMounted = status === 0)
  }

  fill() {
    if (!this.#isMounted) throw new Error("Only a disk of its own may be filled")
    try {
      for (const block = Buffer.alloc(2 ** 22); ;) appendFileSync(this.#filler, block)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error
    }
  }

  free() {
    rmSync(this.#filler)
  }

  remove() {
    if (this.#isMounted) execFileSync("umount", ["--lazy", this.path])
    rmSync(this.path, { recursive: true, maxRetries: 5 })
  }
}

/** A database server that one test has to itself. */
export class PrivateServer {
  #process: ChildProcess | undefined
  #exited: Promise<unknown> = Promise.resolve()

  constructor(
    readonly url: string,
    private readonly command: [string, string[], SpawnOptions],
    private readonly probe: () => Promise<unknown>,
  ) {}

  /** Starts it whenever it is down, as a supervisor would, until it answers. */
  async up() {
    const [program, args, options] = this.command
    const attempt = () => {
      if (this.#process === undefined) {
        this.#process = spawn(program, args, { ...options, stdio: "ignore" })
        this.#exited = once(this.#process, "exit").then(() => (this.#process = undefined))
      }
      return this.probe()
    }
    await vi.waitFor(attempt, { timeout: 90_000, interval: 100 })
  }

  /** SIGINT shuts either kind down in good order. */
  async down(signal: "SIGINT" | "SIGKILL") {
    const pid = this.#process?.pid
    if (pid !== undefined && signal === "SIGKILL") {
      // Each of PostgreSQL's processes has a group of its own. Stopped, their parent makes no more of them.
      this.#process!.kill("SIGSTOP")
      spawnSync("pkill", ["-KILL", "-P", `${pid}`])
    }
    this.#process?.kill(signal)
    await this.#exited
  }
}

async function postgresIn(folder: string) {
  const bin = process.env.TXGEN_TEST_POSTGRES_BIN!
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }))
  // It refuses to run as root.
  const user = process.getuid!() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined
  if (user) chownSync(folder, user.uid, user.gid)
  const options = { ...user, cwd: folder }
  const setup = ["-D", "data", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync", "--wal-segsize=1"]
  await promisify(execFile)(join(bin, "initdb"), setup, options)
  const [port] = await freePorts(1)
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`
  const args = ["-D", "data", "-p", `${port}`, "-h", "127.0.0.1", "-k", ""]
  return new PrivateServer(url, [join(bin, "postgres"), args, options], () => askPostgres(url, "SELECT"))
}

async function mongodbIn(folder: string, isReplicaSet: boolean) {
  const [port] = await freePorts(1)
  const host = `127.0.0.1:${port}`
  const args = [`--port=${port}`, "--bind_ip=127.0.0.1", "--nounixsocket", `--dbpath=${folder}`]
  // Its journal has room set aside, so only a checkpoint finds the disk full.
  args.push("--wiredTigerCacheSizeGB=0.25", "--syncdelay=1")
  if (isReplicaSet) args.push("--replSet=rs0", "--setParameter=shutdownTimeoutMillisForSignaledShutdown=0")
  const probe = () =>
    askMongodb(`mongodb://${host}/admin?directConnection=true&serverSelectionTimeoutMS=200`, async (admin) => {
      const { isWritablePrimary, isreplicaset } = await admin.command({ hello: 1 })
      if (isreplicaset) await admin.command({ replSetInitiate: { _id: "rs0", members: [{ _id: 0, host }] } })
      if (!isWritablePrimary) throw new Error("MongoDB is not the primary yet")
    })
  const url = `mongodb://${host}/chaos${isReplicaSet ? "?replicaSet=rs0" : ""}`
  return new PrivateServer(url, [process.env.TXGEN_TEST_MONGOD!, args, {}], probe)
}

/** By the name of a kind of store, for those whose programs `.ci/servers` has named. */
export const privateServers: Record<string, ((folder: string) => Promise<PrivateServer>) | undefined> = {
  ...(process.env.TXGEN_TEST_POSTGRES_BIN && { postgres: postgresIn }),
  ...(process.env.TXGEN_TEST_MONGOD && {
    mongodb: (folder: string) => mongodbIn(folder, false),
    "mongodb replica set": (folder: string) => mongodbIn(folder, true),
  }),
}
