import type { ComponentChildren, VNode } from "preact"
import type { Unresolved } from "../../types/outcome.js"
import type { Detail } from "../types.js"
import { Icon, type Look, LOOKS } from "./badge.js"
import type { Deed } from "./dialog.js"
import { numeral, visible, visibleLines } from "./words.js"

const REASONS: Record<Unresolved["reason"], readonly [what: string, remedy: string]> = {
  undoFailed: [
    "could not be undone",
    "Fix the cause and retry, which calls the undo again. If you have undone it yourself, resolve it.",
  ],
  inDoubt: [
    "may or may not have happened",
    "Look in its service, and resolve it with what you find. Or retry, which asks again where that is possible.",
  ],
  afterPivot: [
    "failed after the pivot, so the run cannot roll back",
    "Fix the cause and retry. If you have done its work yourself, resolve it.",
  ],
  flowChanged: ["does not fit the code that is deployed", "Deploy code that the run fits, and retry."],
}

const Banner = ({
  look,
  title,
  children,
}: {
  readonly look: Look
  readonly title: string
  readonly children: ComponentChildren
}): VNode => (
  <section class={`banner ${look.tone}`}>
    <h2>
      <Icon name={look.icon} />
      {title}
    </h2>
    {children}
  </section>
)

const Step = ({ id = "" }: { readonly id: string | undefined }): VNode => <code>{visible(id)}</code>

const Said = ({ message }: { readonly message: string | undefined }): VNode | null =>
  message ? <p class="said">{visibleLines(message)}</p> : null

interface Props {
  readonly run: Detail
  readonly onDeed: (deed: Deed) => void
}

function Stuck({ run, onDeed }: Props): VNode {
  const more = run.unresolvedCount - run.unresolved.length
  return (
    <Banner look={LOOKS.stuck} title="This run is stuck, and needs a person">
      {run.unresolved.map((left) => (
        <div class="left" key={left.step}>
          <div>
            <p>
              <Step id={left.step} /> {REASONS[left.reason][0]}.
            </p>
            <Said message={left.message} />
            <p>
              {left.resolvable || left.reason === "flowChanged"
                ? REASONS[left.reason][1]
                : "Fix the cause, or send the event that it lacks, and retry."}
            </p>
          </div>
          {left.resolvable && (
            <button aria-label={`Resolve ${visible(left.step)}`} onClick={() => onDeed({ verb: "resolve", left })}>
              Resolve…
            </button>
          )}
        </div>
      ))}
      {more > 0 && <p>And {numeral(more)} more, which show here as these are dealt with.</p>}
      {!run.unresolved.some(({ step }) => step === run.failedAt) && (
        <p class="quiet">
          The run first failed at <Step id={run.failedAt} />: {visible(run.error ?? "")}
        </p>
      )}
    </Banner>
  )
}

/** Why a run is where it is, and what a person can do about it. */
export function Advice({ run, onDeed }: Props): VNode {
  const { status, failedAt, error, waitingFor, mail } = run
  return (
    <>
      {status === "stuck" && <Stuck run={run} onDeed={onDeed} />}
      {status === "retrying" && (
        <Banner look={LOOKS.retrying} title="A step after the pivot keeps failing">
          <p>
            <Step id={failedAt} /> is at attempt {run.attempt}.
          </p>
          <Said message={error} />
          <p>The run cannot roll back. Fix the cause, and the next attempt takes it on.</p>
        </Banner>
      )}
      {status === "rolledBack" && (
        <Banner look={LOOKS.rolledBack} title="This run rolled back">
          <p>
            It failed at <Step id={failedAt} />, and has left nothing unresolved.
          </p>
          <Said message={error} />
        </Banner>
      )}
      {(waitingFor !== undefined || run.queued) && (
        <Banner
          look={LOOKS.waiting}
          title={waitingFor === undefined ? "Waiting for its exclusive keys" : "Waiting for an event"}
        >
          <p>
            {waitingFor === undefined ? (
              "It starts when the runs ahead of it have ended."
            ) : (
              <>
                It goes on when <Step id={waitingFor} /> comes.
              </>
            )}
          </p>
        </Banner>
      )}
      {run.orphaned && (
        <Banner look={{ ...LOOKS.retrying, icon: "alert" }} title="No live process has this flow">
          <p>
            Nothing moves until an engine with <code>{visible(run.title)}</code> starts. What you send here is kept for
            it.
          </p>
        </Banner>
      )}
      {mail.length > 0 && status !== "committed" && status !== "rolledBack" && (
        <Banner look={LOOKS.waiting} title="Stored, and not yet read by an engine">
          <p>
            {visible(mail.map(({ type, event, step }) => [type, event ?? step].filter(Boolean).join(" ")).join(", "))}
          </p>
        </Banner>
      )}
      {run.refused !== undefined && (
        <Banner look={LOOKS.failed} title="An engine refused the last message">
          <Said message={run.refused} />
        </Banner>
      )}
    </>
  )
}
