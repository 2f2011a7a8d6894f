// A booking service, and a client that books each trip and approves it.
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { createEngine, memoryStore } from "txgen/engine"
import { approved, booking, held, summaryOf, TRIPS } from "./booking.js"

async function answer(engine, request) {
  const [, id, approval] = request.url.split("/")
  const body = await json(request)
  if (approval === undefined) return (await engine.start(booking, body, { id })).id
  await engine.send(id, approved, body)
  return summaryOf(await (await engine.get(id)).outcome)
}

async function main() {
  const engine = await createEngine({ flows: [booking], store: memoryStore() })
  const server = createServer((request, response) => void answer(engine, request).then((text) => response.end(text)))
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))
  const post = async (path, body) => {
    const url = `http://127.0.0.1:${server.address().port}/${path}`
    return (await fetch(url, { method: "POST", body: JSON.stringify(body) })).text()
  }
  for (const trip of TRIPS) console.log(await post(`${await post(trip.guest, trip)}/approval`, { by: "sales" }))
  console.log([...held].toSorted((a, b) => a.localeCompare(b)).join(", "))
  server.close()
  await engine.close()
}

void main()
