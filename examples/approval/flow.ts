import { event, tx } from "txgen"
import { z } from "zod"
import { type Expense, holdBudget, payOut } from "./actions.js"

export const approved = event("approved", z.object({ by: z.string().min(1) }))

/** A run keeps the deadline that it was given, whatever this is after a restart. */
const secondsToAnswer = Number(process.env.APPROVAL_SECONDS ?? 120)

export const approveExpense = tx<Expense>("approveExpense")
  .step(holdBudget)
  .wait(approved, { timeout: secondsToAnswer * 1000 })
  .step(payOut)
