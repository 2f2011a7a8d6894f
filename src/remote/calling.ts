import * as Context from "effect/Context"
import type { SqlClient } from "../engine/store.js"
import type { Result } from "../runtime/host.js"
import type { Values } from "../runtime/model.js"
import { Pending } from "../runtime/pending.js"
import { nameOfCall, type Spans } from "../runtime/telemetry/spans.js"
import { spanNamedBy } from "../runtime/telemetry/traceparent.js"
import type { Phase } from "../types/events.js"
import type { Request } from "../wire/messages.js"
import type { HandlerValue } from "./command.js"

/** Where a handler runs. */
export interface Premises {
  readonly context: Context.Context<never>
  /** Aborted when the worker loses its lease, and another may run the command. */
  readonly signal: AbortSignal
  readonly spans: Spans | undefined
}

class HandlerCall extends Pending {
  constructor(
    protected readonly context: Context.Context<never>,
    private readonly settle: (result: Result) => void,
  ) {
    super()
  }

  protected onValue(value: unknown): void {
    this.settle({ ok: true, value })
  }

  protected onError(error: unknown, typed: boolean): void {
    this.settle({ ok: false, error, typed })
  }
}

/** Calls one of a handler's functions. Never rejects. */
export function call(
  handler: HandlerValue,
  phase: Phase,
  values: Values,
  { key, runId, attempt, traceparent }: Request,
  { context, signal, spans }: Premises,
  db: SqlClient | undefined,
): Promise<Result> {
  const { service, name } = handler.command
  const span = spans?.start(nameOfCall(phase, name), {
    parent: spanNamedBy(traceparent),
    kind: "server",
    attributes: { "txgen.service": service, "txgen.run_id": runId, "txgen.phase": phase, "txgen.attempt": attempt },
  })
  return new Promise((resolve) => {
    const settle = (result: Result): void => {
      span?.end({ "txgen.status": result.ok ? "done" : "failed" }, result.ok ? undefined : result)
      resolve(result)
    }
    try {
      const step: Record<string, unknown> = { key, runId, attempt, signal }
      if (phase !== "run") step.undoKey = `${key}.undo`
      if (db !== undefined) step.db = db
      for (const [property, service] of handler.uses) step[property] = Context.getUnsafe(context, service)
      const perform = (): unknown => handler[phase]!(values, step)
      new HandlerCall(span?.within(context) ?? context, settle).follow(span ? span.around(perform) : perform())
    } catch (error) {
      settle({ ok: false, error, typed: false })
    }
  })
}
