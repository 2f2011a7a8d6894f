import { connect, type Socket } from "node:net"
import { accountCount, type Bank } from "./bank.js"

/** A kept-alive connection. Node's own client costs as much as the server does, and would set the saturated rate. */
export class Connection {
  readonly #bank: Bank
  readonly #socket: Socket
  #reply = ""
  #pending: { resolve(): void; reject(error: Error): void } | undefined

  constructor(bank: Bank) {
    this.#bank = bank
    this.#socket = connect({ host: bank.url.hostname, port: Number(bank.url.port), noDelay: true })
      .setEncoding("latin1")
      .setTimeout(30_000, () => this.#socket.destroy(new Error("The server is silent")))
      .on("data", (text: string) => this.#receive(text))
      .on("error", (error) => this.#pending?.reject(error))
      .on("close", () => this.#pending?.reject(new Error("The server closed the connection")))
  }

  /** Withdraws from a random account, and rejects unless that is paid. */
  withdraw(): Promise<void> {
    const account = 1 + Math.floor(Math.random() * accountCount)
    return new Promise((resolve, reject) => {
      if (this.#socket.destroyed) throw new Error("The server closed the connection")
      this.#pending = { resolve, reject }
      this.#socket.write(`POST /accounts/${account}/withdrawals HTTP/1.1\r\nHost: ${this.#bank.url.host}\r\n\r\n`)
    })
  }

  close(): void {
    this.#pending = undefined
    this.#socket.destroy()
  }

  #receive(text: string): void {
    this.#reply += text
    // Every reply of the bank ends with one line of JSON.
    if (!this.#reply.endsWith("}\n")) return
    if (this.#reply.startsWith("HTTP/1.1 200")) {
      this.#bank.paid++
      this.#pending?.resolve()
    } else this.#pending?.reject(new Error(`A withdrawal was refused:\n${this.#reply}`))
    this.#reply = ""
  }
}
