import fc from "fast-check"
import { checkFlow } from "txgen/testing"
import { expect, test } from "vitest"
import { signup } from "../../examples/signup/flow.js"
import { Billing, Identities, Users, Verifications } from "../../examples/signup/services.js"

const check = (newBilling: (limits: Record<string, number>) => Billing) =>
  checkFlow({
    seed: 1,
    runs: 20,
    strict: true,
    input: fc.record({
      email: fc.constantFrom("ana@example.com", "ana@example.invalid"),
      username: fc.constant("ana"),
      plan: fc.constantFrom("pro", "free", "team"),
      card: fc.constant("visa"),
    }),
    setup: () => {
      const users = new Users()
      const identities = new Identities()
      const verifications = new Verifications()
      const billing = newBilling({ visa: 2000 })
      return {
        flow: signup
          .provide(Users, users)
          .provide(Identities, identities)
          .provide(Verifications, verifications)
          .provide(Billing, billing),
        // Mail that went out is left out: only its link can be taken back.
        snapshot: () => ({
          users: users.list().length,
          identities: identities.list().length,
          links: verifications.list().length,
          charges: billing.list().map(({ cents }) => cents),
        }),
      }
    },
    invariant: ({ input, outcome, after }) => {
      if (outcome.status === "committed")
        expect(after).toEqual({ users: 1, identities: 1, links: 1, charges: input.plan === "free" ? [] : [900] })
    },
  })

test("a signup makes one of everything or leaves nothing, whatever fails", async () => {
  const { steps, undos } = await check((limits) => new Billing(limits))
  const all = ["gen/createUser", "gen/createIdentity", "gen/sendVerification", "gen/chargeFee"]
  expect(steps.covered).toEqual(expect.arrayContaining(all))
  expect(undos.covered).toEqual(expect.arrayContaining(all))
})

test("the check notices a fee that a retry charges twice", async () => {
  class BillingThatIgnoresKeys extends Billing {
    override charge(key: string, userId: string, card: string, cents: number): Promise<string> {
      return super.charge(this.list().length === 0 ? key : `${key} again`, userId, card, cents)
    }
  }
  await expect(check((limits) => new BillingThatIgnoresKeys(limits))).rejects.toThrow(
    /chargeFee" has its effect, but its reply is lost/,
  )
})
