import { trace } from "@opentelemetry/api"
import { OTLPMetricExporter } from "@opentelemetry/exporter-metrics-otlp-http"
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http"
import { metrics, NodeSDK, tracing } from "@opentelemetry/sdk-node"

/** The standard SDK, which knows nothing of txgen. It sends to `url` and nowhere else. */
export function startSdk(url, serviceName, processors: tracing.SpanProcessor[] = []) {
  const spans = new tracing.BatchSpanProcessor(new OTLPTraceExporter({ url: `${url}/v1/traces` }))
  const reader = new metrics.PeriodicExportingMetricReader({
    exporter: new OTLPMetricExporter({ url: `${url}/v1/metrics` }),
  })
  const sdk = new NodeSDK({
    serviceName,
    autoDetectResources: false,
    spanProcessors: [spans, ...processors],
    metricReaders: [reader],
    logRecordProcessors: [],
  })
  sdk.start()
  return { flush: () => Promise.all([spans.forceFlush(), reader.forceFlush()]), stop: () => sdk.shutdown() }
}

export const inSpan = (name, work = async (_span) => {}) =>
  trace.getTracer("app").startActiveSpan(name, (span) => work(span).finally(() => span.end()))
