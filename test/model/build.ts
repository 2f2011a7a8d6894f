import { allOf, anyOf, event, has, not, tx } from "txgen"
import { asked, connectionReset, Declined, fake, Skip, start, Stop } from "../support/index.js"
import { adapt, answerOf, durationOf, intoKey, itemsOf, nodesOf, outputOf } from "./scenarios.js"

class Bug extends Error {
  readonly _tag = "Bug"
}

const classes = { Declined, Skip, Stop, Bug }
export const errorOf = (tag) =>
  tag === "Reset" ? Object.assign(connectionReset(), { _tag: tag }) : tag && new classes[tag](tag)
const matching = (known) => (tags) => tags?.map((tag) => (tag === "any" ? () => true : (known[tag] ?? tag)))
export const defined = (options) =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined))
export const policyOf = (policy) => policy && defined({ ...policy, except: matching(classes)(policy.except) })
const intoOf = (node) => (node.into ? intoKey(node) : undefined)
const adaptersOf = (node) => defined({ with: node.adapted && adapt, into: intoOf(node) })

const compensationOf = (part) =>
  part !== undefined && { takes: part.takes, fails: (call) => call < part.failures && errorOf("Bug") }

const fakeAction = (node) =>
  fake(
    node.name,
    defined({
      style: node.style,
      obeys: node.obeys,
      takes: (call) => durationOf(node, call),
      fails: node.fails.map(errorOf),
      gives: (call, ctx) => outputOf(node, call, ctx),
      undo: compensationOf(node.undo),
      cleanup: compensationOf(node.cleanup),
      retry: policyOf(node.retry),
      timeout: node.timeout,
    }),
  )

const fakeSpec = (node) =>
  asked(node.name, (call) => (answerOf(node, call) === "Bug" ? errorOf("Bug") : answerOf(node, call)), node.style)

/** The real flow that a scenario describes. By default it is made of fakes that write to the ledger. */
export function buildFlow(scenario, { actionOf = fakeAction, askedOf = fakeSpec, byClass = classes } = {}) {
  const matcherOf = matching(byClass)
  const specs = {
    asked: askedOf,
    has: () => has("coupon"),
    even: () => (ctx) => ctx.n % 2 === 0,
    not: (node) => not(specOf(node.spec)),
    allOf: (node) => allOf(...node.specs.map(specOf)),
    anyOf: (node) => anyOf(...node.specs.map(specOf)),
  }
  const specOf = (node) => node && specs[node.kind](node)

  const keywords = {
    action: (t, node) => t[node.pivot ? "pivot" : "step"](actionOf(node), adaptersOf(node)),
    flow: (t, node) => t.step(chain(node.named ? tx(node.name) : tx(), node.links), adaptersOf(node)),
    sleep: (t, node) => t.sleep(node.ms),
    wait: (t, node) => t.wait(event(node.name), defined({ timeout: node.timeout, into: intoOf(node) })),
    succ: (t) => t.succ(),
    fail: (t, node) => t.fail(errorOf(node.error)),
    optional: (t, node) => t.optional(specOf(node.spec), ...[node.body, node.otherwise].filter(Boolean).map(bodyOf)),
    match: (t, node) => t.match("side", { x: bodyOf(node.x), y: bodyOf(node.y) }),
    loop: (t, node) =>
      t.loop(
        node.overArray ? () => itemsOf(node) : node.turns,
        bodyOf(node.body),
        defined({
          into: intoOf(node),
          carry: node.carry ? ["n"] : undefined,
          concurrency: node.concurrency,
          breakOn: matcherOf(node.breakOn),
          continueOn: matcherOf(node.continueOn),
        }),
      ),
    repeat: (t, node) =>
      t.repeat(bodyOf(node.body), defined({ times: node.times, every: node.every, until: specOf(node.until) })),
    retry: (t, node) => t.retry(bodyOf(node.body), policyOf(node.policy)),
    timeout: (t, node) => t.timeout(bodyOf(node.body), node.ms),
    concurrent: (t, node) => t.concurrent(...node.branches.map(bodyOf)),
    recover: (t, node) => t.recover(bodyOf(node.body), matcherOf(node.matcher), bodyOf(node.handler)),
    procedure: (t, node) => t.procedure(bodyOf(node.body)),
    gen: (t, node) => {
      const targets = node.links.map((link) => (link.kind === "action" ? actionOf(link) : chain(tx(), [link])))
      return t.gen(function* (ctx, { step }) {
        let gave = {}
        for (const target of targets) {
          try {
            gave = { ...gave, ...(yield* step(target, { ...ctx, ...gave })) }
          } catch (error) {
            if (!node.catches || !(error instanceof Skip || error instanceof Declined)) throw error
          }
        }
        return gave
      })
    },
  }

  const chain = (flow, links) => links.reduce((t, node) => keywords[node.kind](t, node), flow)

  function bodyOf({ form, links }) {
    const [first] = links
    if (links.length === 1 && first.kind === "action" && !first.adapted && !first.into) return actionOf(first)
    return form === "flow" ? chain(tx(), links) : (t) => chain(t, links)
  }

  return chain(tx("random", { onUndoFailure: scenario.halt ? "halt" : "continue" }), scenario.links)
}

/** Runs a scenario's flow, sending its events and its cancellation on time. */
export async function play(scenario) {
  const handle = await start(buildFlow(scenario), scenario.input)
  const timers = []
  const sends = []
  let cancelled = Promise.resolve(false)
  for (const { name, sentAt = [] } of nodesOf(scenario)) {
    for (const at of sentAt)
      timers.push(setTimeout(() => void sends.push(handle.send(event(name), { [name]: at })), at))
  }
  if (scenario.cancelAt) timers.push(setTimeout(() => void (cancelled = handle.cancel()), scenario.cancelAt))
  const outcome = await handle.outcome
  for (const timer of timers) clearTimeout(timer)
  await Promise.allSettled(sends)
  return { outcome, cancelled: await cancelled }
}
