import type { SignupInput } from "./flow.js"
import { Billing, Identities, Users, Verifications } from "./services.js"

export interface Scenario {
  readonly title: string
  readonly input: SignupInput
  readonly users: Users
  readonly identities: Identities
  readonly verifications: Verifications
  readonly billing: Billing
}

class UsersThatAreDown extends Users {
  override async create(): Promise<string> {
    throw new Error("The users service is down")
  }
}

class BillingThatLosesTheFirstReply extends Billing {
  #calls = 0

  override async charge(key: string, userId: string, card: string, cents: number): Promise<string> {
    const id = await super.charge(key, userId, card, cents)
    if (++this.#calls === 1) throw Object.assign(new Error("The connection was reset"), { code: "ECONNRESET" })
    return id
  }
}

class UsersThatCannotDelete extends Users {
  override async withdraw(): Promise<void> {
    throw new Error("Deleting is switched off")
  }
}

const ana = { email: "ana@example.com", username: "ana", plan: "pro", card: "visa" } as const
const limits = { visa: 2000 }

function scenario(title: string, changes: Partial<Scenario> = {}): Scenario {
  return {
    title,
    input: ana,
    users: new Users(),
    identities: new Identities(),
    verifications: new Verifications(),
    billing: new Billing(limits),
    ...changes,
  }
}

/** The ways a signup can go, each with fresh services. */
export async function scenarios(): Promise<Scenario[]> {
  const identities = new Identities()
  await identities.create("an earlier signup", "user-0", "ana")
  return [
    scenario("All is well"),
    scenario("The plan is free", { input: { email: ana.email, username: ana.username, plan: "free" } }),
    scenario("The fee is charged, but the first reply is lost", { billing: new BillingThatLosesTheFirstReply(limits) }),
    scenario("The users service is down", { users: new UsersThatAreDown() }),
    scenario("The username is taken", { identities }),
    scenario("The mail is refused", { input: { ...ana, email: "ana@example.invalid" } }),
    scenario("The card is declined", { input: { ...ana, plan: "team" } }),
    scenario("The card is declined, and the user cannot be deleted", {
      input: { ...ana, plan: "team" },
      users: new UsersThatCannotDelete(),
    }),
  ]
}
