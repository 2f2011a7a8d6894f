import { expect, test } from "vitest"
import { runExample } from "./support.js"

test("the signup example prints each step's output and tries, and what the services keep, for every way it can go", async () => {
  const runs = (await runExample("signup")).trim().split("\n\n")

  expect(runs.map((run) => /^(.+)[^]+outcome +(.+)[^]+services +keep (.+)/.exec(run)?.slice(1))).toEqual([
    ["All is well", "committed: user-1, on the pro plan", "user-1, identity-1, link-1, charge-1"],
    ["The plan is free", "committed: user-1, on the free plan", "user-1, identity-1, link-1"],
    [
      "The fee is charged, but the first reply is lost",
      "committed: user-1, on the pro plan",
      "user-1, identity-1, link-1, charge-1",
    ],
    ["The users service is down", "rolledBack: failed at gen/createUser", "nothing"],
    // The identity that is left is the one that had the name before.
    ["The username is taken", "rolledBack: failed at gen/createIdentity", "identity-1"],
    ["The mail is refused", "rolledBack: failed at gen/sendVerification", "nothing"],
    ["The card is declined", "rolledBack: failed at gen/chargeFee", "nothing"],
    ["The card is declined, and the user cannot be deleted", "stuck: gen/createUser undoFailed", "user-1"],
  ])
  expect(runs[2]).toContain(`chargeFee: done, 2 tries, gave {"chargeId":"charge-1"}`)
  expect(runs[3]).toContain("createUser: failed, 3 tries")
  expect(runs[6]).toContain(`
  failed      chargeFee: Card visa does not cover 4900 cents
  cleaned up  chargeFee
  undone      sendVerification
  undone      createIdentity
  undone      createUser
`)
  expect(runs[7]).toContain("undo failed createUser: Deleting is switched off")
})
