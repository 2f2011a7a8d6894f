import { setTimeout } from "node:timers/promises"
import type { Transport } from "txgen/remote"
import { Dice } from "../chaos/orders.js"
import type { Note } from "./orders.js"

/** The longest that a copy of a message lags behind it. */
export const MAX_LAG = 1_500
const MAX_DELAY = 300

/** Doubles messages, and delays some so that others overtake them. It loses none, but it does lose confirmations. */
export function mischievous(transport: Transport, note: (note: Note) => void): Transport {
  const dice = new Dice()
  const strikes = (kind: string, oneIn: number) => dice.below(oneIn) === 0 && (note({ type: "mischief", kind }), true)
  return {
    async open(options) {
      const connection = await transport.open(options)
      return {
        async publish(address, message) {
          if (JSON.parse(message.body).inDoubt) note({ type: "doubt", run: message.key })
          const send = () => connection.publish(address, message)
          if (strikes("doubled", 5))
            setTimeout(dice.pick([0, dice.below(MAX_LAG)]))
              .then(send)
              .catch(() => {})
          if (strikes("sent late", 8)) await setTimeout(dice.below(MAX_DELAY))
          await send()
          if (strikes("unconfirmed", 30)) throw new Error("The confirmation was lost")
        },
        subscribe: (address, prefetch, receive) =>
          connection.subscribe(address, prefetch, async (message) => {
            if (strikes("received late", 8)) await setTimeout(dice.below(MAX_DELAY))
            return receive(message)
          }),
        close: () => connection.close(),
      }
    },
  }
}
