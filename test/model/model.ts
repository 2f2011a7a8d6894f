import { Failure, matches, mayRetry, nextCall, proceed, rollBack, step } from "./model-steps.js"
import { adapt, answerOf, intoKey, itemsOf, nodesOf } from "./scenarios.js"
import { Scope, Timeline } from "./timeline.js"

// What the rules say a scenario must do. It shares no code with txgen. A link gives `{ gave, succ }` or throws a Failure.

const nested = (node, gave) => ({ gave: node.into ? { [intoKey(node)]: gave } : gave })

function fail(run, at, tag, name?) {
  run.time.act(at.thread)
  throw new Failure(tag, name)
}

function holds(run, at, spec, ctx) {
  const test = (inner) => holds(run, at, inner, ctx)
  if (spec.kind === "has") return ctx.coupon != null
  if (spec.kind === "even") return ctx.n % 2 === 0
  if (spec.kind === "not") return !test(spec.spec)
  if (spec.kind === "allOf") return spec.specs.every(test)
  if (spec.kind === "anyOf") return spec.specs.some(test)
  run.time.mark(at.thread, `?${spec.name}`, ctx)
  const answer = answerOf(spec, nextCall(run, spec.name))
  return answer === "Bug" ? fail(run, at, "Bug") : answer
}

async function sequence(run, at, { links, form }, ctx) {
  let gave = {}
  for (const node of links) {
    proceed(run, at)
    const result = await keywords[node.kind](run, at, node, { ...ctx, ...gave })
    gave = { ...gave, ...result.gave }
    if (result.succ) return { gave, succ: form === "callback" }
  }
  return { gave }
}

/** Rules 10 and 11. Gives the body's result, or `{ absorbed }` once its work is rolled back. */
async function absorbing(run, at, body, ctx, wants) {
  const block = {}
  try {
    return await sequence(run, { ...at, blocks: [...at.blocks, block] }, body, ctx)
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure
    if (at.scope.stops.some(({ hard }) => hard)) proceed(run, at)
    const all = [failure, ...(failure.alongside ?? [])]
    const unwanted = all.find((each) => !wants(each))
    if (unwanted) throw Object.assign(unwanted, { alongside: all.filter((each) => each !== unwanted) })
    proceed(run, at)
    const clean = await rollBack(run, at, block)
    if (!clean && at.scope.stops.length > 0) run.time.open ??= "a stop during a rollback that failed"
    if (!clean) run.time.act(at.thread)
    if (!clean) throw failure
    proceed(run, at)
    return { absorbed: failure }
  }
}

/** Rule 14. */
async function fork(run, at, tasks) {
  const scope = new Scope(at.scope)
  const id = run.forks++
  const failures = []
  await Promise.all(
    tasks.map(async (task, i) => {
      const thread = tasks.length > 1 ? `${at.thread}${id}.${i}/` : at.thread
      run.time.act(thread, true)
      try {
        await task({ ...at, scope, thread })
      } catch (failure) {
        failures.push(failure)
        if (failures.length === 1 && scope.stops.length === 0)
          scope.stop({ failure: (scope.cause = failure), hard: false })
      }
    }),
  )
  if (failures.length === 0) return
  const [first] = failures
  const all = new Set(failures.flatMap((each) => [each, ...(each.alongside ?? [])]))
  const stops = scope.stops.map(({ failure }) => failure)
  if (scope.stops.some(({ hard }) => hard)) proceed(run, { scope })
  const own = [...all].filter((each) => each === scope.cause || !stops.includes(each))
  if (own.length === 0) throw first
  throw Object.assign(own[0], { alongside: own.slice(1) })
}

