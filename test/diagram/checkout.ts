import { action, event, has, not, spec, tx } from "txgen"

const does = (service, name, options = {}) => action(name, { service, run: () => {}, ...options })
const undoable = (service, name, undo, options = {}) => does(service, name, { undo: does(service, undo), ...options })
const is = (name) => spec(name, () => true)

const screen = tx("screen")
  .optional(is("isTrusted"), (t) => t.succ())
  .step(does("risk", "scoreOrder"))
  .step(does("risk", "checkSanctions"))
  .optional(is("isFraud"), (t) => t.fail(new Error("fraud")))

/** Thirty steps in six services, with every keyword. */
export const checkout = tx("checkout")
  .step(undoable("orders", "createOrder", "rejectOrder", { cleanup: () => {} }))
  .step(does("orders", "priceOrder"))
  .step(screen)
  .optional(has("coupon"), undoable("billing", "redeemCoupon", "restoreCoupon"))
  .loop(
    (ctx) => ctx.lines,
    (t) =>
      t
        .step(undoable("stock", "reserve", "release"))
        .step(undoable("stock", "assignLot", "freeLot", { cleanup: () => {} })),
    { continueOn: ["OutOfStock"] },
  )
  .concurrent(
    (t) => t.step(does("billing", "computeTax")).step(undoable("billing", "draftInvoice", "voidInvoice")),
    (t) => t.step(does("shipping", "checkAddress")).step(does("shipping", "quoteRates")),
    undoable("crm", "holdPoints", "returnPoints"),
  )
  .match("delivery", {
    courier: (t) =>
      t.recover(
        (t) => t.retry(undoable("shipping", "bookCourier", "cancelCourier"), { attempts: 3 }),
        ["NoCourier"],
        undoable("shipping", "bookPost", "cancelPost"),
      ),
    pickup: undoable("stock", "bookLocker", "freeLocker"),
    digital: does("orders", "issueLicence"),
  })
  .optional(not(is("isSmall")), (t) => t.step(does("risk", "askReview")).wait(event("approved"), { timeout: "2 days" }))
  .pivot(does("billing", "chargeCard", { timeout: "30 seconds" }))
  .step(does("orders", "approveOrder"))
  .timeout((t) => t.step(does("stock", "pick")).step(does("stock", "pack")), "4 hours")
  .step(does("shipping", "printLabel"))
  .step(does("shipping", "dispatch", { retry: { attempts: 5 } }))
  .repeat(does("shipping", "track"), { times: 48, every: "1 hour", until: is("arrived") })
  .procedure((t) =>
    t
      .optional(is("optedOut"), (t) => t.succ())
      .sleep("3 days")
      .step(does("crm", "askForRating")),
  )
  .concurrent(does("crm", "awardPoints"), does("billing", "sendInvoice"))
  .step(does("orders", "closeOrder"))
