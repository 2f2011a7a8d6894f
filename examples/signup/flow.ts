import { tx } from "txgen"
import { chargeFee, createIdentity, createUser, sendVerification } from "./actions.js"

export type SignupInput = { email: string; username: string } & (
  { plan: "free" } | { plan: "pro" | "team"; card: string }
)

const feeInCents = { pro: 900, team: 4900 }

export const signup = tx<SignupInput>("signup").gen(function* (ctx, { step }) {
  const { userId } = yield* step(createUser, ctx)
  yield* step(createIdentity, { userId, username: ctx.username })
  yield* step(sendVerification, { userId, email: ctx.email })
  if (ctx.plan !== "free") yield* step(chargeFee, { userId, card: ctx.card, cents: feeInCents[ctx.plan] })
  return { userId }
})
