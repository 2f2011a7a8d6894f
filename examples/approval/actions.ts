import { action } from "txgen"
import { Books } from "./services.js"

export interface Expense {
  expenseId: string
  cents: number
}

export const holdBudget = action("holdBudget", {
  service: "books",
  uses: { books: Books },
  run: ({ expenseId, cents }: Expense, { books, key }) => books.enter(key, { kind: "held", expenseId, cents }),
  undo: (_ctx, { books, key }) => books.withdraw(key),
  cleanup: (_ctx, { books, key }) => books.withdraw(key),
})

export const payOut = action("payOut", {
  service: "books",
  uses: { books: Books },
  run: ({ expenseId, cents }: Expense, { books, key }) => books.enter(key, { kind: "paid", expenseId, cents }),
  undo: (_ctx, { books, key }) => books.withdraw(key),
  cleanup: (_ctx, { books, key }) => books.withdraw(key),
})
