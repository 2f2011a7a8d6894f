import type { PlanNode } from "./nodes.js"

/** A generator may wait for anything. */
export const mayWaitFor = (event: string, nodes: readonly PlanNode[]): boolean =>
  nodes.some(
    (node) =>
      node.kind === "gen" ||
      (node.kind === "wait" && node.event === event) ||
      node.branches.some(({ steps }) => mayWaitFor(event, steps)),
  )
