import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"

const valuesOf = (attributes = []) =>
  Object.fromEntries(
    attributes.map(({ key, value }) => [key, "intValue" in value ? Number(value.intValue) : Object.values(value)[0]]),
  )

/** Takes OTLP/HTTP in JSON on loopback. */
export async function startCollector() {
  const bodies = []
  const spans = []
  const points = new Map()
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      bodies.push(body)
      const { resourceSpans = [], resourceMetrics = [] } = JSON.parse(body)
      for (const { resource, scopeSpans } of resourceSpans) {
        const service = valuesOf(resource.attributes)["service.name"]
        for (const span of scopeSpans.flatMap((scope) => scope.spans))
          spans.push({ ...span, service, attributes: valuesOf(span.attributes), failed: span.status?.code === 2 })
      }
      for (const { resource, scopeMetrics } of resourceMetrics) {
        const service = valuesOf(resource.attributes)["service.name"]
        for (const { name, unit, sum, histogram } of scopeMetrics.flatMap((scope) => scope.metrics)) {
          for (const point of (sum ?? histogram)?.dataPoints ?? []) {
            const labels = valuesOf(point.attributes)
            const count = Number(point.count ?? point.asDouble ?? point.asInt)
            // Totals, so the latest replaces the rest.
            points.set(JSON.stringify([service, name, labels]), { service, name, unit, labels, count, sum: point.sum })
          }
        }
      }
      response.setHeader("content-type", "application/json").end("{}")
    })
  })
  await once(server.listen(0, "127.0.0.1"), "listening")

  /** Every span in the traces of a flow's runs. */
  function spansOf(flow) {
    const traces = new Set(spans.filter((span) => span.attributes["txgen.flow"] === flow).map((span) => span.traceId))
    return spans.filter((span) => traces.has(span.traceId))
  }

  function pathOf(span) {
    if (!span.parentSpanId) return span.name
    const parent = spans.find(({ traceId, spanId }) => traceId === span.traceId && spanId === span.parentSpanId)
    return `${parent ? pathOf(parent) : "?"} > ${span.name}`
  }

  const pointsOf = (flow, name) =>
    [...points.values()].filter((point) => point.labels["txgen.flow"] === flow && point.name === name)

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    spans,
    spansOf,
    pointsOf,
    everything: () => bodies.join("\n"),
    /** Sorted. `!` marks an error, and `?` a parent that was not exported. */
    paths: (flow) =>
      spansOf(flow)
        .map((span) => pathOf(span) + (span.failed ? "!" : ""))
        .toSorted(),
    /** By the values of the labels other than the flow, over all services. */
    counts: (flow, name) => {
      const counts = {}
      for (const { labels, count } of pointsOf(flow, name)) {
        const { "txgen.flow": _, unit: __, ...rest } = labels
        const key = Object.keys(rest)
          .toSorted()
          .map((label) => rest[label])
          .join(" ")
        counts[key] = (counts[key] ?? 0) + count
      }
      return counts
    },
    async close() {
      server.close().closeAllConnections()
      await once(server, "close")
    },
  }
}
