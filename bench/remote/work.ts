/** In each saga, one after another. Each asks the service to add one to a count. */
export const STEPS = 4

export interface Place {
  readonly broker: string
  readonly service: string
  /** Each side has a PostgreSQL database of its own. */
  readonly database: string
}

export interface Asker {
  /** Gives the count. */
  readonly saga: () => Promise<number>
  /** To delete afterwards. */
  readonly queues: readonly string[]
}

/** The two sides, which run in two processes. */
export interface Contender {
  answer(place: Place): Promise<void>
  ask(place: Place): Promise<Asker>
}
