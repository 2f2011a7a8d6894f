export interface Ticket<A> {
  readonly value: A
  previous: Ticket<A> | undefined
  next: Ticket<A> | undefined
}

/** First in, first out, and a member can leave early, all in constant time. Arrays and sets slow down as they drain. */
export class Queue<A> {
  #first: Ticket<A> | undefined = undefined
  #last: Ticket<A> | undefined = undefined

  get first(): A | undefined {
    return this.#first?.value
  }

  some(test: (value: A) => boolean): boolean {
    for (let ticket = this.#first; ticket !== undefined; ticket = ticket.next) if (test(ticket.value)) return true
    return false
  }

  push(value: A): Ticket<A> {
    const ticket = { value, previous: this.#last, next: undefined }
    if (this.#last === undefined) this.#first = ticket
    else this.#last.next = ticket
    return (this.#last = ticket)
  }

  shift(): A | undefined {
    const ticket = this.#first
    if (ticket !== undefined) this.remove(ticket)
    return ticket?.value
  }

  /** Does nothing if the ticket has already left. */
  remove(ticket: Ticket<A>): void {
    const { previous, next } = ticket
    if (previous === undefined && this.#first !== ticket) return
    if (previous === undefined) this.#first = next
    else previous.next = next
    if (next === undefined) this.#last = previous
    else next.previous = previous
    ticket.previous = ticket.next = undefined
  }
}
