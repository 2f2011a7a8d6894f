import { event, tx } from "txgen"
import { z } from "zod"
import { type Expense, holdBudget, payOut } from "./actions.js"

export const approved = event("approved", z.object({ by: z.string().min(1) }))

/** A run keeps the deadline that it was given, whatever this is after a restart. */
export const approvalWithin = (millis: number) =>
  tx<Expense>("approveExpense").step(holdBudget).wait(approved, { timeout: millis }).step(payOut)

export const approveExpense = approvalWithin(120_000)
