import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Tracer from "effect/Tracer"
import type { Phase } from "../../types/events.js"
import { isThenable } from "../pending.js"
import { safely } from "./safely.js"
import { activeSdkSpan, sdkTracer, whileActive } from "./sdk.js"
import { traceparentOf } from "./traceparent.js"

type Services = Context.Context<never>

export type Attributes = Readonly<Record<string, string | number | boolean>>

/** What something failed with. It is boxed, since `undefined` can be thrown. */
export type Fault = { readonly error: unknown } | undefined

/** The tracer that the user has provided, if any. */
export function tracerIn(context: Services): Tracer.Tracer | undefined {
  const tracer = Context.getOrUndefined(context, Tracer.Tracer)
  return tracer === Tracer.nativeTracer ? undefined : tracer
}

/** The caller's span: that of the fiber which is running, or else the SDK's active one. */
function callerSpan(): Tracer.AnySpan | undefined {
  const fiber = Fiber.getCurrent()
  return (fiber && tracerIn(fiber.context) && fiber.cache.span) ?? activeSdkSpan()
}

/** The caller's span as a W3C `traceparent`, if it has one. To be called before the caller's first `await`. */
export const currentTraceparent = (): string | undefined => safely(() => traceparentOf(callerSpan()))

export const nameOfCall = (phase: Phase, name: string): string => (phase === "run" ? name : `${phase} ${name}`)

/** Never its message or its fields, which may quote a payload or a password. */
function typeOf(error: unknown): string {
  if (!(error instanceof Error)) return "_OTHER"
  const { _tag } = error as { _tag?: unknown }
  return typeof _tag === "string" ? _tag : error.constructor.name
}

/** One span of txgen's own. */
export class Span {
  isOpen = true

  constructor(
    private readonly context: Services,
    readonly inner: Tracer.Span,
  ) {}

  get traceparent(): string | undefined {
    return safely(() => traceparentOf(this.inner))
  }

  /** Calls user code, so that the SDK's spans in it nest in this one. */
  around<Args extends unknown[]>(fn: (...args: Args) => unknown, ...args: Args): unknown {
    return whileActive(this.inner, () => {
      const returned = fn(...args)
      // A query builder starts its work only when it is awaited.
      return isThenable(returned) ? Promise.resolve(returned) : returned
    })
  }

  /** The services for an Effect, so that its spans nest in this one. */
  within(context: Services): Services {
    const tracer = tracerIn(context) ?? tracerIn(this.context)!
    return Context.add(Context.add(context, Tracer.Tracer, tracer), Tracer.ParentSpan, this.inner)
  }

  end(attributes: Attributes, fault: Fault): void {
    if (!this.isOpen) return
    this.isOpen = false
    const type = fault && (safely(() => typeOf(fault.error)) ?? "_OTHER")
    safely(() => {
      for (const [key, value] of Object.entries(attributes)) this.inner.attribute(key, value)
      if (type !== undefined) this.inner.attribute("error.type", type)
      const exit = type === undefined ? Exit.void : Exit.fail({ name: type, message: type })
      this.inner.end(Context.get(this.context, Clock.Clock).currentTimeNanosUnsafe(), exit)
    })
  }
}

/** Makes spans with one tracer, so that none is reported twice: Effect's, or else the SDK's. */
export class Spans {
  private constructor(private readonly context: Services) {}

  static of(context: Services): Spans | undefined {
    if (tracerIn(context) !== undefined) return new Spans(context)
    const tracer = safely(sdkTracer)
    return tracer && new Spans(Context.add(context, Tracer.Tracer, tracer))
  }

  /** With no `parent`, it starts a trace. */
  start(name: string, options: Tracer.SpanOptionsNoTrace): Span | undefined {
    return this.#start(name, { root: options.parent === undefined, ...options })
  }

  startInCaller(name: string, attributes: Attributes): Span | undefined {
    const { context } = this
    // The SDK finds its active span itself, and the baggage and trace state with it.
    const findsParent = () => Context.getOrUndefined(context, Tracer.ParentSpan) ?? tracerIn(context) === sdkTracer()
    return this.#start(name, { attributes, parent: safely(() => (findsParent() ? undefined : callerSpan())) })
  }

  #start(name: string, options: Tracer.SpanOptionsNoTrace): Span | undefined {
    return safely(() => new Span(this.context, Effect.runSyncWith(this.context)(Effect.makeSpan(name, options))))
  }
}
