import fc from "fast-check"
import { checkFlow } from "txgen/testing"
import { expect, onTestFinished, test } from "vitest"
import { Accounts } from "../../examples/bank/accounts.js"
import { oneLock, optimistic, optimisticWithQueues, perAccount, unprotected } from "../../examples/bank/flows.js"

const flows = { unprotected, oneLock, perAccount, optimistic, optimisticWithQueues }

function openAccounts(Kind = Accounts) {
  const accounts = new Kind(":memory:")
  accounts.open(100_000, ["1"])
  return accounts
}

const check = (name: keyof typeof flows, Kind = Accounts) =>
  checkFlow({
    seed: 1,
    runs: 4,
    input: fc.record({ account: fc.constantFrom("1", "1", "1", "none"), cents: fc.integer({ min: 1, max: 130_000 }) }),
    setup: () => {
      const accounts = openAccounts(Kind)
      return {
        flow: (flows[name] as typeof optimistic).provide(Accounts, accounts),
        snapshot: async () => (await accounts.read("1")).balance,
        teardown: () => accounts.close(),
      }
    },
    invariant: ({ input, outcome, after }) =>
      after >= 0 && after === 100_000 - (outcome.status === "committed" ? input.cents : 0),
  })

test.for(["unprotected", "oneLock", "perAccount"] as const)(
  "a lone run of %s takes the amount once or not at all, or says that its write is in doubt",
  async (name) => {
    const { steps, stuck } = await check(name)
    expect(steps.missed).toEqual([])
    expect(stuck).toMatchObject([{ step: "writeBalance", reason: "inDoubt" }])
  },
)

test.for(["optimistic", "optimisticWithQueues"] as const)(
  "a lone run of %s takes the amount once or not at all",
  async (name) => {
    const { steps, undos, stuck } = await check(name)
    expect([steps.missed, undos.missed, stuck]).toEqual([[], [], []])
  },
)

test("the check notices a write that is not paid back", async () => {
  class AccountsThatKeepTheMoney extends Accounts {
    override async refund(): Promise<void> {}
  }
  await expect(check("optimistic", AccountsThatKeepTheMoney)).rejects.toThrow(/likely step: ".*writeIfUnchanged"/)
})

test("a refund pays back once, and bars a write that comes after it", async () => {
  const accounts = openAccounts()
  onTestFinished(() => accounts.close())
  const withdrawal = { account: "1", cents: 5000, newBalance: 95_000 }

  expect(await accounts.writeIfUnchanged("paid", { ...withdrawal, version: 0 })).toBe(true)
  await accounts.refund("paid", { ...withdrawal, version: 0 })
  await accounts.refund("paid", { ...withdrawal, version: 0 })

  const { version } = await accounts.read("1")
  await accounts.refund("late", { ...withdrawal, version })
  expect(await accounts.writeIfUnchanged("late", { ...withdrawal, version })).toBe(false)
  expect(await accounts.read("1")).toMatchObject({ balance: 100_000 })
})
