export class EmailTaken extends Error {
  readonly _tag = "EmailTaken"
}

export class UsernameTaken extends Error {
  readonly _tag = "UsernameTaken"
}

export class MailRefused extends Error {
  readonly _tag = "MailRefused"
}

export class CardDeclined extends Error {
  readonly _tag = "CardDeclined"
}

/** Keeps one entry for each idempotency key, so that a request can be repeated and withdrawn safely. */
class Register<Entry> {
  readonly #byKey = new Map<string, Entry & { id: string }>()
  readonly #withdrawnKeys = new Set<string>()
  #count = 0

  constructor(private readonly prefix: string) {}

  /** Gives the entry's id. `make` is called only for a new key, and may refuse by throwing. */
  protected add(key: string, make: () => Entry): string {
    if (this.#withdrawnKeys.has(key)) throw new Error(`The request for this ${this.prefix} was withdrawn`)
    const entry = this.#byKey.get(key) ?? { ...make(), id: `${this.prefix}-${++this.#count}` }
    this.#byKey.set(key, entry)
    return entry.id
  }

  /** Removes what this key made, if anything. The request may still be on its way, so the key is barred too. */
  async withdraw(key: string): Promise<void> {
    this.#withdrawnKeys.add(key)
    this.#byKey.delete(key)
  }

  list(): (Entry & { id: string })[] {
    return structuredClone([...this.#byKey.values()])
  }
}

/** Keeps one user for each email address. */
export class Users extends Register<{ email: string }> {
  constructor() {
    super("user")
  }

  async create(key: string, email: string): Promise<string> {
    return this.add(key, () => {
      if (this.list().some((user) => user.email === email)) throw new EmailTaken(`${email} already has an account`)
      return { email }
    })
  }
}

/** Keeps the names under which users log in. */
export class Identities extends Register<{ userId: string; username: string }> {
  constructor() {
    super("identity")
  }

  async create(key: string, userId: string, username: string): Promise<string> {
    return this.add(key, () => {
      if (this.list().some((known) => known.username === username)) throw new UsernameTaken(`${username} is taken`)
      return { userId, username }
    })
  }
}

/** Mails verification links. A mail cannot be taken back, so to withdraw one is to make its link stop working. */
export class Verifications extends Register<{ userId: string; email: string }> {
  /** The address of every mail that went out. */
  readonly sent: string[] = []

  constructor() {
    super("link")
  }

  async send(key: string, userId: string, email: string): Promise<string> {
    return this.add(key, () => {
      if (email.endsWith(".invalid")) throw new MailRefused(`No server takes mail for ${email}`)
      this.sent.push(email)
      return { userId, email }
    })
  }
}

/** Charges cards up to their limits, in cents. To withdraw a charge is to refund it. */
export class Billing extends Register<{ userId: string; card: string; cents: number }> {
  readonly #limits: Map<string, number>

  constructor(limits: Record<string, number>) {
    super("charge")
    this.#limits = new Map(Object.entries(limits))
  }

  async charge(key: string, userId: string, card: string, cents: number): Promise<string> {
    return this.add(key, () => {
      const spent = this.list().reduce((sum, charge) => sum + (charge.card === card ? charge.cents : 0), 0)
      if (spent + cents > (this.#limits.get(card) ?? 0))
        throw new CardDeclined(`Card ${card} does not cover ${cents} cents`)
      return { userId, card, cents }
    })
  }
}
