import { Effect } from "effect"
import fc from "fast-check"
import { action, tx } from "txgen"
import { checkFlow } from "txgen/testing"
import { confirm, Declined, Ledger, payment, type Payment, type Planted, voids } from "./world.js"

export const money: Planted[] = [
  {
    bug: "a debit with no undo",
    likelyStep: "debit",
    says: /snapshot\.payer: .* -> -1\n/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: payment,
        setup: () => {
          const bank = new Ledger()
          const run = (ctx: Payment, { key }: { key: string }) => bank.post(key, "payer", -ctx.cents)
          const debit = buggy ? action("debit", { run }) : action("debit", { run, ...voids(bank) })
          return { flow: tx("transfer").step(debit).pivot(confirm), snapshot: bank.snapshot }
        },
      }),
  },
  {
    bug: "a refund that forgets the fee",
    likelyStep: "charge",
    says: /snapshot\.card: .* -> -30\n/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: payment,
        setup: () => {
          const bank = new Ledger()
          const charge = action("charge", {
            run: async (ctx: Payment, { key }) => {
              bank.post(key, "card", -(ctx.cents + 30))
              return { charged: ctx.cents + 30 }
            },
            undo: async (ctx, { undoKey }) => bank.post(undoKey, "card", buggy ? ctx.cents : ctx.charged),
            cleanup: voids(bank).cleanup,
          })
          return { flow: tx("checkout").step(charge).step(confirm), snapshot: bank.snapshot }
        },
      }),
  },
  {
    bug: "a retried payout that makes a new key for each attempt",
    likelyStep: "payOut",
    says: /"payOut" has its effect, but its reply is lost/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: payment,
        setup: () => {
          const bank = new Ledger()
          const keyOf = (key: string, attempt: number) => (buggy ? `${key}/${attempt}` : key)
          const payOut = action("payOut", {
            run: (ctx: Payment, { key, attempt }) =>
              Effect.sync(() => bank.post(keyOf(key, attempt), "seller", ctx.cents)).pipe(
                Effect.as({ paidAs: keyOf(key, attempt) }),
              ),
            undo: (ctx) => Effect.sync(() => bank.void(ctx.paidAs)),
            cleanup: (_ctx, { key }) => [1, 2, 3].forEach((attempt) => bank.void(keyOf(key, attempt))),
            retry: { attempts: 3, delay: "1 minute", backoff: 2 },
          })
          return { flow: tx("payout").step(payOut).step(confirm), snapshot: bank.snapshot }
        },
      }),
  },
  {
    bug: "a cleanup that refunds a charge which never happened",
    likelyStep: "charge",
    says: /"charge" fails .*before it has any effect/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: payment,
        setup: () => {
          const bank = new Ledger()
          const charge = action("charge", {
            run: async (ctx: Payment, { key }) => bank.post(key, "card", -ctx.cents),
            undo: voids(bank).undo,
            cleanup: (ctx, { key, undoKey }) => (buggy ? bank.post(undoKey, "card", ctx.cents) : bank.void(key)),
          })
          return { flow: tx("checkout").step(charge).step(confirm), snapshot: bank.snapshot }
        },
      }),
  },
  {
    bug: "a fallback handler whose undo refunds the wrong account",
    likelyStep: "chargeWallet",
    says: /chargeCard" fails with Declined/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: payment,
        setup: () => {
          const bank = new Ledger()
          const chargeCard = action("chargeCard", {
            run: (ctx: Payment, { key }) => bank.post(key, "card", -ctx.cents),
            ...voids(bank),
            errors: [Declined],
          })
          const chargeWallet = action("chargeWallet", {
            run: (ctx: Payment, { key }) => bank.post(key, "wallet", -ctx.cents),
            undo: (ctx, { undoKey }) => bank.post(undoKey, buggy ? "card" : "wallet", ctx.cents),
            cleanup: voids(bank).cleanup,
          })
          const flow = tx("pay").recover(chargeCard, [Declined], chargeWallet).step(confirm)
          return { flow, snapshot: bank.snapshot }
        },
      }),
  },
  {
    bug: "a refund that is capped, which only the largest amounts show",
    likelyStep: "charge",
    says: /input: +\{ cents: 97001 \}/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: payment,
        setup: () => {
          const bank = new Ledger()
          const charge = action("charge", {
            run: (ctx: Payment, { key }) => bank.post(key, "card", -ctx.cents),
            undo: (ctx, { undoKey }) => bank.post(undoKey, "card", buggy ? Math.min(ctx.cents, 97_000) : ctx.cents),
            cleanup: voids(bank).cleanup,
          })
          return { flow: tx("checkout").step(charge).pivot(confirm), snapshot: bank.snapshot }
        },
      }),
  },
  {
    bug: "an undo that converts back and loses a cent",
    likelyStep: "exchange",
    says: /snapshot\.euros/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: fc.record({ cents: fc.integer({ min: 1, max: 5000 }), percent: fc.constantFrom(100, 200, 85) }),
        setup: () => {
          const bank = new Ledger()
          const exchange = action("exchange", {
            run: (ctx: Payment & { percent: number }, { key }) => {
              bank.post(key, "euros", -ctx.cents)
              return { pence: Math.floor((ctx.cents * ctx.percent) / 100) }
            },
            undo: (ctx, { undoKey }) =>
              bank.post(undoKey, "euros", buggy ? Math.floor((ctx.pence * 100) / ctx.percent) : ctx.cents),
            cleanup: voids(bank).cleanup,
          })
          return { flow: tx("exchange").step(exchange).step(confirm), snapshot: bank.snapshot }
        },
      }),
  },
  {
    bug: "a credit after the pivot that pays twice when it is retried",
    says: /"credit" has its effect, but its reply is lost/,
    check: (buggy, options) =>
      checkFlow({
        ...options,
        input: payment,
        setup: () => {
          const bank = new Ledger()
          const flow = tx<Payment>("transfer")
            .pivot(action("debit", { run: (ctx: Payment, { key }) => bank.post(key, "payer", -ctx.cents) }))
            .step("credit", (ctx, { key }) =>
              buggy ? bank.add("payee", ctx.cents) : bank.post(key, "payee", ctx.cents),
            )
          return { flow, snapshot: () => bank.total("payer") + bank.total("payee") }
        },
        invariant: ({ before, after }) => before === after,
      }),
  },
]
