// Needs nothing of Node.
import { approved, booking, held, summaryOf, TRIPS } from "./booking.js"

for (const trip of TRIPS) {
  const run = booking.start(trip)
  await run.untilPaused()
  await run.send(approved, { by: "sales" })
  console.log(summaryOf(await run.outcome))
}
console.log([...held].toSorted((a, b) => a.localeCompare(b)).join(", "))
