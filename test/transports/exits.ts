// Uses the transport at a URL, and closes it with a message in hand. The process must then end by itself.
import { transportAt } from "../../src/transports/address.js"

const [url, service] = process.argv.slice(2) as [string, string]
const address = { service, queue: service, channel: "requests" } as const
const connection = await (await transportAt(url)).open({ warn: console.warn })
await connection.publish(address, { body: "1", key: "run" })
await new Promise((resolve) => void connection.subscribe(address, 1, () => new Promise(() => resolve(undefined))))
await connection.close()
console.log("closed")
