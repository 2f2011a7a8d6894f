/** A broken tracer or meter changes no run. */
export function safely<A>(report: () => A): A | undefined {
  try {
    return report()
  } catch {
    return undefined
  }
}
