import { Context, Effect, Layer, Schema } from "effect"
import { action, event, tx } from "txgen"
import { createEngine, memoryStore } from "txgen/engine"

class CardDeclined extends Schema.TaggedError<CardDeclined>()("CardDeclined", { cents: Schema.Number }) {}

class Holds extends Context.Service<Holds, Set<string>>()("Holds") {}

class Bank extends Context.Service<Bank, { charge(guest: string, cents: number): Effect.Effect<void, CardDeclined> }>()(
  "Bank",
) {}

const held = new Set<string>()

const BankLive = Layer.effect(
  Bank,
  Holds.useSync((holds) => ({
    charge: (guest: string, cents: number) =>
      cents > 5000 ? Effect.fail(new CardDeclined({ cents })) : Effect.sync(() => void holds.add(`${guest}'s payment`)),
  })),
)
const layer = Layer.provideMerge(BankLive, Layer.succeed(Holds, held))

const hold = (what: string) =>
  action(what, {
    run: (ctx: { guest: string }) => Holds.useSync((holds) => void holds.add(`${ctx.guest}'s ${what}`)),
    undo: (ctx) => Holds.useSync((holds) => holds.delete(`${ctx.guest}'s ${what}`)),
  })

const card = action("card", {
  run: (ctx: { guest: string; cents: number }) => Bank.use((bank) => bank.charge(ctx.guest, ctx.cents)),
  errors: [CardDeclined],
})

const approved = event("approved", Schema.Struct({ by: Schema.String }))

const booking = tx("booking").step(hold("flight")).step(hold("hotel")).wait(approved, { timeout: "1 day" }).pivot(card)

const program = Effect.gen(function* () {
  const engine = yield* Effect.acquireRelease(
    Effect.promise(() => createEngine({ flows: [booking], store: memoryStore(), layer })),
    (opened) => Effect.promise(() => opened.close()),
  )
  for (const trip of [
    { guest: "ana", cents: 900 },
    { guest: "ben", cents: 9000 },
  ]) {
    const run = yield* Effect.promise(() => engine.start(booking, trip))
    yield* Effect.promise(() => run.send(approved, { by: "sales" }))
    const outcome = yield* Effect.promise(() => run.outcome)
    const declined = outcome.status === "rolledBack" && outcome.error instanceof CardDeclined
    console.log(declined ? `${outcome.status}, declined` : outcome.status)
  }
  console.log([...held].toSorted().join(", "))
})

await Effect.runPromise(Effect.scoped(program))
