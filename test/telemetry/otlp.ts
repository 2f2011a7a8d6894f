import { Layer } from "effect"
import { FetchHttpClient } from "effect/http"
import { OtlpMetrics, OtlpSerialization, OtlpTracer } from "effect/observability"

const sending = Layer.provide([OtlpSerialization.layerJson, FetchHttpClient.layer])

/** Effect's own exporters, which send what is left when their scope closes. */
export const otlpMetrics = (url, serviceName) =>
  sending(OtlpMetrics.layer({ url: `${url}/v1/metrics`, resource: { serviceName }, shutdownTimeout: 30_000 }))

export const otlpTraces = (url, serviceName) =>
  sending(OtlpTracer.layer({ url: `${url}/v1/traces`, resource: { serviceName }, shutdownTimeout: 30_000 }))

export const otlp = (url, serviceName) => Layer.merge(otlpTraces(url, serviceName), otlpMetrics(url, serviceName))
