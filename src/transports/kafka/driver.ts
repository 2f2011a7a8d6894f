// The part of the client's callback API that is used here. It is compiled on install, so txgen builds without its types.
import { loadDriver } from "../common.js"

export type Settings = Readonly<Record<string, unknown>>
export type Header = Readonly<Record<string, string | Buffer>>
export type Callback<Result = void> = (error: KafkaError | null | undefined, result: Result) => void

export interface KafkaError extends Error {
  readonly code: number
  readonly isFatal?: boolean
}

/** librdkafka's error codes. */
export const CODES = { assign: -175, fatal: -150, tooLarge: 10, batchTooLarge: 18, topicExists: 36 } as const

export interface TopicPartition {
  readonly topic: string
  readonly partition: number
}

export interface KafkaMessage extends TopicPartition {
  readonly offset: number
  readonly key: Buffer | null
  readonly value: Buffer | null
  readonly headers?: readonly Header[]
}

export interface Metadata {
  readonly topics: readonly { readonly name: string; readonly partitions: readonly unknown[] }[]
}

export interface Client {
  connect(options: { topic?: string; allTopics: boolean; timeout: number }, done: Callback<unknown>): void
  on(event: "event.error", listener: (error: KafkaError) => void): void
}

export interface ProducerClient extends Client {
  setPollInBackground(isOn: boolean): void
  getMetadata(options: { topic: string; allTopics: boolean; timeout: number }, done: Callback<Metadata>): void
  produce(
    topic: string,
    partition: null,
    value: Buffer | null,
    key: Buffer | null,
    timestamp: null,
    opaque: unknown,
    headers: readonly Header[] | undefined,
  ): void
  disconnect(flushMillis: number, done: Callback<unknown>): void
}

export interface ConsumerClient extends Client {
  setDefaultConsumeTimeout(millis: number): void
  subscribe(topics: string[]): void
  consume(count: number, done: Callback<KafkaMessage[]>): void
  rebalanceProtocol(): string
  assign(partitions: TopicPartition[]): void
  unassign(): void
  incrementalAssign(partitions: TopicPartition[]): void
  incrementalUnassign(partitions: TopicPartition[]): void
  pause(partitions: TopicPartition[]): void
  resume(partitions: TopicPartition[]): void
  offsetsStore(offsets: (TopicPartition & { offset: number })[]): void
  disconnect(done: Callback<unknown>): void
}

export interface AdminClient {
  createTopic(
    topic: { topic: string; num_partitions: number; replication_factor: number },
    timeout: number,
    done: Callback,
  ): void
}

export interface Driver {
  readonly Producer: new (settings: Settings) => ProducerClient
  readonly KafkaConsumer: new (settings: Settings) => ConsumerClient
  readonly AdminClient: { createFrom(client: Client): AdminClient }
}

const PACKAGE: string = "@confluentinc/kafka-javascript"

export const loadKafka = async (): Promise<Driver> =>
  (await loadDriver(PACKAGE, import(PACKAGE) as Promise<{ default: Driver }>)).default

export const called = <Result = void>(call: (done: Callback<Result>) => void): Promise<Result> =>
  new Promise((resolve, reject) => call((error, result) => (error ? reject(error) : resolve(result))))
