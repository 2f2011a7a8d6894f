import { InvalidInput } from "../runtime/errors.js"
import { encodeError } from "./codec.js"
import {
  barsCancelling,
  type Ended,
  type Entry,
  entryOf,
  type Fact,
  type Hint,
  isRemedy,
  type Message,
} from "./entries.js"
import type { Home } from "./home.js"
import { Inbox, open } from "./inbox.js"
import type { Registered } from "./registry.js"
import { refusalOfRemedy } from "./remedies.js"
import type { RunLog } from "./run-log.js"
import type { Mail } from "./store.js"
import type { Tape } from "./tape/tape.js"

/** A resident, as its mail sees it. */
export interface Addressee {
  readonly id: string
  readonly flow: Registered
  readonly log: RunLog
  readonly tape: Tape | undefined
  readonly ending: Ended | undefined
  readonly isOver: boolean
  readonly leaving: boolean
  append(fact: Fact): void
  stopTape(): void
  /** Goes on, if it has its keys or can take them now. */
  tryKeys(): Promise<void>
}

/** Takes one run's mail into its log, or refuses it there. */
export class Postroom {
  readonly #inbox: Inbox

  constructor(
    private readonly run: Addressee,
    private readonly home: Pick<Home, "closing" | "takeReply">,
    entries: readonly Entry[],
  ) {
    this.#inbox = new Inbox(entries)
  }

  cancelsIn(all: readonly Mail[]): Message[] {
    return all
      .filter((mail) => !this.#inbox.has(mail))
      .map((mail) => open(mail)[0])
      .filter((message) => message.type === "cancelled")
  }

  async read(all: readonly Mail[]): Promise<void> {
    const { run } = this
    for (const mail of all) {
      if (run.leaving || this.home.closing) return
      const [message, at] = open(mail)
      const isNew = !this.#inbox.has(mail)
      if (isNew && this.#isEarly(message)) continue
      const checked = isNew ? await this.#check(message) : undefined
      if (run.leaving) return
      this.#inbox.add(mail)
      run.log.take(mail.id)
      if (checked instanceof InvalidInput) run.append({ type: "refused", mail: mail.id, value: encodeError(checked) })
      else if (checked !== undefined) await this.#receive(checked, at)
    }
  }

  /** Such mail stays in the store for a later look. */
  #isEarly(message: Message | Hint): boolean {
    const { tape, ending } = this.run
    // A reply can come before its call has been made again in this process.
    if (message.type === "reply") return tape?.calls.isAboutToAsk(message.reply.key) ?? false
    // A straggler is being undone, or the run is acting on the word about another step.
    return (ending === undefined ? message.type === "resolved" : isRemedy(message)) && (tape?.calls.working ?? false)
  }

  async #check(message: Message | Hint): Promise<Message | InvalidInput | undefined> {
    const { run } = this
    const { tape, ending } = run
    if (message.type === "nudge") return run.tryKeys().then(() => undefined)
    if (message.type === "reply") return this.home.takeReply(message.reply).then(() => undefined)
    if (message.type === "cancelled") {
      const isTooLate = tape === undefined && run.log.lines.map(entryOf).some(barsCancelling)
      return ending === undefined && !isTooLate ? message : undefined
    }
    if (message.type !== "event") return refusalOfRemedy(run.id, ending, message) ?? message
    const awaited = tape?.run.awaited(message.name) ?? run.flow.program.events.get(message.name)
    return this.#inbox.check(message, awaited)
  }

  async #receive(message: Message, at: number): Promise<void> {
    const { run } = this
    if (run.isOver) return
    const goesOn = isRemedy(message)
    // To go forward from a failure, the run is played again without it.
    if (goesOn && run.ending?.way !== "back") run.stopTape()
    if (run.tape === undefined) run.append(message)
    else run.tape.receive(message, at)
    if (goesOn) await run.tryKeys()
  }
}
