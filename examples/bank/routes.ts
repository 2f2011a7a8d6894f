import type { IncomingMessage, RequestListener } from "node:http"
import type { Accounts } from "./accounts.js"
import { AccountBusy, InsufficientFunds, NoSuchAccount, type Teller, withdrawalCents } from "./rules.js"

interface Reply {
  status: number
  body: object
  headers?: Record<string, string>
}

const refusals = [
  [NoSuchAccount, 404],
  [InsufficientFunds, 402],
  [AccountBusy, 409],
] as const

function problem(status: number, error: string, message: string): Reply {
  return { status, body: { error, message } }
}

function replyToError(error: unknown): Reply {
  for (const [kind, status] of refusals) if (error instanceof kind) return problem(status, error._tag, error.message)
  console.error(error)
  return problem(500, "Failed", "The bank failed. Look at the balance before you try again")
}

async function answer(request: IncomingMessage, accounts: Accounts, teller: Teller): Promise<Reply> {
  const [, account, withdraws] = /^\/accounts\/([\w-]+)(\/withdrawals)?$/.exec(request.url ?? "") ?? []
  if (account === undefined) return problem(404, "NotFound", "Use GET /accounts/ID or POST /accounts/ID/withdrawals")
  const allow = withdraws ? "POST" : "GET"
  if (request.method !== allow) return { ...problem(405, "WrongMethod", `Use ${allow}`), headers: { allow } }
  // Whoever sends an amount must not be paid a different one.
  if (Number(request.headers["content-length"]) > 0 || "transfer-encoding" in request.headers)
    return problem(400, "UnexpectedBody", `Send no body: a withdrawal is always ${withdrawalCents} cents`)
  const balance = withdraws ? await teller({ account, cents: withdrawalCents }) : (await accounts.read(account)).balance
  return { status: 200, body: { account, balance } }
}

export function routes(accounts: Accounts, teller: Teller): RequestListener {
  return (request, response) => {
    void answer(request, accounts, teller)
      .catch(replyToError)
      .then(({ status, body, headers }) => {
        const json = `${JSON.stringify(body)}\n`
        response.writeHead(status, {
          "content-type": "application/json",
          "content-length": Buffer.byteLength(json),
          "served-by": process.pid,
          ...headers,
        })
        response.end(json)
      })
  }
}
