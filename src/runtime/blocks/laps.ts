import type { Frame } from "../frame.js"
import { merge } from "../merge.js"
import { NO_VALUES, type Values } from "../model.js"
import { type Fold, isInFold, type Recorder, type Remedy } from "../recorder.js"

const TURNS_IN_A_FOLD = 100
const STEPS_REWRITTEN_PER_TURN = 5

/** Above any count of rollbacks, since those of folded turns are forgotten. */
const GENERATION_AFTER_FOLDS = 1_000_000

/** Keeps a durable `repeat` small, by folding each stretch of turns that took no event and left nothing to undo. */
export class Laps {
  #from = 0
  #gave: Values = NO_VALUES
  #unfolded = 0
  #mark: number
  #received: number
  /** A `retry` block runs it again. Its turns then share their ids with the earlier ones, and are all kept. */
  readonly #again: boolean

  constructor(
    private readonly recorder: Recorder,
    private readonly frame: Frame,
    private readonly id: string,
  ) {
    const { run } = frame
    this.#mark = frame.strand.trail.length
    this.#received = run.received
    this.#again = run.repeats?.has(id) ?? false
    if (frame.insideRetry && !this.#again) (run.repeats ??= new Map()).set(id, false)
  }

  /** What the steps of its turns count their rollbacks from, so that their keys differ from those of folded turns. */
  get firstGeneration(): number {
    return this.#again && this.frame.run.repeats!.get(this.id) ? GENERATION_AFTER_FOLDS : this.frame.firstGeneration
  }

  /** The turn to take in place of `index`. */
  skip(index: number, allowed: number): number {
    const fold = this.#again || index >= allowed ? undefined : this.recorder.foldAt(this.id, index)
    if (fold === undefined) return index
    this.frame.give((this.#gave = fold.gave))
    this.#from = index
    this.#forget(fold)
    return fold.to
  }

  ended(index: number, gave: Values | undefined): void {
    const { run, strand } = this.frame
    const { trail } = strand
    const mattersLater = trail.slice(this.#mark).some((step) => step.op.action.undo !== undefined)
    if (this.#again || mattersLater || run.received !== this.#received) return this.#restart(index + 1)
    this.#gave = merge(this.#gave, gave)
    // A fold writes the whole log again, so it comes less often after many steps.
    const due = Math.max(TURNS_IN_A_FOLD, this.#mark / STEPS_REWRITTEN_PER_TURN)
    if (++this.#unfolded < due || this.recorder.replaying) return
    const fold = { step: this.id, from: this.#from, to: index + 1, gave: this.#gave }
    if (!this.recorder.fold(fold)) return this.#restart(index + 1)
    trail.length = this.#mark
    this.#forget(fold)
  }

  /** Gives nothing, unless the run got stuck here and a person has had it go on. */
  exhausted(turn: number, error: unknown, done: (remedy: Remedy | undefined) => void): void {
    // No fold may reach across this point, which a replay has to pass.
    this.#restart(turn)
    const impasse = { on: "exhausted", step: this.id, error } as const
    if (this.frame.run.pivot !== "done" || !this.recorder.holdAt(impasse, done)) done(undefined)
  }

  #restart(from: number): void {
    this.#from = from
    this.#gave = NO_VALUES
    this.#unfolded = 0
    this.#mark = this.frame.strand.trail.length
    this.#received = this.frame.run.received
  }

  #forget(fold: Fold): void {
    const { run } = this.frame
    this.#unfolded = 0
    run.steps = run.steps.filter(({ id }) => !isInFold(fold, id))
    for (const id of run.generations?.keys() ?? []) if (isInFold(fold, id)) run.generations!.delete(id)
    if (run.repeats?.has(this.id)) run.repeats.set(this.id, true)
  }
}
