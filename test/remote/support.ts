import { command, createWorker, memoryTransport } from "txgen/remote"
import { onTestFinished } from "vitest"
import { site, until, world } from "../engine/support.js"
import { Declined } from "../support/errors.js"

export { never, outcomeOf, until } from "../engine/support.js"

/** Stands between a program and its transport. `tamper(message, pass)` decides what becomes of each that it sends. */
function tapped(transport, tap) {
  return {
    async open(options) {
      const connection = await transport.open(options)
      tap.kills.push(() => connection.close())
      return {
        subscribe: (...args) => connection.subscribe(...args),
        close: () => connection.close(),
        async publish(address, outgoing) {
          const message = JSON.parse(outgoing.body)
          tap.sent.push(message)
          const pass = (changes = {}) =>
            connection.publish(address, { ...outgoing, body: JSON.stringify({ ...message, ...changes }) })
          await (tap.tamper ?? ((_, send) => send()))(message, pass)
        },
      }
    },
  }
}

/** An engine's store, a service's store, a transport between them, and commands whose handlers write a trace. */
export async function services(kind?) {
  const [home, away, w, transport] = [await site(kind), await site(kind), world(), memoryTransport()]
  const [requests, replies] = [1, 2].map(() => ({ sent: [], kills: [], tamper: undefined }))
  const handlers = []

  function define(name, { undo = true, cleanup = false, ...contract } = {}) {
    const made = command("shop", name, { errors: [Declined], ...contract })
    const { play } = w
    handlers.push(
      made.handle({
        run: play(name, `+${name}`),
        ...(undo && { undo: play(`-${name}`, `-${name}`) }),
        ...(cleanup && { cleanup: play(`~${name}`, `~${name}`) }),
      }),
    )
    return made
  }

  /** Both can be crashed, which also gives their messages back. */
  const crashable = (program, tap) => {
    const [kill, crash] = [tap.kills.at(-1), program.crash]
    onTestFinished(kill)
    return Object.assign(program, { crash: () => kill().then(crash) })
  }

  return {
    w,
    transport,
    requests,
    replies,
    define,
    direct: home.direct,
    engine: async (flows, options = {}) =>
      crashable(await home.open(flows, { transport: tapped(transport, requests), ...options }), requests),
    worker: async (options = {}) =>
      crashable(
        await away.open(undefined, { transport: tapped(transport, replies), handlers, ...options }, createWorker),
        replies,
      ),
    replied: (count) => until(() => replies.sent.length >= count),
  }
}
