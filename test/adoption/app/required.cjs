const { createEngine, memoryStore } = require("txgen/engine")
const { approved, booking, held, summaryOf, TRIPS } = require("./booking.js")

async function main() {
  const engine = await createEngine({ flows: [booking], store: memoryStore() })
  for (const trip of TRIPS) {
    const run = await engine.start(booking, trip)
    await run.send(approved, { by: "sales" })
    console.log(summaryOf(await run.outcome))
  }
  console.log([...held].toSorted((a, b) => a.localeCompare(b)).join(", "))
  await engine.close()
}

void main()
