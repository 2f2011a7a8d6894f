import type { ComponentChildren, VNode } from "preact"
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import type { Receipt } from "../../engine/desk.js"
import type { Detail } from "../types.js"
import { ask, Trouble } from "./api.js"
import { visible, visibleLines } from "./words.js"

type Left = Detail["unresolved"][number]

export type Deed = { readonly verb: "send" | "cancel" | "retry" } | { readonly verb: "resolve"; readonly left: Left }

interface Props {
  readonly run: Detail
  readonly deed: Deed
  /** With a receipt if the deed was done. */
  readonly onClose: (receipt: Receipt | undefined) => void
}

interface Question extends Props {
  readonly title: string
  readonly confirm: string
  /** Throws if a field is wrong. */
  readonly body?: () => object
  readonly sendId?: string
  readonly children: ComponentChildren
}

function Confirmation({ run, deed, onClose, title, confirm, body, sendId, children }: Question): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const receipt = useRef<Receipt | undefined>(undefined)
  const [mistake, setMistake] = useState<string>()
  const [isBusy, setBusy] = useState(false)
  useLayoutEffect(() => dialog.current!.showModal(), [])

  async function submit(event: Event): Promise<void> {
    event.preventDefault()
    if (isBusy) return
    setBusy(true)
    setMistake(undefined)
    try {
      receipt.current = (await ask<{ result: Receipt }>(
        deed.verb,
        { run: run.id },
        { body: body?.() ?? {}, key: sendId },
      ))!.result
      dialog.current?.close()
    } catch (error) {
      const isInDoubt = error instanceof Trouble && (error.status === 0 || error.status >= 500)
      setMistake(
        (error as Error).message + (isInDoubt ? "\nIt may have been stored all the same. Look at the timeline." : ""),
      )
      setBusy(false)
    }
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby="question"
      onClose={() => onClose(receipt.current)}
      onCancel={(event) => isBusy && event.preventDefault()}
    >
      <form onSubmit={(event) => void submit(event)}>
        <h2 id="question">{title}</h2>
        <p class="quiet">
          Run <code>{visible(run.id)}</code>
        </p>
        {children}
        {mistake !== undefined && (
          <p class="mistake" role="alert">
            {visibleLines(mistake)}
          </p>
        )}
        <div class="buttons">
          <button type="button" disabled={isBusy} onClick={() => dialog.current!.close()}>
            Go back
          </button>
          <button class={deed.verb === "cancel" ? "primary danger" : "primary"} aria-disabled={isBusy}>
            {isBusy ? "Working…" : confirm}
          </button>
        </div>
      </form>
    </dialog>
  )
}

function parsed(what: string, text: string): unknown {
  try {
    return text.trim() === "" ? undefined : JSON.parse(text)
  } catch (error) {
    throw new Error(`${what} is not JSON: ${(error as Error).message}`, { cause: error })
  }
}

const JsonField = (props: {
  readonly label: string
  readonly text: string
  readonly onText: (text: string) => void
}): VNode => (
  <label>
    {props.label}
    <textarea
      rows={5}
      spellcheck={false}
      placeholder="JSON, or nothing"
      value={props.text}
      onInput={({ currentTarget }) => props.onText(currentTarget.value)}
    />
  </label>
)

function Send(props: Props): VNode {
  const { events } = props.run
  const [event, setEvent] = useState(events[0] ?? "")
  const [payload, setPayload] = useState("")
  // The same message again, after an answer that was lost, is not a second event. Plain HTTP has no `randomUUID`.
  const sendId = useMemo(() => crypto.getRandomValues(new Uint32Array(4)).join("-"), [event, payload])
  return (
    <Confirmation
      {...props}
      title="Send an event?"
      confirm="Send"
      sendId={sendId}
      body={() => ({ event, payload: parsed("The payload", payload) })}
    >
      <label>
        Event
        <input
          required
          list="events"
          spellcheck={false}
          value={event}
          onInput={({ currentTarget }) => setEvent(currentTarget.value)}
        />
      </label>
      <datalist id="events">
        {events.map((name) => (
          <option value={name} />
        ))}
      </datalist>
      {event !== "" && !events.includes(event) && (
        <p class="quiet">The run's plan shows no wait for this event. It is kept until one takes it.</p>
      )}
      <JsonField label="Payload" text={payload} onText={setPayload} />
    </Confirmation>
  )
}

const FINDINGS: Record<Left["reason"], Readonly<Record<string, string>>> = {
  undoFailed: { undone: "I have undone it myself. The run goes on without calling the undo." },
  inDoubt: {
    done: "It happened. The run goes on from there, or undoes it if it is rolling back.",
    absent: "It did not happen. The run rolls back, unless it is past its pivot.",
    undone: "It happened, and I have undone it myself. The run rolls back, unless it is past its pivot.",
  },
  afterPivot: {
    done: "Its work is done. The run goes on after it.",
    absent: "It did not happen. The run calls it again.",
  },
  flowChanged: {},
}

function Resolve({ left, ...props }: Props & { readonly left: Left }): VNode {
  const [as, setAs] = useState<string>()
  const [output, setOutput] = useState("")
  function body(): object {
    // The same word means something else for another reason, and the engine would take it.
    if (!props.run.unresolved.some(({ step, reason }) => step === left.step && reason === left.reason))
      throw new Error("The run has changed since this was asked. Go back and look at it.")
    return { step: left.step, as, output: as === "done" ? parsed("The output", output) : undefined }
  }
  return (
    <Confirmation {...props} title={`Resolve ${visible(left.step)}?`} confirm="Resolve" body={body}>
      <fieldset>
        <legend>txgen takes your word for this, and cannot check it.</legend>
        {Object.entries(FINDINGS[left.reason]).map(([value, meaning]) => (
          <label class="choice">
            <input type="radio" name="as" required checked={as === value} onChange={() => setAs(value)} />
            {meaning}
          </label>
        ))}
      </fieldset>
      {as === "done" && <JsonField label="What the step gave" text={output} onText={setOutput} />}
    </Confirmation>
  )
}

export function DeedDialog(props: Props): VNode {
  const { deed } = props
  switch (deed.verb) {
    case "send":
      return <Send {...props} />
    case "resolve":
      return <Resolve {...props} left={deed.left} />
    case "retry":
      return (
        <Confirmation {...props} title="Retry this run?" confirm="Retry">
          <p>What it left unresolved is tried again. If that fails, the run is stuck again.</p>
        </Confirmation>
      )
    case "cancel":
      return (
        <Confirmation {...props} title="Cancel this run?" confirm="Cancel and roll back">
          <p>It stops, and the steps that have happened are undone. This cannot be taken back.</p>
        </Confirmation>
      )
  }
}
