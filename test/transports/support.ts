import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import type { Incoming, Receive, Transport, TransportConnection } from "txgen/remote"
import { type TestContext, vi } from "vitest"

export const until = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 45_000, interval: 100 })

export const textOf = ({ body }: Incoming) => Buffer.from(body).toString()

export const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index))

export const sorted = (texts: Iterable<string>) => [...new Set(texts)].toSorted((a, b) => Number(a) - Number(b))

export function gate() {
  let open!: () => void
  const opened = new Promise<undefined>((resolve) => (open = () => resolve(undefined)))
  return { open, opened }
}

/** A service of its own for one test, whose connections close with it. */
export function scene(transport: Transport, { onTestFinished }: TestContext) {
  const service = `test-${randomBytes(6).toString("hex")}`
  const ref = { service, queue: `${service}-queue` }
  const requests = { ...ref, channel: "requests" } as const
  const warnings: { message: string; cause: unknown }[] = []
  return {
    transport,
    requests,
    warnings,
    events: (reader: string) => ({ ...ref, channel: "events", reader }) as const,
    open: async () => {
      const connection = await transport.open({ warn: (message, cause) => void warnings.push({ message, cause }) })
      onTestFinished(() => connection.close(), 30_000)
      return connection
    },
    /** With one key, so that Kafka has them in one partition. */
    send: (connection: TransportConnection, bodies: string[]) =>
      Promise.all(bodies.map((body) => connection.publish(requests, { body, key: "run" }))),
  }
}

/** A receiver that notes each body. */
export function noting(then: (body: string) => ReturnType<Receive> | undefined = () => undefined) {
  const bodies: string[] = []
  const messages: Incoming[] = []
  const receive: Receive = async (message) => {
    messages.push(message)
    bodies.push(textOf(message))
    return then(textOf(message))
  }
  return { bodies, messages, receive }
}

/** Stands between a test and its broker. */
export async function proxyTo(url: string, { onTestFinished }: TestContext) {
  const target = new URL(url)
  const clients = new Set<Socket>()
  let mode: "pass" | "refuse" | "silent" | "deaf" = "pass"
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    if (mode === "refuse") return void client.destroy()
    const broker = connect({ host: target.hostname, port: Number(target.port), noDelay: true })
    clients.add(client)
    client.on("data", (data) => mode === "pass" && broker.write(data))
    broker.on("data", (data) => mode !== "silent" && client.write(data))
    client.on("end", () => mode === "pass" && broker.end())
    client.on("error", () => {}).on("close", () => (clients.delete(client), broker.destroy()))
    broker.on("error", () => {}).on("close", () => mode === "pass" && client.end())
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const drop = () => clients.forEach((client) => client.destroy())
  onTestFinished(() => (drop(), void server.close()))
  return {
    url: `${target.protocol}//127.0.0.1:${(server.address() as AddressInfo).port}`,
    drop,
    /** A deaf broker still talks. */
    set: (next: typeof mode) => void (mode = next),
    tell: (bytes: Buffer) => clients.forEach((client) => client.write(bytes)),
  }
}
