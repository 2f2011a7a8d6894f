import { messageOf } from "../../runtime/explain.js"
import { TransportRefused } from "../../wire/transport.js"
import { throttled, type Warn } from "../../wire/warnings.js"
import { called, type Client, type Driver, type KafkaError, type Settings } from "./driver.js"

export const CALL_MILLIS = 5000
const QUIET_SECONDS = 10
const SECRET = /password|secret|passphrase|key\.pem|jaas|oauthbearer\.config/i

/** Makes the clients of one transport, and words their errors. */
export class Cluster {
  /** Every client reports every failed try, so most are dropped. */
  readonly warn: Warn

  constructor(
    readonly driver: Driver,
    private readonly brokers: string,
    private readonly config: Settings,
    tell: Warn,
  ) {
    this.warn = throttled((message, cause) => tell(message, this.error("Kafka", cause)), QUIET_SECONDS)
  }

  /** The user's settings come between those that may change and those that delivery rests on. */
  create<Made extends Client>(Kind: new (settings: Settings) => Made, defaults: Settings, fixed: Settings): Made {
    try {
      return new Kind({
        "client.id": "txgen",
        "socket.nagle.disable": true,
        "socket.keepalive.enable": true,
        "reconnect.backoff.max.ms": 2000,
        "enable.metrics.push": false,
        ...defaults,
        ...this.config,
        "bootstrap.servers": this.brokers,
        // Without it the client logs to stderr.
        event_cb: true,
        ...fixed,
      })
    } catch (error) {
      throw new TransportRefused(this.error("Kafka's client refused its config", error).message)
    }
  }

  async connect(client: Client): Promise<void> {
    let isConnected = false
    let trouble: KafkaError | undefined
    client.on("event.error", (error) => {
      if (isConnected) this.warn("txgen has trouble reaching Kafka, and keeps trying", error)
      else trouble ??= error
    })
    try {
      await called<unknown>((done) => client.connect({ allTopics: false, timeout: CALL_MILLIS }, done))
      isConnected = true
    } catch (error) {
      throw this.error(`Kafka at ${this.brokers} cannot be reached`, trouble ?? error)
    }
  }

  /** Has no cause, since the client may quote a setting. */
  error(what: string, cause: unknown): Error {
    let message = messageOf(cause)
    for (const [name, value] of Object.entries(this.config)) {
      if (SECRET.test(name) && value !== "") message = message.replaceAll(String(value), "***")
    }
    return Object.assign(new Error(`${what}: ${message}`), { code: (cause as Partial<KafkaError>).code })
  }
}
