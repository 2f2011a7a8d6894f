import { action, event, tx } from "txgen"

export class CardDeclined extends Error {
  name = "CardDeclined"
}

export const approved = event("approved")

/** What the airline, the hotel and the bank hold. */
export const held = new Set()

const hold = (what) =>
  action(what, {
    run: async ({ guest }) => void held.add(`${guest}'s ${what}`),
    undo: async ({ guest }) => held.delete(`${guest}'s ${what}`),
  })

const card = action("card", {
  run: async ({ guest, cents }) => {
    if (cents > 5000) throw new CardDeclined("over the limit")
    held.add(`${guest}'s payment`)
  },
  errors: [CardDeclined],
  retry: { attempts: 2, delay: "1 millis", jitter: true },
})

export const booking = tx("booking")
  .concurrent(hold("flight"), hold("hotel"))
  .wait(approved, { timeout: "1 day" })
  .pivot(card)

export const TRIPS = [
  { guest: "ana", cents: 900 },
  { guest: "ben", cents: 9000 },
]

export const summaryOf = ({ status, error }) => (error instanceof CardDeclined ? `${status}, declined` : status)
