import { inspect } from "node:util"
import { TransportRefused } from "txgen/remote"
import { expect, test, vi } from "vitest"
import { transportAt } from "../../src/transports/address.js"

vi.mock("amqplib", () => Promise.reject(new Error("Not installed")))
vi.mock("@confluentinc/kafka-javascript", () => Promise.reject(new Error("Not installed")))

const errorAt = (url: string) =>
  transportAt(url)
    .then((transport) => transport.open({ warn() {} }))
    .catch((error) => error)

test.each([
  ["amqp://127.0.0.1:1", "amqplib"],
  [" AMQPS://user:secret@127.0.0.1:1/vhost", "amqplib"],
  ["Kafka://127.0.0.1:1,[::1]:2/", "@confluentinc/kafka-javascript"],
])("%s needs its driver, and says how to install it", async (url, driver) => {
  const error = await errorAt(url)
  expect(error).toBeInstanceOf(TransportRefused)
  expect(error.message).toContain(`npm install ${driver}`)
})

test.each([
  "",
  "redis://user:hunter2@127.0.0.1",
  "hunter2:hunter2@127.0.0.1",
  "amqp://",
  "amqp://user:hunter2/x@127.0.0.1",
  "amqp://user:hunter2@127.0.0.1:port",
  "kafka://",
  "kafka://user:hunter2@127.0.0.1:1",
  "kafka://user:hunter2",
  "kafka://127.0.0.1:1,",
  "kafka://127.0.0.1:99999",
])("%j is refused, with no password in the error", async (url) => {
  const error = await errorAt(url)
  expect(error).toBeInstanceOf(TransportRefused)
  expect(inspect(error)).not.toMatch(/hunter2|npm install/)
})