const keywords = {
  action: async (run, at, node, ctx) => nested(node, await step(run, at, node, node.adapted ? adapt(ctx) : ctx)),
  flow: async (run, at, node, ctx) =>
    nested(node, (await sequence(run, at, node, node.adapted ? adapt(ctx) : ctx)).gave),
  procedure: async (run, at, node, ctx) => ({ gave: (await sequence(run, at, node.body, ctx)).gave }),
  succ: () => ({ succ: true }),
  fail: (run, at, node) => fail(run, at, node.error),
  match: (run, at, node, ctx) => sequence(run, at, node[ctx.side], ctx),

  optional(run, at, node, ctx) {
    const body = holds(run, at, node.spec, ctx) ? node.body : node.otherwise
    return body ? sequence(run, at, body, ctx) : {}
  },

  async sleep(run, at, node) {
    await run.time.pause(node.ms, at.scope)
    proceed(run, at)
    return {}
  },

  async wait(run, at, node) {
    const { payloads, waiters } = run.mail[node.name]
    const waiter = { scope: new Scope(at.scope), payload: payloads.shift() }
    run.time.act(at.thread, waiter.payload === undefined)
    if (!waiter.payload) {
      waiters.add(waiter)
      await run.time.pause(node.timeout, waiter.scope)
      waiters.delete(waiter)
    }
    proceed(run, at)
    return waiter.payload ? nested(node, waiter.payload) : fail(run, at, "TimedOut", node.name)
  },

  async loop(run, at, node, ctx) {
    const queue = [...itemsOf(node).entries()]
    const turns = []
    let carried = {}
    const wants = (failure) => {
      if (matches(node.breakOn, failure)) queue.length = 0
      return matches(node.breakOn, failure) || matches(node.continueOn, failure)
    }
    const lane = async (here) => {
      while (queue.length > 0) {
        const [index, item] = queue.shift()
        const { gave } = await absorbing(run, here, node.body, { ...ctx, ...carried, item, index }, wants)
        turns[index] = gave
        if (node.carry && gave?.n !== undefined) carried = { n: gave.n }
        if (queue.length > 0 && here.scope.stops.length === 0) run.time.act(here.thread)
      }
    }
    await (node.concurrency ? fork(run, at, Array(node.concurrency).fill(lane)) : lane(at))
    return { gave: { ...carried, ...(node.into && { [intoKey(node)]: turns.filter(Boolean) }) } }
  },

  async repeat(run, at, node, ctx) {
    let gave = {}
    for (let turn = 0; turn < node.times; turn++) {
      if (turn > 0) await run.time.pause(node.every, at.scope)
      gave = { ...gave, ...(await sequence(run, at, node.body, { ...ctx, ...gave })).gave }
      if (!node.until) continue
      proceed(run, at)
      if (holds(run, at, node.until, { ...ctx, ...gave })) return { gave }
    }
    return node.until ? fail(run, at, "Exhausted") : { gave }
  },

  async retry(run, at, { body, policy }, ctx) {
    for (let attempt = 1; ; attempt++) {
      const result = await absorbing(run, { ...at, retried: true }, body, ctx, (failure) =>
        mayRetry(policy, attempt, failure),
      )
      if (!result.absorbed) return result
      await run.time.pause(policy.delay, at.scope)
    }
  },

  async recover(run, at, node, ctx) {
    const result = await absorbing(run, at, node.body, ctx, (failure) => matches(node.matcher, failure))
    return result.absorbed ? sequence(run, at, node.handler, { ...ctx, error: result.absorbed.tag }) : result
  },

  async timeout(run, at, node, ctx) {
    const inside = { ...at, scope: new Scope(at.scope) }
    const clear = run.time.after(node.ms, () => inside.scope.stop({ failure: new Failure("TimedOut"), hard: true }))
    try {
      const result = await sequence(run, inside, node.body, ctx)
      proceed(run, inside)
      return result
    } finally {
      clear()
    }
  },

  async concurrent(run, at, node, ctx) {
    const gave = {}
    const branch = (body) => async (here) => Object.assign(gave, (await sequence(run, here, body, ctx)).gave)
    await fork(run, at, node.branches.map(branch))
    return { gave }
  },
}

function scheduleEvents(run) {
  for (const { name, sentAt } of nodesOf(run.scenario).filter(({ kind }) => kind === "wait")) {
    const box = (run.mail[name] = { payloads: [], waiters: new Set() })
    const deliver = (payload) => {
      const [waiter] = box.waiters
      if (!waiter) return void box.payloads.push(payload)
      waiter.payload = payload
      waiter.scope.stop({})
    }
    for (const at of sentAt) run.time.after(at, () => deliver({ [name]: at }))
  }
}

async function conclude(run, at, failure) {
  run.rollingBack = true
  const failed = { error: failure.tag, undeclared: ["Bug", "Reset"].includes(failure.tag), failedAt: failure.step }
  if (run.pivot === "started") return { status: "stuck", ...failed, reason: "inDoubt" }
  if (run.pivot === "done") {
    // A step is named once, so what a block could not roll back may stand in for `afterPivot`.
    const own = run.log.findLast(({ unresolved }) => unresolved)
    return { status: "stuck", ...failed, reason: own?.unresolved ?? "afterPivot" }
  }
  if (await rollBack(run, at)) return { status: "rolledBack", ...failed }
  const unresolved = run.log
    .filter((entry) => entry.unresolved)
    .map((entry) => `${entry.node.name}:${entry.unresolved}`)
  return { status: "stuck", ...failed, unresolved: unresolved.toSorted() }
}

/** Gives the trace and outcome that the rules demand, or in `open` why they allow more than one. Needs virtual time. */
export async function predict(scenario) {
  const run = { scenario, time: new Timeline(), log: [], calls: {}, mail: {}, forks: 0, cancelled: false }
  const at = { scope: new Scope(), thread: "", blocks: [] }
  scheduleEvents(run)
  if (scenario.cancelAt) {
    run.time.after(scenario.cancelAt, () => {
      run.cancelled = !run.pivot && !run.rollingBack
      if (run.cancelled) at.scope.stop({ failure: new Failure("Cancelled"), hard: true })
    })
  }
  let outcome
  try {
    const { gave } = await sequence(run, at, scenario, scenario.input)
    proceed(run, at)
    outcome = { status: "committed", context: { ...scenario.input, ...gave } }
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure
    outcome = await conclude(run, at, failure)
  }
  run.time.close()
  return { outcome, marks: run.time.marks, endedAt: Date.now(), cancelled: run.cancelled, open: run.time.open }
}
