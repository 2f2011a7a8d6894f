import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { build } from "esbuild"
import { afterAll, beforeAll } from "vitest"
import { link } from "../support/package.js"
import type { Jobs } from "./child.js"
import { Ledger } from "./ledger.js"
import { Dice } from "./orders.js"

/** Only a test that fails waits for this long. */
const PATIENCE = 90_000

/** Gives the path of a program as one file, which starts quickly. It is there while a test file runs. */
export function bundled(source: string) {
  const folder = mkdtempSync(join(tmpdir(), "txgen-chaos-program-"))
  const program = join(folder, "program.mjs")

  beforeAll(async () => {
    link("node_modules", folder)
    const entryPoints = [source]
    const external = ["libsql", "pg", "mongodb", "amqplib", "@confluentinc/kafka-javascript"]
    await build({
      entryPoints,
      outfile: program,
      bundle: true,
      platform: "node",
      format: "esm",
      keepNames: true,
      external,
    })
  }, 60_000)

  afterAll(() => rmSync(folder, { recursive: true }))

  return program
}

class Gone extends Error {}

export class Child<Requests extends Jobs> {
  isReady = false
  /** Whether it is given work. */
  isOnDuty = true
  readonly exited: Promise<unknown>
  readonly pid: number
  readonly #child: ChildProcess
  readonly #asked = new Map<number, { resolve: (value: never) => void; reject: (error: Error) => void }>()
  #count = 0

  constructor(program: string, args: string[], onCrash: (error: Error) => void) {
    const child = (this.#child = fork(program, args, { execArgv: [], stdio: ["ignore", "ignore", "pipe", "ipc"] }))
    this.pid = child.pid!
    let output = ""
    child.stderr!.on("data", (text) => (output += text))
    child.on("message", (message: "ready" | { number: number; value: never; error?: string }) => {
      if (message === "ready") return void (this.isReady = true)
      const { resolve, reject } = this.#asked.get(message.number)!
      this.#asked.delete(message.number)
      if (message.error === undefined) resolve(message.value)
      else reject(new Error(message.error))
    })
    this.exited = once(child, "close").then(([code, signal]) => {
      this.isReady = false
      if (signal !== "SIGKILL") onCrash(new Error(`A process ended by itself with ${code ?? signal}:\n${output}`))
      for (const { reject } of this.#asked.values()) reject(new Gone())
    })
  }

  ask<Name extends keyof Requests>(name: Name, ...args: Parameters<Requests[Name]>) {
    return new Promise<Awaited<ReturnType<Requests[Name]>>>((resolve, reject) => {
      if (!this.isReady) return reject(new Gone())
      this.#asked.set(++this.#count, { resolve, reject })
      // If it cannot be sent, the process is about to be found dead.
      this.#child.send({ number: this.#count, name, args }, () => {})
    })
  }

  signal(signal: NodeJS.Signals) {
    this.#child.kill(signal)
  }

  async kill() {
    this.isOnDuty = false
    this.signal("SIGKILL")
    await this.exited
  }
}

/** Processes of one program, and the ledger that they share. Its path is their first argument. */
export class Crew<Requests extends Jobs, Note extends { type: string }> {
  readonly dice = new Dice()
  readonly #folder = mkdtempSync(join(tmpdir(), "txgen-chaos-"))
  readonly ledger = new Ledger<Note>(join(this.#folder, "ledger"))
  readonly #children: Child<Requests>[] = []
  #failure: unknown

  constructor(
    private readonly program: string,
    private readonly args: string[],
  ) {}

  readonly fail = (error: unknown) => void (this.#failure ??= error)

  async until(what: string | (() => string), holds: () => unknown) {
    for (const deadline = Date.now() + PATIENCE; ; await setTimeout(20)) {
      if (this.#failure !== undefined) throw this.#failure
      if (await holds()) return
      if (Date.now() > deadline) throw new Error(`Waited in vain for ${typeof what === "string" ? what : what()}`)
    }
  }

  spawn(...args: string[]) {
    const child = new Child<Requests>(this.program, [this.ledger.path, ...this.args, ...args], this.fail)
    this.#children.push(child)
    return child
  }

  async add(...args: string[]) {
    const child = this.spawn(...args)
    await this.until("a process to start", () => child.isReady)
    return child
  }

  /** As a client would, asks another replica only if one dies before it answers. */
  async ask<Answer>(request: (replica: Child<Requests>) => Promise<Answer>): Promise<Answer> {
    const free = () => this.#children.filter(({ isReady, isOnDuty }) => isReady && isOnDuty)
    while (free().length === 0) await this.until("a replica", () => free().length > 0)
    return request(free()[Math.floor(Math.random() * free().length)]!).catch((error: unknown) => {
      if (error instanceof Gone || (error as Error).message.startsWith("Closed")) return this.ask(request)
      throw error
    })
  }

  async close() {
    this.fail(new Error("The test is over"))
    await Promise.all(this.#children.map((child) => child.kill()))
    this.ledger.close()
    rmSync(this.#folder, { recursive: true })
  }
}
