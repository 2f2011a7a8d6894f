import type { Engine } from "txgen/engine"

export type Jobs = Record<string, (...args: never[]) => Promise<unknown>>

/** Tells the test that this process is ready, and does as it asks. */
export function serve(requests: Jobs) {
  process.on("message", ({ number, name, args }: { number: number; name: string; args: unknown[] }) => {
    void (requests[name] as (...args: unknown[]) => Promise<unknown>)(...args).then(
      (value) => process.send!({ number, value }),
      (error: unknown) => process.send!({ number, error: String(error) }),
    )
  })
  process.send!("ready")
}

export async function statusesIn(engine: Engine) {
  const statuses: Record<string, string> = {}
  for (
    let page = await engine.list();
    page.length > 0;
    page = await engine.list({ after: page.at(-1)!.id, limit: 5000 })
  ) {
    for (const { id, status } of page) statuses[id] = status
  }
  return statuses
}
