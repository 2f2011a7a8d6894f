import { action } from "txgen"
import {
  Billing,
  CardDeclined,
  EmailTaken,
  Identities,
  MailRefused,
  UsernameTaken,
  Users,
  Verifications,
} from "./services.js"

// Every try has the same key, so a service that already did the work does not do it again.
const retry = { attempts: 3, delay: 10, backoff: 2 }

export const createUser = action("createUser", {
  service: "users",
  uses: { users: Users },
  run: async (ctx: { email: string }, { users, key }) => ({
    userId: await users.create(key, ctx.email),
  }),
  undo: (_ctx, { users, key }) => users.withdraw(key),
  cleanup: (_ctx, { users, key }) => users.withdraw(key),
  errors: [EmailTaken],
  retry: { ...retry, except: [EmailTaken] },
})

export const createIdentity = action("createIdentity", {
  service: "identities",
  uses: { identities: Identities },
  run: async (ctx: { userId: string; username: string }, { identities, key }) => ({
    identityId: await identities.create(key, ctx.userId, ctx.username),
  }),
  undo: (_ctx, { identities, key }) => identities.withdraw(key),
  cleanup: (_ctx, { identities, key }) => identities.withdraw(key),
  errors: [UsernameTaken],
  retry: { ...retry, except: [UsernameTaken] },
})

export const sendVerification = action("sendVerification", {
  service: "verifications",
  uses: { verifications: Verifications },
  run: async (ctx: { userId: string; email: string }, { verifications, key }) => ({
    linkId: await verifications.send(key, ctx.userId, ctx.email),
  }),
  undo: (_ctx, { verifications, key }) => verifications.withdraw(key),
  cleanup: (_ctx, { verifications, key }) => verifications.withdraw(key),
  errors: [MailRefused],
  retry: { ...retry, except: [MailRefused] },
})

export const chargeFee = action("chargeFee", {
  service: "billing",
  uses: { billing: Billing },
  run: async (ctx: { userId: string; card: string; cents: number }, { billing, key }) => ({
    chargeId: await billing.charge(key, ctx.userId, ctx.card, ctx.cents),
  }),
  undo: (_ctx, { billing, key }) => billing.withdraw(key),
  cleanup: (_ctx, { billing, key }) => billing.withdraw(key),
  errors: [CardDeclined],
  retry: { ...retry, except: [CardDeclined] },
})
