import type { Place } from "../plan/ids.js"
import type { Environment } from "./environment.js"
import { Failure } from "./failure.js"
import { merge } from "./merge.js"
import { isValues, kindOf, NO_VALUES, type Values, type Wiring } from "./model.js"
import type { Run } from "./run.js"
import { atOnce, fieldsOf } from "./values.js"
import { isAbort, type Stop, type Strand } from "./strand.js"

/** Where one body of one run stands, and its context so far. */
export class Frame {
  /** The path up to and including the nearest loop turn. */
  turnPath = ""
  insideRetry = false
  /** How many generators it is inside. */
  generators = 0
  /** The generation of a step that was never rolled back. */
  firstGeneration = 0
  /** The turn of a durable `repeat` that its pause and its `until` belong to. */
  lap = ""
  /** What this body's steps gave. The outermost frame has nobody to hand that to, and keeps none. */
  gave: Values | undefined = undefined

  constructor(
    readonly run: Run,
    public strand: Strand,
    public environment: Environment,
    public context: Values,
  ) {}

  /** A frame whose work reaches this one only if the caller passes it to `give`. */
  child(context: Values = this.context, strand: Strand = this.strand): Frame {
    const child = new Frame(this.run, strand, this.environment, context)
    child.turnPath = this.turnPath
    child.insideRetry = this.insideRetry
    child.generators = this.generators
    child.firstGeneration = this.firstGeneration
    child.gave = NO_VALUES
    return child
  }

  turn(place: Place, index: number, context: Values, strand?: Strand): Frame {
    const turn = this.child(context, strand)
    turn.turnPath = `${this.idOf(place)}[${index}]/`
    return turn
  }

  idOf(place: Place): string {
    return this.turnPath + place.idInTurn
  }

  give(values: Values | undefined): void {
    if (values === undefined || values === NO_VALUES) return
    this.context = merge(this.context, values)
    if (this.gave !== undefined) this.gave = merge(this.gave, values)
  }

  /** Adds a value that came from user code. Throws if it cannot be merged. */
  receive(place: Place, value: unknown, into: string | undefined): void {
    if (into !== undefined) this.give({ [into]: value })
    else if (isValues(value)) this.give(fieldsOf(value))
    else if (value !== undefined && value !== null) {
      throw new TypeError(
        `"${place.name}" gave ${kindOf(value)}, which has no keys to add to the context. Give an object, or nothing.`,
      )
    }
  }

  /** What a step or nested flow receives. Throws what its `with` throws. */
  inputFor(place: Place, wiring: Wiring): Values {
    if (wiring.with === undefined) return this.context
    const { recorder } = this.run.host
    if (recorder === undefined) return this.#adapted(place, wiring)
    return recorder.adapt(this.idOf(place), this.context, () => this.#adapted(place, wiring))
  }

  #adapted(place: Place, wiring: Wiring): Values {
    const input = atOnce(wiring.with!(this.context), "`with`")
    if (isValues(input)) return fieldsOf(input)
    throw new TypeError(`The \`with\` of "${place.name}" must return an object, not ${kindOf(input)}.`)
  }

  /** A failure that no action's call caused. It gets a report, so that it stays visible if a block absorbs it. */
  fail(place: Place, error: unknown, declared: boolean): Failure {
    const id = this.idOf(place)
    this.run.steps.push({ id, name: place.name, status: "failed", attempts: 1, error })
    return new Failure(error, declared, id)
  }

  /** The failure of a wait, sleep or spec that `stop` cut short. */
  interrupted(place: Place, stop: Stop): Failure {
    return isAbort(stop) ? this.fail(place, stop.error, true) : this.refuse(place, stop)
  }

  /** The failure of a node that `stop` kept from starting. */
  refuse(place: Place, stop: Stop): Failure {
    return new Failure(stop.error, true, this.idOf(place))
  }
}
