const header = `
import { action, event, has, spec, tx, type ContextOf, type ErrorOf } from "txgen"
import { exact } from "./exact.js"
`

const range = (length: number) => Array.from({ length }, (_, index) => index + 1)

/** Steps that each need the key which the one before gave. `wrongAt` is a step that needs a key which none gives. */
export function plainChain(length: number, wrongAt = 0) {
  const actions = range(length).map((n) => {
    const key = n === wrongAt ? "absent" : `k${n - 1}`
    return `const a${n} = action("a${n}", { run: async (ctx: { ${key}: number }) => ({ k${n}: ctx.${key} }), undo: (ctx) => ctx.k${n} })`
  })
  const keys = range(length).map((n) => `k${n}: number`)
  return `${header}
${actions.join("\n")}
const flow = tx<{ k0: number }>("plain")${range(length)
    .map((n) => `\n  .step(a${n})`)
    .join("")}
exact((await flow.run({ k0: 0 })).k${length}).is<number>()
${wrongAt ? "" : `exact<ContextOf<typeof flow>>().is<{ k0: number; ${keys.join("; ")} }>()`}
`
}

// Each link gives the number `k<n>`, unless it says otherwise, and some overwrite `last` with another type.
const links: ((n: number) => { link: string; key?: string })[] = [
  (n) => ({ link: `.step(a${n})` }),
  (n) => ({ link: `.step("s${n}", (ctx) => ({ k${n}: ctx.k${n - 1}, last: "${n}" }), (ctx) => ctx.last.length)` }),
  (n) => ({ link: `.optional(coin, a${n})`, key: `k${n}?: number` }),
  (n) => ({ link: `.optional(has("k${n - 1}"), (t) => t.step("s${n}", (ctx) => ({ k${n}: ctx.k${n - 1} })), a${n})` }),
  (n) => ({ link: `.match("kind", { a: a${n}, b: (t) => t.step(a${n}) })` }),
  (n) => ({
    link: `.loop((ctx) => ctx.seed, (t) => t.step(a${n}), { into: "k${n}" })`,
    key: `k${n}: { k${n}: number }[]`,
  }),
  (n) => ({ link: `.concurrent(a${n}, (t) => t.step("s${n}", (ctx) => ({ last: ctx.last.length > 0 })))` }),
  (n) => ({
    link: `.recover(a${n}, [Declined], (t) => t.step("s${n}", (ctx) => ({ k${n}: ctx.error.message.length })))`,
  }),
  (n) => ({ link: `.repeat(a${n}, { times: 2, until: (ctx) => ctx.k${n} > 0 })` }),
  (n) => ({ link: `.wait(event<{ k${n}: number }>("e${n}"))` }),
  (n) => ({ link: `.step(tx().step(a${n}).optional(coin, (t) => t.succ()))` }),
  (n) => ({ link: `.step(a${n}, { with: (ctx) => ({ seed: ctx.k${n - 1} }) })` }),
  (n) => ({
    link: `.retry((t) => t.timeout((t) => t.procedure((t) => t.optional(coin, (t) => t.repeat((t) =>
      t.step("s${n}", (ctx) => ({ k${n}: ctx.k${n - 1} })), { times: 1 }), a${n})), 5), { attempts: 2 })`,
  }),
  (n) => ({ link: `.step("s${n}", (ctx) => ({ k${n}: ctx.seed, last: [ctx.last ? 1 : 0] }))` }),
]

/** Every keyword in turn, with overwritten keys and blocks five deep. It ends by asserting the whole context. */
export function mixedChain(rounds: number, start: string) {
  const numbers = range(rounds * links.length)
  const chain = numbers.map((n) => links[(n - 1) % links.length]!(n))
  const actions = numbers.map(
    (n) =>
      `const a${n} = action("a${n}", { run: async (ctx: { seed: number }) => ({ k${n}: ctx.seed }), errors: [Declined] })`,
  )
  const keys = chain.map(({ key }, index) => key ?? `k${index + 1}: number`)
  return `${header}
class Declined extends Error { readonly _tag = "Declined" }
const coin = spec("coin", () => true)
${actions.join("\n")}
const flow = ${start}.step("kind", (): { kind: "a" | "b" } => ({ kind: "a" }))
  ${chain.map(({ link }) => link).join("\n  ")}
exact(await flow.run({ seed: 1 })).is<{ seed: number; kind: "a" | "b"; last: number[]; ${keys.join("; ")} }>()
exact<ErrorOf<typeof flow>>().is<Declined>()
`
}
